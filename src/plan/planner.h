#pragma once

#include "run/run.h"

/* Builds `run->plan` from the facts so far, and marks the inputs whose facts it needs in full. */
bool plan_build(Run *run);
void plan_free(Plan *plan);
