/* Puts dispatches together in one reading, while all legs have the same dispatches in the same order. It gives exactly
 * what join.h would. */
#pragma once

#include "join/assembly.h"

/* Queues the batch's fragments, and replaces them with those of the dispatches that are now whole. False if the legs
 * are out of step, or one is over `window` bytes ahead. */
bool zipper_take(Assembly *assembly, uint32_t leg, Batch *batch, size_t window);
void zipper_free(Assembly *assembly);
