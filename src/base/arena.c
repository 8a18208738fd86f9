#include "base/arena.h"

#define LARGEST_STEP ((size_t)1 << 20)

struct ArenaChunk {
    ArenaChunk *previous;
    uint64_t bytes[];
};

void arena_grow(Arena *arena, size_t size) {
    size_t step = MIN(MAX(arena->size, 128), LARGEST_STEP);
    size = (MAX(size, step) + 7) & ~(size_t)7;
    ArenaChunk *chunk = mem_resize(NULL, sizeof *chunk + size + PADDING);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->next = (char *)chunk->bytes;
    arena->end = arena->next + size;
    arena->size += size;
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    *arena = (Arena){0};
}

void arena_reset(Arena *arena) {
    if (arena->chunks && arena->chunks->previous) {
        size_t size = arena->size;
        arena_free(arena);
        arena_grow(arena, size);
    } else if (arena->chunks) {
        arena->next = (char *)arena->chunks->bytes;
    }
}

void *arena_new(Arena *arena, size_t count, size_t size) {
    return memset(arena_alloc(arena, count * size), 0, count * size);
}

Str arena_copy(Arena *arena, Str s) {
    char *copy = arena_alloc(arena, s.len + 1);
    if (s.len)
        memcpy(copy, s.at, s.len);
    copy[s.len] = '\0';
    return (Str){copy, s.len};
}
