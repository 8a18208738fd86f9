/* How a source's dispatches are put together from its inputs: the files that each hold some of every dispatch, such as
 * a kernel trace, a long counter file, or another pass. */
#pragma once

#include "run/run.h"

/* The joined columns that take a long file's counter: more than one if a dispatch has it more than once. */
typedef struct {
    uint32_t first, count;
} Span;

typedef struct {
    Part *part;
    uint32_t
        group; /* inputs of one group share dispatch ids; across groups, dispatches match by kernel and occurrence */
    uint32_t *columns; /* the joined column for each of the part's, or NO_COLUMN */
    Span *counters;
    uint32_t counter_count;
} JoinInput;

typedef struct StreamingJoin StreamingJoin;

struct JoinPlan {
    const Layout *layout;
    JoinInput *inputs; /* the one that gives the timestamps comes first */
    uint32_t input_count, groups;
    StreamingJoin *streaming;
};

/* Whether the part's records go to the output. */
bool part_is_streamed(const Run *run, const Part *part);

/* Gives an join to each source that needs one, and lists the plan's layouts. */
void joins_plan(Run *run);
