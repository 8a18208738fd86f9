/* How long a source, or one of its steps, kept its GPUs busy. Work that overlaps counts once. */
#pragma once

#include "activity/attribution.h"

static inline Activity work_activity(const Work *work) {
    return work->collective != NO_COLLECTIVE ? ACTIVITY_COLLECTIVE
           : work->kind == RECORD_KERNEL     ? ACTIVITY_COMPUTE
                                             : ACTIVITY_COPY;
}

/* The second is the time in compute or in a collective. */
typedef enum { UP_TO_COMPUTE, UP_TO_COLLECTIVE, ON_GPU, IN_COLLECTIVE, IN_COPY, UNION_COUNT } Union;

/* All zeros is none. */
typedef struct {
    bool has_gpu_work;
    TimeSpan gpu_span; /* from its first GPU record to its last */
    uint64_t ns[UNION_COUNT];
    uint64_t covered[UNION_COUNT]; /* up to where, as sort_signed() gives it */
} Busy;

/* Adds a piece of work, or a host collective. They must come in order of their starts. */
static inline void busy_add(Busy *busy, const Work *work) {
    static const unsigned unions_of[ACTIVITY_COUNT] = {
        [ACTIVITY_COMPUTE] = 1U << UP_TO_COMPUTE | 1U << UP_TO_COLLECTIVE,
        [ACTIVITY_COLLECTIVE] = 1U << UP_TO_COLLECTIVE | 1U << IN_COLLECTIVE,
        [ACTIVITY_COPY] = 1U << IN_COPY};
    unsigned unions = unions_of[work_activity(work)];
    if (work->kind >= RECORD_KERNEL) {
        unions |= 1U << ON_GPU;
        busy->gpu_span = !busy->has_gpu_work
                             ? work->span
                             : (TimeSpan){busy->gpu_span.start, MAX(busy->gpu_span.end, work->span.end)};
        busy->has_gpu_work = true;
    }
    for (Union which = 0; which < UNION_COUNT; which++) {
        uint64_t start = MAX(sort_signed(work->span.start), busy->covered[which]), end = sort_signed(work->span.end);
        if (unions >> which & 1 && end > start) {
            busy->ns[which] += end - start;
            busy->covered[which] = end;
        }
    }
}

static inline uint64_t busy_exposed_ns(const Busy *busy) {
    return busy->ns[UP_TO_COLLECTIVE] - busy->ns[UP_TO_COMPUTE];
}
