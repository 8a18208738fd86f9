/* What --baseline names: another profile, which a run of its own sums up, or a saved summary. */
#pragma once

#include "pipeline/merge.h"
#include "summaries/compare.h"

/* All zeros is none. */
typedef struct {
    Costs costs;
    Names doubts[FINDING_COUNT]; /* the evidence of its own warnings */
} Baseline;

bool baseline_read(Baseline *baseline, Merge *merge);
/* Adds the differences to the chosen summary, and the baseline's warnings to the run's. */
void baseline_compare(const Baseline *baseline, Merge *merge, Summaries *summaries);
void baseline_free(Baseline *baseline);
