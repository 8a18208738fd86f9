/* Which columns of the dispatches table go to which file of a rocprofiler-compute workload. */
#pragma once

#include "formats/rocprof_compute/writer.h"
#include "pipeline/merge.h"

/* Reads every dispatch once, which also settles the plan. `analyze` refuses a table in which no row is whole, so the
 * columns are those of the fullest row; with `multiplexed`, it expects gaps, and every counter with a value is kept.
 * Says what is left out, and fails if the table lacks what `analyze` needs. Call compute_columns_free() either way. */
bool compute_columns_choose(Merge *merge, bool multiplexed, ComputeColumns *columns);
