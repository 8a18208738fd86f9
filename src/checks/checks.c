/* Runs every check, and holds those about ranks and passes. */
#include "checks/checks.h"

#include "options/settings.h"

#include <inttypes.h>

static void add_missing(Buf *list, int64_t first, int64_t end) {
    if (first < end)
        buf_printf(list, end - first > 1 ? "%s%" PRId64 "-%" PRId64 : "%s%" PRId64, list->len ? ", " : "", first,
                   end - 1);
}

/* Where the user chose the files, a rank is likelier left out than dead. One raw file is surely a choice. */
static void allow_for_choice(const Plan *plan, Findings *findings) {
    const RmOptions *options = plan->settings->options;
    bool all_named = true;
    FOR_EACH (input, plan->profile->inputs)
        all_named &= input->named && !input->facts.rocmerge_wrote;
    if (all_named || options->include.len || options->exclude.len)
        findings->by_code[FINDING_MISSING_RANK].advice = "Only the files that you chose were read, so totals leave out "
                                                         "the other ranks; give the whole folder to read them all";
    if (all_named && options->paths.len == 1 && plan->sources.len == 1)
        findings->allowed |= 1U << FINDING_MISSING_RANK;
}

/* A single rank may be all that was profiled, so it raises nothing unless it knows the world size. Pooled stats may
 * hold any rank. */
static void missing_rank(const Plan *plan, Findings *findings) {
    int64_t world = 0, highest = -1, next = 0, present = 0;
    FOR_EACH (part, plan->parts) {
        if (str_is(part->file, POOLED_FILE))
            return;
        world = MAX(world, MAX(part->facts.environment.world_size, part->input->facts.trace.world_size));
        highest = MAX(highest, part->plan.who.rank);
    }
    Buf list = {0};
    FOR_EACH (source, plan->sources) {
        int64_t rank = source->who.rank;
        if (rank >= next) {
            add_missing(&list, next, rank);
            next = rank + (rank < INT64_MAX);
            present++;
        }
    }
    int64_t size = MAX(world, highest + (highest < INT64_MAX));
    add_missing(&list, next, size);
    if (list.len && present && (present > 1 || world || highest >= next))
        findings_add(findings, FINDING_MISSING_RANK, NULL, "no records of rank%s %.200s, though %s %" PRId64,
                     size - present > 1 ? "s" : "", buf_text(&list),
                     world == size ? "the world size is" : "there is a file of rank", world == size ? world : highest);
    allow_for_choice(plan, findings);
    buf_free(&list);
}

static bool did_work(const Source *source) {
    FOR_EACH (part, source->parts)
        if (((part->plan.gives & (TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_EVENTS))) ||
             (part->facts.carried && (part->totals.tally.records[TABLE_DISPATCHES] || part->totals.tally.operators))) &&
            !str_contains(part->file, ".async_llm."))
            return true;
    return false;
}

/* SGLang's TP-n repeats in each data-parallel or pipeline group, which the rest of the name tells. */
static Str parallel_group(Str path) {
    const char *tp = strstr(path_base(path).at, "-TP-");
    return tp ? str_of(tp + 4 + strspn(tp + 4, "0123456789")) : STR("");
}

static void multiple_runs(const Plan *plan, Findings *findings) {
    Names claims = {0};
    SourceRefs claimants = {0};
    FOR_EACH (source, plan->sources) {
        if (source->who.rank < 0 || !did_work(source))
            continue;
        uint64_t key[] = {(uint64_t)source->who.rank,
                          str_hash(source->parts.at[0]->plan.pass_label, str_hash(parallel_group(source->path), 0))};
        uint32_t number = names_add(&claims, BYTES_OF(key));
        if (number >= claimants.len)
            vec_push(&claimants, source);
        const Source *both[] = {claimants.at[number], source};
        for (int i = 0; i < 2 && both[0] != source; i++)
            findings_add(findings, FINDING_MULTIPLE_RUNS, both[i], "%s and %s both claim rank %" PRId64,
                         both[0]->path.at, source->path.at, source->who.rank);
    }
    names_free(&claims);
    vec_free(&claimants);
}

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
    check_left_unaligned(plan, findings);
    if (options.compares_times)
        check_clock_domains(plan, findings);
    check_no_gpu_records(plan, findings, options.requires_gpu);
    check_zero_counters(plan, findings, !options.stacks_passes);
    check_missing_counters(plan, findings);
    static void (*const checks[])(const Plan *, Findings *) = {
        missing_rank,        check_lost_kernels,   check_event_timed,      check_bad_device_mask,    check_shared_gpu,
        check_damaged_files, check_empty_source,   check_duplicate_source, check_overlapping_merges, multiple_runs,
        check_stale_file,    check_bad_timestamps, unmatched_dispatches,   different_counters};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](plan, findings);
    check_straggler(plan, findings, options.waiting);
    findings_settle(findings);
}
