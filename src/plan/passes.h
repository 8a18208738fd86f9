/* Tells which pass each process ran in, and pairs the processes of one job across its passes. */
#pragma once

#include "plan/process.h"

/* Makes the plan's sources, in no order, pairing processes across passes. */
void passes_pair(Plan *plan, const Processes *processes);
