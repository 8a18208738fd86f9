#pragma once

#include "model/plan.h"

/* Judges by the first collectives of each source, which its parts keep. */
void check_straggler(Plan *plan);
