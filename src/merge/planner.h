#pragma once

#include "merge/run.h"

/* Builds `run->plan` from the facts so far, and marks the inputs whose facts it needs in full. */
bool plan_build(Run *run);
void plan_free(Plan *plan);

/* Adds a source for the process to the plan. */
struct Process;
Source *plan_add_source(Plan *plan, struct Process *process);
/* Adds the process's parts to the source as its next pass. */
void source_add_pass(Source *source, struct Process *process, Str label);
