/* What reading/overlong.h has found out about one part's kernels. */
#pragma once

#include "model/event.h"

#define MOST_WATCHED 8

typedef struct {
    TimeSpan span;
    uint64_t stream, queue, launch, name_hash;
    uint64_t outlasted;          /* how many later kernels of its stream end before it */
    uint64_t calls, short_calls; /* of its name, itself included, and those of them that are far shorter */
    char name[80];               /* its start */
} LongKernel;

typedef struct {
    LongKernel running[MOST_WATCHED];  /* the last long kernel of each stream */
    LongKernel suspects[MOST_WATCHED]; /* the longest of each name */
    uint32_t running_count, suspect_count;
    int64_t latest_end; /* of `running` */
    TimeSpan last;      /* a counter file has several rows for one kernel */
    bool is_counting;   /* the suspects are all known */
} Overlong;

/* Whether most of a suspect's other calls are far shorter. */
static inline bool suspect_is_overlong(const LongKernel *suspect) {
    return 2 * suspect->short_calls >= suspect->calls && suspect->short_calls;
}
