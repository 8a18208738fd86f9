/* Many small allocations that never move and are freed together. All zeros is empty. */
#pragma once

#include "base/str.h"

typedef struct ArenaChunk ArenaChunk;

typedef struct {
    ArenaChunk *chunks;
    char *next, *end;
    size_t size; /* of all chunks */
} Arena;

void arena_grow(Arena *arena, size_t size);
void arena_free(Arena *arena);
/* Forgets all allocations, but keeps memory for as many again. */
void arena_reset(Arena *arena);

/* Room for up to `size` bytes, aligned to 8. Follow with arena_commit() to keep some of it. */
static inline void *arena_reserve(Arena *arena, size_t size) {
    if (UNLIKELY(!arena->next || (size_t)(arena->end - arena->next) < size))
        arena_grow(arena, size);
    return arena->next;
}

static inline void arena_commit(Arena *arena, const void *end) {
    arena->next += ((size_t)((const char *)end - arena->next) + 7) & ~(size_t)7;
}

static inline void *arena_alloc(Arena *arena, size_t size) {
    char *memory = arena_reserve(arena, size);
    arena_commit(arena, memory + size);
    return memory;
}

/* Room for `count` objects, filled with zeros. */
void *arena_new(Arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
Str arena_copy(Arena *arena, Str s);
