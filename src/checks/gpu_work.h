/* Findings about GPU work that went unrecorded, or was recorded wrongly. */
#pragma once

#include "model/plan.h"

/* With `required`, a profile in which no source has GPU records gets a finding too. */
void check_no_gpu_records(Plan *plan, bool required);
/* All that check_no_gpu_records() needs of a source's records. */
Tally gpu_work_in_brief(const Source *source);
void check_lost_kernels(Plan *plan);
void check_event_timed(Plan *plan);
/* `joined` says that a source holds all of its passes. */
void check_zero_counters(Plan *plan, bool joined);
