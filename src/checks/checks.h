#pragma once

#include "model/plan.h"
#include "model/waiting.h"

typedef struct {
    bool compares_times; /* the output puts the sources on one time axis */
    bool requires_gpu;
    bool stacks_passes;
    const Waiting *waiting; /* of every source at all its collectives, if a summary worked that out */
} CheckOptions;

/* Adds the findings that the plan and its totals show, once the input is read. */
void checks_run(Plan *plan, CheckOptions options);
