/* What the analysis found of each source, as far as the notes need it. */
#pragma once

#include "base/str.h"

/* How long one source waited at collectives, and how long it made others wait. */
typedef struct {
    uint64_t collectives, matched, last_arrivals;
    int64_t first, last; /* the start and the end of its collectives, if it has any */
    uint64_t waited_ns;  /* a union: it may wait in several collectives at once */
    uint64_t unsure_ns;  /* its other time in collectives that lack a member, which may be waiting too */
    uint32_t waited_for; /* the Source_ID of the root that it waited for longest, if it waited */

    /* It is late at a collective if it arrives last or nearly so, and no more than half of the sources do; or if such a
     * source was late because of it. */
    uint64_t late;
    double caused_ns;      /* the others' mean wait, summed over those collectives */
    double worst_ns;       /* the others' mean wait in the worst of them */
    uint64_t kept_waiting; /* the longest that any one source waited with this one as the root */
    uint64_t kept_at_once; /* the longest single wait with this one as the root */

    /* These are known only where all records were analysed. */
    Str place; /* where it was held up for most of the waiting that it caused; or empty */
    size_t steps;
    uint64_t kernel_ns, ahead_ns; /* its recorded kernel time, and how much of that was waiting for the kernel before */
} Waiting;

/* A step that took far longer than the others of its kind. */
typedef struct {
    uint32_t source; /* on which its cause shows best */
    int64_t number;
    uint64_t ns, median_ns;
    Str cause; /* a phrase, such as "waiting for rank 3, which is in load_batch" */
} SlowStep;
typedef VEC(SlowStep) SlowSteps;
