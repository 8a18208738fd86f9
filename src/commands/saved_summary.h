/* A baseline that is a saved summary, or a profiler's stats. It is read as any table is, however it was re-saved. */
#pragma once

#include "pipeline/merge.h"
#include "summaries/compare.h"

/* Whether that is all that the run's probe found. */
bool inputs_are_saved_summaries(const Merge *merge);
bool saved_summary_read(Merge *merge, Costs *costs);
