/* Who waited for whom. Matching collectives end together, so the source with the shortest arrived last, and each other
 * waited for as long as its own is longer. That needs no common clock. */
#pragma once

#include "io/sorter.h"
#include "model/plan.h"

typedef struct {
    uint64_t collectives, matched, last_arrivals;
    uint64_t waited_ns;  /* a union: it may wait in several collectives at once */
    uint32_t waited_for; /* the Source_ID that it waited for longest, if it waited */
    uint64_t waited_for_ns;
    uint64_t caused_ns; /* how long the others waited for it, on average */
    uint64_t worst_ns;  /* the same, in one collective */
} Waiting;

/* All zeros is empty, but for the budget. */
typedef struct {
    size_t budget; /* of each of the two sorters that it has at a time */
    Sorter *sorter;
} Waits;

/* In any order. */
bool waits_add(Waits *waits, const Source *source, Collective collective, Error *error);
/* Fills in `sources`, which has a zeroed entry for each Source_ID. */
bool waits_settle(Waits *waits, Waiting *sources, Error *error);
void waits_free(Waits *waits);
