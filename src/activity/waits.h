/* Who waited for whom. Matching collectives end together, so the source with the shortest arrived last, and each other
 * waited for as long as its own is longer. That needs no common clock. */
#pragma once

#include "activity/collectives.h"
#include "io/sorter.h"
#include "model/plan.h"
#include "model/waiting.h"

typedef struct {
    const Plan *plan;
    size_t budget;   /* of each of the two sorters that it has at a time */
    TimeSpan window; /* waiting outside it does not count */
    Sorter *sorter;  /* NULL at first */
} Waits;

/* Adds a collective, in any order. One that is not `counted` adds nothing to its own source, and serves only to tell
 * who came last. */
bool waits_add(Waits *waits, const Source *source, Collective collective, bool counted, Error *error);
/* Fills in `sources`, which has a zeroed entry for each Source_ID. */
bool waits_settle(Waits *waits, Waiting *sources, Error *error);
void waits_free(Waits *waits);
