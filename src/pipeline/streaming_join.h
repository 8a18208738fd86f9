/* Puts dispatches together in one reading, while all inputs have the same dispatches in the same order. It gives
 * exactly what join.h would. */
#pragma once

#include "model/batch.h"
#include "plan/joins.h"

/* Queues the batch's fragments, and replaces them with those of the dispatches that are now whole. False if the inputs
 * are out of step, or one is over `window` bytes ahead. */
bool streaming_join_take(JoinPlan *join, uint32_t input, Batch *batch, size_t window);
void streaming_join_free(JoinPlan *join);
