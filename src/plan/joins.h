/* The plan for joining a source's dispatches. Each input of a join is a file with some of the columns of every
 * dispatch, such as a kernel trace, a long counter file, or another pass. */
#pragma once

#include "model/plan.h"

/* The joined columns that take a long file's counter: more than one if a dispatch has it more than once. */
typedef struct {
    uint32_t first, count;
} Span;

typedef struct {
    Part *part;
    uint32_t group;    /* inputs of one group share dispatch ids; other groups are matched by kernel */
    bool by_id_alone;  /* some input of its group has no kernel names to compare */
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

/* Fills in the selection's `joins`. */
void joins_plan(Plan *plan, Selection *selection);
/* Whether the part's dispatches would go into its source's join. */
bool is_join_input(const Selection *selection, const Part *part);

/* Whether two selections' joins of one source give the same rows. `other` may be NULL. */
static inline bool joins_are_alike(const JoinPlan *other, const JoinPlan *join) {
    return other && other->layout == join->layout && other->input_count == join->input_count;
}

/* The part's tables that go to the output as they are, not by way of a join. */
static inline TableSet unjoined_tables(const Selection *selection, const Part *part) {
    bool is_joined = part->layout && selection->joins[part->plan.source->id];
    return selection_use(selection, part)->streams & ~(is_joined ? TABLE_BIT(TABLE_DISPATCHES) : 0);
}
