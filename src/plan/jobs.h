/* A profile may hold several jobs, each with its own rank 0: replicas, prefill and decode servers, or earlier runs. */
#pragma once

#include "model/plan.h"

/* A key that is equal for sources that claim the same place in a job, or 0 for one that claims none. */
uint64_t source_claim(const Source *source);

/* Sets each source's `job` and `job_is_unclear`. Paths alone decide, so that a merged file gives the same jobs. */
void jobs_assign(Plan *plan);
