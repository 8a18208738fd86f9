#pragma once

#include "run/run.h"

/* Lists the files under the PATHs in `run->inputs`, in natural order of their names, and notes the workload folders. */
bool discover(Run *run);
