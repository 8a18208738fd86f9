/* What a run has decided before it streams: the sources, in order, and which of their records each output takes. */
#pragma once

#include "model/findings.h"
#include "model/profile.h"

typedef struct Plan Plan;
typedef struct JoinPlan JoinPlan;
typedef struct Settings Settings;

/* What one output takes from one part. */
typedef struct {
    TableSet gives;           /* the tables whose records count from this part rather than from another */
    TableSet streams;         /* those of them that go to the output */
    const Layout *row_layout; /* the columns that a trace's records get as rows */
} PartUse;

/* The records that one output takes. Outputs can differ even in where they take the same kernels from: a timeline
 * prefers a process's trace, and a table its CSV. */
typedef struct {
    const Plan *plan;            /* NULL if the plan has no such output */
    Table table;                 /* TABLE_EVENTS for a timeline, a database or a summary */
    TableSet reads;              /* the tables whose records become that table's */
    PartUse *parts;              /* by the part's number */
    JoinPlan **joins;            /* by Source_ID; NULL where its dispatches are simply one file's rows */
    VEC(const Layout *) layouts; /* of the rows that reach the output, as first seen */
    const Layout *events_layout;
    bool awaits_columns; /* its rows are traces' kernels, whose columns are known only once all have been read */
} Selection;

typedef enum { GOAL_TABLE, GOAL_TIMELINE, GOAL_DATABASE, GOAL_SUMMARY, GOAL_FOLDER, GOAL_CHECK, GOAL_LIST } Goal;

/* What a plan is made for. */
typedef struct {
    Goal goal;
    Table table;          /* with GOAL_TABLE; TABLE_COUNT for whichever suits the input */
    bool with_dispatches; /* the same reading must give that table too */
    bool with_counters;   /* or only if there are counters, and then with their table */
    bool with_markers;    /* and this one, if a file has it as rows */
} Request;

struct Plan {
    const Settings *settings;
    Profile *profile;
    Request request;

    Sources sources; /* by Source_ID */
    Parts parts;     /* by their number */
    Selection main;
    Selection tables[TABLE_COUNT]; /* further tables that the same reading writes */
    bool slurm_rank_is_shared;     /* so SLURM_PROCID is no rank in this profile */
    const Source *clock_reference; /* the source that --align keeps in place, once it has run */
    Findings findings;
    Arena arena;
    Arena scratch; /* lasts only while the plan is being built */

    /* These outlast a rebuilding of the plan. */
    bool rank_from_matched;
    bool dealt;     /* --share has given each file to a task */
    Names deferred; /* errors under --share, which stand only if every task meets them */
};

static inline const PartUse *selection_use(const Selection *selection, const Part *part) {
    return &selection->parts[part->plan.number];
}

static inline size_t plan_count_selected(const Plan *plan) {
    size_t count = 0;
    FOR_EACH (source, plan->sources)
        count += source->selected;
    return count;
}
