/* The one reading that --align and the filters may need before any output can be written. */
#pragma once

#include "model/plan.h"
#include "options/run.h"
#include "pipeline/filter.h"

/* Aligns the plan's sources, and prepares `filter` unless there is nothing to filter. Call filter_free() either way. */
bool look_ahead(Run *run, Plan *plan, Filter *filter);
