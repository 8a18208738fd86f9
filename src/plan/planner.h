#pragma once

#include "options/settings.h"

/* Builds the plan from the facts so far, and marks the inputs whose facts it needs in full. */
bool plan_build(Plan *plan, Error *error);
/* Asks for a full scan of every selected source, after a file has contradicted the plan. */
void plan_distrust_guesses(Plan *plan);
void plan_free(Plan *plan);
