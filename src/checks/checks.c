/* Runs every check, and holds those about passes. */
#include "checks/checks.h"

#include <inttypes.h>

static void unmatched_dispatches(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources)
        if (source->unmatched.count)
            findings_add(findings, FINDING_UNMATCHED_DISPATCHES, source, "%" PRIu64 " dispatch%s no match (%s)",
                         source->unmatched.count, source->unmatched.count == 1 ? " has" : "es have",
                         source->unmatched.what);
}

static void different_counters(const Plan *plan, Findings *findings) {
    const Source *first = NULL;
    uint64_t first_hash = 0;
    FOR_EACH (source, plan->sources) {
        uint64_t hash = 0;
        bool dispatches = false;
        FOR_EACH (part, source->parts) {
            hash += part_counter_hash(part);
            dispatches |= (part->plan.gives & TABLE_BIT(TABLE_DISPATCHES)) && part->layout && !part->plan.job.at;
        }
        if (dispatches && !first) {
            first = source;
            first_hash = hash;
        } else if (dispatches && hash != first_hash) {
            findings_add(findings, FINDING_DIFFERENT_COUNTERS, source, "the counters differ from those of %s",
                         first->path.at);
        }
    }
}

void checks_run(const Plan *plan, Findings *findings, CheckOptions options) {
    check_repeated_ranks(plan, findings);
    check_left_unaligned(plan, findings);
    if (options.compares_times)
        check_clock_domains(plan, findings);
    check_no_gpu_records(plan, findings, options.requires_gpu);
    check_zero_counters(plan, findings, !options.stacks_passes);
    check_missing_counters(plan, findings);
    static void (*const checks[])(const Plan *, Findings *) = {
        check_missing_rank,   check_lost_kernels,   check_event_timed,      check_bad_device_mask,    check_shared_gpu,
        check_damaged_files,  check_empty_source,   check_duplicate_source, check_overlapping_merges, check_stale_file,
        check_bad_timestamps, unmatched_dispatches, different_counters,     check_graph_capture};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](plan, findings);
    check_straggler(plan, findings, options.waiting);
    check_launched_ahead(plan, findings, options.waiting);
    check_slow_steps(plan, findings, options.slow_steps);
    findings_settle(findings);
}
