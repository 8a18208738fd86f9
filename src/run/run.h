/* The state of one run. */
#pragma once

#include "model/batch.h"
#include "model/plan.h"
#include "run/rules.h"
#include "run/settings.h"

/* What the plan is for. A run that writes several things plans for each in turn. */
typedef enum { GOAL_TABLE, GOAL_TIMELINE, GOAL_SUMMARY, GOAL_CHECK, GOAL_LIST } Goal;

typedef struct {
    const RmOptions *options;
    Settings settings;
    RmReport *report;
    Error error;
    Arena arena;
    Spill spill; /* standard input, and regrouped files */

    Inputs inputs;
    Inputs carried;  /* one for each source in the reports of --carry */
    Names deferred;  /* errors of --share, which stand if every task meets them */
    bool dealt;      /* --share has given each file to a task */
    Names workloads; /* the folders, as absolute paths, that rocprofiler-compute wrote */
    SourceRules rules;
    bool rank_from_matched;
    Layouts layouts;
    Goal goal;
    Table table; /* of GOAL_TABLE; TABLE_COUNT for whichever suits the input */
    Plan plan;
    bool is_baseline;
    bool joins_by_sorting; /* dispatches must be put together by sorting */
    bool plan_is_stale;
    uint64_t untimed;   /* rows that the timeline has no place for */
    bool found_nothing; /* the error is that there is nothing to write */

    Batch *batches; /* two for each thread */
    const char *phase;
    uint64_t bytes_done, bytes_total;
} Run;

/* Adds a message that is no finding. RM_INFO is kept only for --verbose. */
PRINTF_LIKE(3, 4) void run_say(Run *run, RmLevel level, const char *format, ...);
/* Fails if the run was cancelled. */
bool run_may_go_on(const Run *run, Error *error);
/* Starts a phase of the progress display. */
void run_begin_phase(Run *run, const char *phase, uint64_t bytes);
void run_advance(Run *run, uint64_t bytes);
