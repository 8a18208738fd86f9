#include "base/mem.h"

#include <unistd.h>

void mem_exhausted(void) {
    static const char message[] = "rocmerge: error: out of memory; lower --memory or --threads\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
}

void *mem_new(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        mem_exhausted();
    return memory;
}

void *mem_resize(void *old, size_t size) {
    void *memory = realloc(old, size ? size : 1);
    if (!memory)
        mem_exhausted();
    return memory;
}

void *mem_grow(void *old, size_t *capacity, size_t needed, size_t size) {
    size_t bytes = 0;
    *capacity = MAX(needed, *capacity + *capacity / 2 + 2);
    if (__builtin_mul_overflow(*capacity, size, &bytes))
        mem_exhausted();
    return mem_resize(old, bytes);
}
