/* How long one source waited at collectives, and how long it made others wait. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t collectives, matched, last_arrivals;
    int64_t first, last; /* the start and the end of its collectives, if it has any */
    uint64_t waited_ns;  /* a union: it may wait in several collectives at once */
    uint32_t waited_for; /* the Source_ID that it waited for longest, if it waited */
    uint64_t waited_for_ns;

    /* It is late at a collective if it arrives last or nearly so, and no more than half of the sources do. */
    uint64_t late;
    double caused_ns; /* the others' mean wait, summed over those collectives */
    double worst_ns;  /* the others' mean wait in the worst of them */
} Waiting;
