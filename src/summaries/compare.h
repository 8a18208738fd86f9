/* Compares a run with its baseline. compare.c shows both sides, regression.c and slowdown.c are the gates, and
 * changes.c makes the top of a page. */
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
    Names *notes; /* of the summary that is shown */
} Comparison;

/* What a summary's totals are divided by before they are compared: the steps of all sources, or the sources that have
 * GPU records. Both are 1 if the runs have equally many. */
typedef struct {
    size_t now, before;
    const char *per; /* ", per step,", the like, or empty */
} Divisors;
Divisors divisors_of(const Comparison *self, SummaryKind kind);

/* Applies the gates, and adds the baseline's columns and its vanished rows to the summary that the settings name. On a
 * page, it adds them to the others too. */
void compare_with_baseline(Run *run, Plan *plan, Summaries *summaries, const EarlierRun *before);

/* Sums the time outside collectives. A saved summary does not tell which operators ran collectives, so that is taken
 * from the present run, or else from the name. */
Cost sum_without_waiting(const Costs *costs, const Costs *now);
/* Raises `regression` for --max-regression, and marks the rows at fault. */
void gate_regression(const Comparison *self, SummaryKind kind);
/* Raises `regression` for --max-slowdown, and gives a page its verdict and its step times. */
void compare_speed(const Comparison *self);

/* Counts each source's steps, under its name. */
void count_steps(Costs *counts, const Summaries *summaries);
size_t steps_of_source(const Costs *counts, Str source);

void changes_add_pace(Changes *changes, const char *title, Str name, double now, double before);
/* Adds the causes and the ranks to the changes, where both runs tell them. */
void changes_find(const Comparison *self);

/* Whether `now` over its count exceeds `before` over its count by more than the limit. This multiplies rather than
 * divides, so that growth of exactly the limit passes. */
static inline bool grew_past(long double now, long double count, long double before, long double count_before,
                             int64_t limit) {
    return now * count_before * WHOLE_LIMIT > before * count * (long double)(WHOLE_LIMIT + limit);
}
