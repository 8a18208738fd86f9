/* Puts dispatches together by sorting, whatever the order of the rows and whichever inputs lack them. */
#pragma once

#include "io/sorter.h"
#include "options/run.h"
#include "plan/joins.h"

/* Adds the batch's fragments to `gathered`. */
bool sorting_join_add(const JoinPlan *plan, Sorter *gathered, Batch *batch);

/* Frees `gathered`, and returns a sorter with one record for each dispatch, in output order: its fragments. NULL on
 * failure. Two sorters of `budget` bytes are alive at a time. */
Sorter *sorting_join_finish(Run *run, JoinPlan *plan, Sorter *gathered, size_t budget);
