/* What --baseline names: another profile, which a run of its own sums up, or a saved summary. */
#pragma once

#include "pipeline/merge.h"
#include "summaries/compare.h"

/* All zeros is none. */
typedef struct {
    Costs costs;
    Names warnings[FINDING_COUNT]; /* the evidence of those that its own profile raised */
} Baseline;

bool baseline_read(Baseline *baseline, Merge *merge);
/* Adds the differences to the chosen summary, and the baseline's warnings to the run's. */
void baseline_compare(const Baseline *baseline, Merge *merge, Summaries *summaries);
void baseline_free(Baseline *baseline);

/* Whether the probed inputs are all saved summaries or profilers' stats, rather than records. */
bool inputs_are_saved_summaries(const Merge *merge);
bool saved_summary_read(Merge *merge, Costs *costs);
