#include "base/mem.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Litter {
    struct Litter *earlier;
    char path[];
} Litter;

static Litter *latest_litter;
static atomic_flag litter_is_locked = ATOMIC_FLAG_INIT;

static void lock_litter(void) {
    while (atomic_flag_test_and_set(&litter_is_locked)) {
    }
}

void litter_add(const char *path) {
    Litter *litter = mem_new(1, sizeof *litter + strlen(path) + 1);
    memcpy(litter->path, path, strlen(path) + 1);
    lock_litter();
    litter->earlier = latest_litter;
    latest_litter = litter;
    atomic_flag_clear(&litter_is_locked);
}

void litter_forget(const char *path) {
    lock_litter();
    Litter **link = &latest_litter;
    while (*link && strcmp((*link)->path, path) != 0)
        link = &(*link)->earlier;
    Litter *found = *link;
    *link = found ? found->earlier : NULL;
    atomic_flag_clear(&litter_is_locked);
    free(found);
}

/* The lock is kept, so of several threads that fail, one speaks. */
void say_last_words(const char *message) {
    lock_litter();
    for (const Litter *litter = latest_litter; litter; litter = litter->earlier)
        remove(litter->path);
    const char *const parts[] = {"rocmerge: error: ", message, "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        (void)!write(STDERR_FILENO, parts[i], strlen(parts[i]));
}

void end_process(const char *message) {
    say_last_words(message);
    _exit(1);
}

void mem_exhausted(void) {
    end_process("out of memory; lower --memory or --threads");
}

void *mem_checked(void *result) {
    if (!result && errno == ENOMEM)
        mem_exhausted();
    return result;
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

void mem_give_back(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
