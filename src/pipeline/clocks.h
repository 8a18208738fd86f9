#pragma once

#include "model/plan.h"

/* Where the sources are on different clocks, and files record how each boot clock stands to the wall clock, moves
 * those sources to the wall clock. */
void clocks_use_recorded(Plan *plan);
