/* The checks. Each is a function that looks at the plan and its totals, and adds findings. */
#pragma once

#include "model/plan.h"
#include "model/waiting.h"

typedef struct {
    bool compares_times; /* the output puts the sources on one time axis */
    bool requires_gpu;
    bool stacks_passes;
    const Waiting *waiting;      /* by Source_ID, if a summary has matched all collectives; else NULL */
    const SlowSteps *slow_steps; /* likewise */
} CheckOptions;

/* Adds the findings that the plan and its totals show, once the input is read. */
void checks_run(const Plan *plan, Findings *findings, CheckOptions options);

/* Raises `several-jobs` or `multiple-runs`. Call it before check_missing_rank(), which judges such jobs one by one. */
void check_repeated_ranks(const Plan *plan, Findings *findings);
void check_missing_rank(const Plan *plan, Findings *findings);
void check_bad_device_mask(const Plan *plan, Findings *findings);
void check_shared_gpu(const Plan *plan, Findings *findings);
void check_damaged_files(const Plan *plan, Findings *findings);
void check_empty_source(const Plan *plan, Findings *findings);
void check_duplicate_source(const Plan *plan, Findings *findings);
void check_overlapping_merges(const Plan *plan, Findings *findings);
/* With `required`, a profile in which no source has GPU records gets a finding too. */
void check_no_gpu_records(const Plan *plan, Findings *findings, bool required);
/* The few totals that check_no_gpu_records() needs of a source, for a --share report to pass on. */
Tally gpu_work_in_brief(const Source *source);
void check_lost_kernels(const Plan *plan, Findings *findings);
void check_graph_capture(const Plan *plan, Findings *findings);
void check_event_timed(const Plan *plan, Findings *findings);
/* `joined` says that a source holds all of its passes. */
void check_zero_counters(const Plan *plan, Findings *findings, bool joined);
void check_missing_counters(const Plan *plan, Findings *findings);
/* Without `waiting`, this goes by the first collectives of each source, which its parts keep. */
void check_straggler(const Plan *plan, Findings *findings, const Waiting *waiting);
/* These two find nothing without the results of the analysis. */
void check_launched_ahead(const Plan *plan, Findings *findings, const Waiting *waiting);
void check_slow_steps(const Plan *plan, Findings *findings, const SlowSteps *steps);
void check_stale_file(const Plan *plan, Findings *findings);
void check_bad_timestamps(const Plan *plan, Findings *findings);
void check_clock_domains(const Plan *plan, Findings *findings);
void check_left_unaligned(const Plan *plan, Findings *findings);
