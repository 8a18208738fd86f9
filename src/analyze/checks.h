#pragma once

#include "model/plan.h"

/* Adds the findings that the plan and its totals show, once the input is read. */
void checks_run(Plan *plan);
