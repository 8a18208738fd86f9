/* Finds the same process in each pass of a job. */
#pragma once

#include "plan/steps.h"

/* A process, as a member of one pass. */
typedef struct {
    Process *process;
    Str family, label;
    uint32_t order;     /* of its pass, where the labels do not give it */
    bool counts, timed; /* it has counters; it has timestamps */
    bool derived;       /* rocprofiler-compute joined it from the other passes */
    uint32_t pass;      /* within its family */
    uint64_t gpus;      /* stands for the GPUs that it used */
    uint64_t kind;      /* processes can pair only if this is equal */
    int64_t place;      /* its pid, raised if the pids wrapped around before it */
    uint32_t nth;       /* among those of its kind in its pass */
} Member;

typedef VEC(Member) Members;

/* The first of the process's parts that has a profiler's own rows of dispatches, or NULL. */
Part *dispatch_part(const Process *process);
int compare_passes(const Member *x, const Member *y);
/* For qsort(): by pass, then host and pid. */
int compare_within_pass(const void *a, const void *b);

/* Gives partners the same `kind` and `nth`, and sorts the members by those and then by pass. */
void members_pair(Member *members, size_t count);
