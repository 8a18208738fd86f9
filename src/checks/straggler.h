#pragma once

#include "model/plan.h"
#include "model/waiting.h"

/* `waiting` is by Source_ID. If it is NULL, the first collectives of each source decide, which its parts keep. */
void check_straggler(Plan *plan, const Waiting *waiting);
