#pragma once

#include "plan/process.h"

/* Groups the parts that are no duplicates into processes, and finds who each was. */
bool processes_build(Plan *plan, Processes *processes, Error *error);
/* Whether the files of each source can still be one process's, now that streaming has shown their profiler steps. */
bool sources_hold(const Plan *plan);
void processes_free(Processes *processes);
