/* Hash maps and sets of 64-bit integers. All zeros is empty. */
#pragma once

#include "base/mem.h"

typedef struct {
    uint64_t key, value; /* a value of 0 marks a free slot */
} IntPair;

typedef struct {
    IntPair *slots;
    size_t mask, count;
} IntMap;

/* The key's value, or 0. Safe from many threads while nothing is put. */
uint64_t intmap_get(const IntMap *map, uint64_t key);
/* `value` must not be 0. */
void intmap_put(IntMap *map, uint64_t key, uint64_t value);
void intmap_free(IntMap *map);

/* A set, as a map to words of 64 neighbours: ids that count up take a few bits each. */
typedef IntMap IntSet;

static inline bool intset_has(const IntSet *set, int64_t id) {
    return intmap_get(set, (uint64_t)id >> 6) >> ((uint64_t)id & 63) & 1;
}

void intset_add_all(IntSet *set, const IntSet *more);
/* Whether they have an id in common. It takes time in proportion to the first. */
bool intsets_meet(const IntSet *a, const IntSet *b);

/* Adds the id, and says whether it was new. */
static inline bool intset_add(IntSet *set, int64_t id) {
    uint64_t word = intmap_get(set, (uint64_t)id >> 6), bit = (uint64_t)1 << ((uint64_t)id & 63);
    intmap_put(set, (uint64_t)id >> 6, word | bit);
    return !(word & bit);
}
