/* Compares a summary of kernels or operators with a baseline's. */
#pragma once

#include "model/findings.h"
#include "model/summaries.h"

/* The cost of each name. Names that differ only in a profiler's ending, such as .kd, are one. All zeros is empty. */
typedef struct {
    Names stems;
    VEC(Cost) list; /* by the number of the stem */
} Costs;

void costs_add(Costs *costs, Cost cost);
void costs_add_sheet(Costs *costs, const Sheet *sheet);
void costs_free(Costs *costs);

/* Adds the baseline's columns and its vanished names to the sheet, and raises `regression` where growth is over the
 * limit, which is in thousandths of a percent. */
void compare_with_baseline(Summaries *summaries, SummaryKind kind, const Costs *baseline, int64_t limit,
                           Findings *findings);
