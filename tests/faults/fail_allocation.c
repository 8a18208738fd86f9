/* Preloaded, makes allocation number FAIL_ALLOCATION fail, counting from 1. With PRINT_CALLS, it prints how many there
 * were. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");

static atomic_long allocations;
static long failing;

__attribute__((constructor)) static void begin(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    failing = number ? strtol(number, NULL, 10) : 0;
    allocations = 0;
}

__attribute__((destructor)) static void end(void) {
    if (getenv("PRINT_CALLS"))
        fprintf(stderr, "calls: %ld\n", (long)allocations);
}

static bool fails(void) {
    if (++allocations != failing)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    return fails() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    return fails() ? NULL : real_realloc(ptr, size);
}
