/* Makes sources of processes. */
#pragma once

#include "plan/process.h"

/* Adds a source for the process to the plan. */
Source *plan_add_source(Plan *plan, Process *process);
/* Adds the process's parts to the source as its next pass. */
void source_add_pass(Source *source, Process *process, Str label);
