/* Allocation and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Every Buf and Arena allocation is followed by this many bytes that may be read, and overwritten when it is the
 * latest one. Vector loads and copy_padded() rely on it. */
#define PADDING 64

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Ends the process with status 1 and this message, after removing the temporary paths, latest first. */
_Noreturn void end_process(const char *message);
/* All of that but the end, which must follow. */
void say_last_words(const char *message);
_Noreturn void mem_exhausted(void);

/* "Litter" is the temporary files and empty folders that must not outlive a failure. Add a path before creating it. */
void litter_add(const char *path);
void litter_forget(const char *path);

/* For a C library function that allocates: passes its result on, unless that is NULL for lack of memory. */
void *mem_checked(void *result);

/* These never return NULL: they call mem_exhausted(). mem_new() zeroes. */
__attribute__((returns_nonnull)) void *mem_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_resize(void *old, size_t size);
__attribute__((returns_nonnull)) void *mem_grow(void *old, size_t *capacity, size_t needed, size_t size);

/* Returns freed memory to the system, after a phase that has left many holes in the heap. */
void mem_give_back(void);

/* A growable array; all zeros is empty. */
#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        type *at;                                                                                                      \
        size_t len, cap;                                                                                               \
    }
/* Loops over an array, which may grow meanwhile. `item` points to each element in turn. */
#define VEC_EACH(item, vec)                                                                                            \
    for (size_t item##_index = 0, item##_more = 1; item##_more && item##_index < (vec).len; item##_index++)            \
        for (__typeof__(&(vec).at[0]) item = (item##_more = 0, &(vec).at[item##_index]); !item##_more; item##_more = 1)
/* The same, where `item` is a copy of each element. It suits arrays of pointers and of numbers. */
#define FOR_EACH(item, vec)                                                                                            \
    for (size_t item##_index = 0, item##_more = 1; item##_more && item##_index < (vec).len; item##_index++)            \
        for (__typeof__((vec).at[0]) item = (item##_more = 0, (vec).at[item##_index]); !item##_more; item##_more = 1)

#define vec_reserve(vec, more)                                                                                         \
    ((vec)->at && (vec)->len + (more) <= (vec)->cap                                                                    \
         ? (void)0                                                                                                     \
         : (void)((vec)->at = mem_grow((vec)->at, &(vec)->cap, (vec)->len + (more), sizeof *(vec)->at)))
#define vec_push(vec, ...) (vec_reserve(vec, 1), (vec)->at[(vec)->len] = (__VA_ARGS__), (void)(vec)->len++)
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->len = (vec)->cap = 0))
#define vec_sort(vec, compare) ((vec)->len > 1 ? qsort((vec)->at, (vec)->len, sizeof *(vec)->at, compare) : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* memcpy in whole vectors, so it reads and writes up to 32 bytes too many, and those may overlap. Returns the end of
 * the copy. */
static inline char *copy_padded(char *to, const char *from, size_t length) {
    size_t done = 0;
    do {
        char vector[32];
        memcpy(vector, from + done, 32);
        memcpy(to + done, vector, 32);
        done += 32;
    } while (done < length);
    return to + length;
}
