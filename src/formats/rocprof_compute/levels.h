/* SQ_ACCUM_PREV_HIRES sums up a level counter, such as SQ_LEVEL_WAVES, and so means something else in each pass. Newer
 * profilers name it after its level, as SQ_LEVEL_WAVES_ACCUM. */
#pragma once

#include "model/plan.h"

#define ACCUMULATOR "SQ_ACCUM_PREV_HIRES"
#define ACCUMULATED "_ACCUM"

/* Whether this could name a level counter. Such a name is also safe as a file's. */
bool is_level(Str name);

/* The level that a column of the dispatches table sums up. Empty if it is no accumulator, or if that cannot be told. */
Str level_of_column(const Plan *plan, Str name, Arena *arena);
