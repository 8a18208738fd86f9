/* Finds which collectives of different sources are one. */
#pragma once

#include "activity/collectives.h"
#include "io/sorter.h"

/* One source's arrival at a collective. */
typedef struct {
    Collective collective;
    uint32_t source;
    uint32_t members; /* how many sources match in its series; 0 if it matches none */
    uint64_t is_counted;
} Arrival;

static inline uint64_t arrival_duration(const Arrival *arrival) {
    return (uint64_t)arrival->collective.end - (uint64_t)arrival->collective.start;
}

bool arrivals_add(Sorter *by_source, Arrival arrival, Error *error);
/* Moves the arrivals to a second sorter, in order of collective and then of duration. Arrivals at the same collective
 * share the first two parts of their key. */
bool arrivals_match(Sorter *by_source, Sorter *by_collective, Error *error);

/* Whether a record has the first two parts of this key. */
static inline bool sorted_is_in_run(const Sorted *record, SortKey first) {
    return record && record->key.part[0] == first.part[0] && record->key.part[1] == first.part[1];
}
