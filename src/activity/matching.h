/* Finds which arrivals of different sources are one collective. Within a recorded group they match by order
 * (match_by_order.c). Where no group is recorded, those match that end together (match_by_ends.c), which needs the
 * sources on one clock (clock_links.c). Each way stands in for the other where that fails. */
#pragma once

#include "activity/arrivals.h"

/* Sets each matched arrival's `group`, `late`, `next` and `wait`. The arrivals must be closed. */
void arrivals_match(Arrivals *arrivals);

/* Equal for sources that are known to read one clock. */
uint64_t source_clock_key(const Source *source);
