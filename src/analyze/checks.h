#pragma once

#include "model/plan.h"

/* Adds the findings that the plan and its totals show, once the input is read. `compares_times` says that the output
 * puts the sources on one time axis. */
void checks_run(Plan *plan, bool compares_times);
