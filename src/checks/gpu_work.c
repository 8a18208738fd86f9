/* Findings about GPU work that went unrecorded, or was recorded wrongly. */
#include "checks/checks.h"
#include <inttypes.h>
#include <stdio.h>

/* A few launches at the edge of the profiled window rightly have no kernel. */
#define FEWEST_LOST 10
#define LOST_SHARE 10 /* at least one launch in this many must lack its kernel */
#define SHORTEST_SILENCE_NS 1000000
#define FEWEST_TIMED_OPERATORS 3

/* What a source did, from the parts that were read whole. */
typedef struct {
    bool known;
    uint64_t kernels, launches; /* without those that were captured into graphs */
    Tally tally;
    bool every_kernel; /* it was meant to record every kernel, which a counter file alone need not */
    bool front_end, registers_library;
} Work;

static Work work_of(const Source *source) {
    Work work = {.known = true};
    bool has_other_table = false;
    FOR_EACH (part, source->parts) {
        if ((source_carried(source) && !part->facts.rare->carried) || part->plan.is_set_aside)
            continue;
        Tally tally = part_tally(part);
        uint64_t kernels = tally.kernels + tally.records[TABLE_DISPATCHES];
        work.known &= part->input->totals.fully_read || part->input->facts.empty;
        /* A merged table of another kind says nothing of its source's kernels. */
        has_other_table |= part->layout && layout_is_merged(part->layout) && part->layout->table != TABLE_EVENTS;
        work.kernels += kernels;
        work.front_end |= part_is_front_end(part);
        work.registers_library |= part->facts.rare->environment.registers_library;
        if (part->plan.pass)
            continue;
        /* Some versions record the driver's call under each of the runtime's. */
        uint64_t launches = MAX(tally.launches, tally.driver_launches);
        uint64_t captured = tally.captured_launches + (tally.first_mark == CAPTURE_ENDED ? tally.unmarked_launches : 0);
        /* A timeline of rocmerge 0.1.0 marks no capture, but may have its launches. */
        if (part->plan.is_capture || (part->input->facts.rocmerge_wrote && str_contains(part->file, "graph_capture")))
            captured = launches;
        work.launches += launches - MIN(captured, launches);
        tally.last_launch = captured ? 0 : tally.last_launch;
        work.every_kernel |= tally.kernel_runs > 0;
        tally_add(&work.tally, &tally);
    }
    work.known &= work.kernels || !has_other_table;
    /* Any of these may have been captured into a graph, so they tell only where no kernel ran at all. */
    work.launches += work.kernels ? 0 : work.tally.named_launches;

    return work;
}

static bool is_event_timed(const Work *work) {
    const Tally *tally = &work->tally;
    return !work->kernels && (tally->event_timed || (tally->operators >= FEWEST_TIMED_OPERATORS &&
                                                     tally->event_records * 10 >= tally->operators * 18));
}

Tally gpu_work_in_brief(const Source *source) {
    Work work = work_of(source);
    return (Tally){.kernels = work.kernels,
                   .launches = work.launches,
                   .operators = work.tally.operators,
                   .event_timed = is_event_timed(&work)};
}

void check_event_timed(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources) {
        Work work = work_of(source);
        if (work.known && is_event_timed(&work))
            findings_add(findings, FINDING_EVENT_TIMED, source,
                         "there are no kernels, and operators are timed by a pair of GPU events each");
    }
}

static void add_no_gpu_records(Findings *findings, const Source *source, const Work *work, const char *why) {
    findings_add(findings, FINDING_NO_GPU_RECORDS, source, "%s has no kernels, though %s%s", source->path.at, why,
                 work->registers_library
                     ? "; the cause is ROCPROFILER_REGISTER_LIBRARY, which is set in its recorded environment"
                     : "");
}

static int64_t rank_in_job(const Source *source) {
    return source->who.rank ^ (int64_t)source->job << 32;
}

void check_no_gpu_records(const Plan *plan, Findings *findings, bool required) {
    IntSet ranks_with_kernels = {0};
    uint64_t fewest_operators = UINT64_MAX;
    bool any = false;
    FOR_EACH (source, plan->sources) {
        Work work = work_of(source);
        any |= work.kernels || !work.known;
        if (work.kernels) {
            intset_add(&ranks_with_kernels, rank_in_job(source));
            fewest_operators = work.tally.operators ? MIN(fewest_operators, work.tally.operators) : fewest_operators;
        }
    }
    FOR_EACH (source, plan->sources) {
        Work work = work_of(source);
        if (work.kernels || !work.known || source_is_set_aside(source))
            continue;
        /* A launcher or a front end is no peer: it has no rank of its own, and runs few operators. */
        bool own_rank = source->who.rank >= 0 && !intset_has(&ranks_with_kernels, rank_in_job(source));
        bool is_peer = !work.front_end && ranks_with_kernels.count &&
                       (own_rank || (source->who.rank < 0 && work.tally.operators > fewest_operators / 4));
        char launched[64];
        snprintf(launched, sizeof launched, "it launched %" PRIu64, work.launches);
        if (required && !any)
            add_no_gpu_records(findings, source, &work, work.launches ? launched : "--require-gpu asks for them");
        else if ((work.launches || is_peer) && !is_event_timed(&work))
            add_no_gpu_records(findings, source, &work, work.launches ? launched : "its peers do");
    }
    intmap_free(&ranks_with_kernels);
}

void check_lost_kernels(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources) {
        Work work = work_of(source);
        const Tally *tally = &work.tally;
        if (!work.known || !work.every_kernel || !work.launches)
            continue;
        uint64_t lost = work.launches - MIN(tally->kernel_runs, work.launches);
        int64_t silence = tally->last_gpu_work > 0 ? tally->last_launch - tally->last_gpu_work : 0;
        if (lost >= FEWEST_LOST && lost * LOST_SHARE >= work.launches)
            findings_add(findings, FINDING_LOST_KERNELS, source,
                         "%" PRIu64 " of the %" PRIu64 " launches in %s have no kernel", lost, work.launches,
                         source->path.at);
        else if (work.launches >= FEWEST_LOST && silence > SHORTEST_SILENCE_NS &&
                 (uint64_t)silence > ((uint64_t)tally->last - (uint64_t)tally->first) / 4)
            findings_add(findings, FINDING_LOST_KERNELS, source,
                         "the GPU records of %s stop %" PRId64 " ms before its last launch", source->path.at,
                         silence / 1000000);
    }
}

void check_graph_capture(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources)
        FOR_EACH (part, source->parts)
            if (part->plan.is_set_aside)
                findings_add(findings, FINDING_GRAPH_CAPTURE, source, "%s records the capture of graphs",
                             part->file.at);
}
