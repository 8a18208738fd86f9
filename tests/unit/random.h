/* Seeded random numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64: the same numbers on every machine. */
static inline uint64_t random_next(uint64_t *seed) {
    uint64_t x = *seed += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline size_t random_below(uint64_t *seed, size_t bound) {
    return bound ? (size_t)(random_next(seed) % bound) : 0;
}
