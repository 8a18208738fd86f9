/* Puts dispatches together by sorting, whatever the order of the rows and whichever legs lack them. */
#pragma once

#include "io/sorter.h"
#include "join/assembly.h"

/* Adds the batch's fragments to `gathered`. */
bool join_gather(const Assembly *assembly, Sorter *gathered, Batch *batch);

/* Frees `gathered`, and returns a sorter with one record for each dispatch, in output order: its fragments. NULL on
 * failure. Two sorters of `budget` bytes are alive at a time. */
Sorter *join_finish(Run *run, Assembly *assembly, Sorter *gathered, size_t budget);
