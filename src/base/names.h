/* A set of byte strings, numbered from 0 in order of first appearance. All zeros is empty. */
#pragma once

#include "base/arena.h"

#define NOT_FOUND UINT32_MAX

typedef struct {
    VEC(Str) list; /* each has a NUL after it, and never moves */
    uint32_t *slots;
    size_t mask;
    Arena text;
} Names;

/* The name's number, or NOT_FOUND. Safe from many threads while nothing is added. */
uint32_t names_find(const Names *names, Str name);
/* The name's number, adding a copy if it is new. */
uint32_t names_add(Names *names, Str name);
/* Adds the name, and says whether it was new. */
bool names_add_new(Names *names, Str name);
void names_free(Names *names);

static inline uint32_t names_count(const Names *names) {
    return (uint32_t)names->list.len;
}
static inline Str names_get(const Names *names, uint32_t number) {
    return names->list.at[number];
}

/* The bytes of an object that has no padding, for use as a key. */
#define BYTES_OF(object) ((Str){(const char *)&(object), sizeof(object)})
