/* What --baseline names: another profile, which a run of its own sums up, or a saved summary. */
#pragma once

#include "run/run.h"
#include "summaries/compare.h"

/* All zeros is none. */
typedef struct {
    Costs costs;
    Names doubts[FINDING_COUNT]; /* the evidence of its own warnings */
} Baseline;

bool baseline_read(Baseline *baseline, Run *run);
/* Adds the differences to the chosen summary, and the baseline's warnings to the run's. */
void baseline_compare(const Baseline *baseline, Run *run, Summaries *summaries);
void baseline_free(Baseline *baseline);
