/* The summaries, where several tasks read the sources. Each source gets a gatherer of its own, whose totals and
 * collectives are then added to task 0's, just as if that had seen the records. */
#pragma once

#include "model/division.h"

/* For a Gatherer of these kinds, which are its `variant`. NULL if one of them cannot be pooled. */
const Division *gatherer_division(const Plan *plan, unsigned kinds);
