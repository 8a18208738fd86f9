/* The readings that filters need before the one that writes. */
#pragma once

#include "pipeline/filter.h"
#include "run/run.h"

/* Prepares a filter for the present plan. `with_arrows` says that the output has arrows. Call filter_free() either way.
 */
bool lookahead(Run *run, Filter *filter, bool with_arrows);
