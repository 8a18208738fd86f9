/* Compares a run with its baseline. compare.c shows both sides, and regression.c and slowdown.c are the gates. */
#pragma once

#include "model/plan.h"
#include "options/run.h"
#include "summaries/costs.h"

#define WHOLE_LIMIT 100000 /* a gate's limit of 100%, in thousandths of a percent */
#define NAME_IN_MESSAGE 160

/* What is known of the baseline. All zeros is nothing. */
typedef struct {
    Summaries summaries; /* a sheet that has no title is unknown */
    Names sources;       /* as sources_add() names them; empty if unknown */
    unsigned maybe_cut;  /* a SUMMARY_BIT for each sheet that may have been saved with --top */
    bool knows_ahead;    /* its rows tell how much of their time was spent launched ahead */
} EarlierRun;

typedef struct {
    Run *run;
    Findings *findings;
    Summaries *now;
    const EarlierRun *before;
    /* Over all sources. Totals are compared per step if both have steps, and not equally many; else these are 1. */
    size_t steps, steps_before;
    Names *notes; /* of the summary that is shown */
} Comparison;

/* Applies the gates, and adds the baseline's columns and its vanished rows to the summary that the settings name. */
void compare_with_baseline(Run *run, Plan *plan, Summaries *summaries, const EarlierRun *before);

/* Sums the time outside collectives. A saved summary does not tell which operators ran collectives, so that is taken
 * from the present run, or else from the name. */
Cost sum_without_waiting(const Costs *costs, const Costs *now);
/* Raises `regression` for --max-regression, and marks the rows at fault. */
void gate_regression(const Comparison *self, SummaryKind kind);
/* Raises `regression` for --max-slowdown. */
void gate_slowdown(const Comparison *self);

/* Whether `now` over its count exceeds `before` over its count by more than the limit. This multiplies rather than
 * divides, so that growth of exactly the limit passes. */
static inline bool grew_past(long double now, long double count, long double before, long double count_before,
                             int64_t limit) {
    return now * count_before * WHOLE_LIMIT > before * count * (long double)(WHOLE_LIMIT + limit);
}
