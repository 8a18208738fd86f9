#include "base/intmap.h"

#include "base/str.h"

static IntPair *slot_of(const IntMap *map, uint64_t key) {
    size_t i = hash_mix(0, key) & map->mask;
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & map->mask;
    return &map->slots[i];
}

uint64_t intmap_get(const IntMap *map, uint64_t key) {
    return map->slots ? slot_of(map, key)->value : 0;
}

void intmap_put(IntMap *map, uint64_t key, uint64_t value) {
    if (!map->slots || map->count * 3 >= map->mask * 2) {
        IntMap old = *map;
        map->mask = old.mask * 2 | 15;
        map->slots = mem_new(map->mask + 1, sizeof *map->slots);
        for (size_t i = 0; old.slots && i <= old.mask; i++)
            if (old.slots[i].value)
                *slot_of(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    IntPair *slot = slot_of(map, key);
    map->count += !slot->value;
    *slot = (IntPair){key, value};
}

bool intsets_meet(const IntSet *a, const IntSet *b) {
    for (size_t i = 0; a->slots && i <= a->mask; i++)
        if (a->slots[i].value && (a->slots[i].value & intmap_get(b, a->slots[i].key)))
            return true;
    return false;
}

void intmap_free(IntMap *map) {
    free(map->slots);
    *map = (IntMap){0};
}

void intset_add_all(IntSet *set, const IntSet *more) {
    for (size_t i = 0; more->count && i <= more->mask; i++)
        if (more->slots[i].value)
            intmap_put(set, more->slots[i].key, intmap_get(set, more->slots[i].key) | more->slots[i].value);
}
