/* The one reading that --align and the filters may need before any output can be written. */
#pragma once

#include "model/plan.h"
#include "options/run.h"
#include "pipeline/filter.h"

/* Aligns the plan's sources, if it `aligns`, and prepares `filter` unless that is NULL or there is nothing to filter.
 * Call filter_free() either way. */
bool look_ahead(Run *run, Plan *plan, Filter *filter, bool aligns);
