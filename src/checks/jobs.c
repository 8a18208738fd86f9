/* Findings about ranks that are missing from a job, or there twice. */
#include "plan/jobs.h"
#include "checks/checks.h"
#include "model/container.h"
#include "options/settings.h"
#include "syntax/json_tree.h"

#include <inttypes.h>

typedef struct {
    const Source *source;
    uint64_t claim;
    TimeSpan span;       /* as recorded; reversed if it has no times */
    const Source *first; /* the one with the lowest id among those that ran with it */
} Claimant;

/* An earlier merge may have moved a source, and --align start puts any two runs at the same time. */
static TimeSpan recorded_span(const Source *source) {
    TimeSpan span = {INT64_MAX, INT64_MIN};
    const Part *carried = source_carried(source);
    FOR_EACH (part, source->parts) {
        const Tally *tally = PART_TALLY(part);
        if (!tally->timed || part->plan.pass || part->plan.is_set_aside || (carried && part != carried))
            continue;
        int64_t moved =
            tree_number_at(carried ? carried->facts.rare->carried : part->facts.rare->merged_entry, "offset_ns");
        span.start = MIN(span.start, time_difference(tally_origin(tally), moved));
        span.end = MAX(span.end, time_difference(tally->last, moved));
    }
    return span;
}

/* Equal for sources whose times can be compared. Each host counts from its own boot. */
static uint64_t clock_of(const Claimant *claimant) {
    return time_is_wall_clock(claimant->span.end) ? 0 : str_hash(claimant->source->who.host, 1);
}

static int compare_starts(const void *a, const void *b) {
    const Claimant *x = a, *y = b;
    int order = x->claim != y->claim ? ORDER(x->claim, y->claim) : ORDER(clock_of(x), clock_of(y));
    order = order ? order : ORDER(x->span.start, y->span.start);
    return order ? order : ORDER(x->source->id, y->source->id);
}

static int compare_ids(const void *a, const void *b) {
    return ORDER(((const Claimant *)a)->source->id, ((const Claimant *)b)->source->id);
}

/* Sets each one's `first`. */
static void find_contemporaries(Claimant *claimants, size_t count) {
    qsort(claimants, count, sizeof *claimants, compare_starts);
    for (Claimant *begin = claimants, *end = NULL; begin < claimants + count; begin = end) {
        const Source *first = begin->source;
        int64_t latest = begin->span.end;
        for (end = begin + 1; end < claimants + count && end->claim == begin->claim &&
                              clock_of(end) == clock_of(begin) && end->span.start < latest;
             end++) {
            latest = MAX(latest, end->span.end);
            first = end->source->id < first->id ? end->source : first;
        }
        for (Claimant *each = begin; each < end; each++)
            each->first = first;
    }
    qsort(claimants, count, sizeof *claimants, compare_ids);
}

/* An edited copy, or a merged file beside its input, ran at the same time too. */
static bool may_be_one_process(const Source *a, const Source *b) {
    const Input *x = a->parts.at[0]->input, *y = b->parts.at[0]->input;
    bool is_merged_apart = !parts_share_a_file(a->parts.at[0], b->parts.at[0]) &&
                           (x->facts.rocmerge_wrote || y->facts.rocmerge_wrote) && !source_carried(a);
    return a->who.pid == b->who.pid && str_eq(a->who.host, b->who.host) &&
           (is_merged_apart || recorded_span(a).start == recorded_span(b).start);
}

static void add_pair(Findings *findings, FindingCode code, const Source *first, const Source *second) {
    for (int i = 0; i < 2; i++)
        findings_add(findings, code, i ? second : first, "%s and %s both claim rank %" PRId64 "%s", first->path.at,
                     second->path.at, second->who.rank, code == FINDING_SEVERAL_JOBS ? " at the same time" : "");
}

void check_repeated_ranks(const Plan *plan, Findings *findings) {
    VEC(Claimant) claimants = {0};
    IntMap lowest = {0}; /* by claim: 1 + a Source_ID */
    FOR_EACH (source, plan->sources) {
        uint64_t claim = source_claim(source);
        if (claim)
            vec_push(&claimants, (Claimant){source, claim, recorded_span(source), source});
        if (claim && !intmap_get(&lowest, claim))
            intmap_put(&lowest, claim, source->id + 1);
    }
    if (lowest.count < claimants.len)
        find_contemporaries(claimants.at, claimants.len);
    VEC_EACH (claimant, claimants) {
        const Source *source = claimant->source, *first = plan->sources.at[intmap_get(&lowest, claimant->claim) - 1];
        bool is_job = claimant->first != source && !may_be_one_process(claimant->first, source);
        if (is_job)
            add_pair(findings, FINDING_SEVERAL_JOBS, claimant->first, source);
        if (is_job && source->job_is_unclear)
            findings->by_code[FINDING_SEVERAL_JOBS].advice =
                "They are likely replicas, or prefill and decode servers. No folder tells their jobs apart, so only "
                "matching collectives can; give each job a folder of its own";
        if (source != first && (!is_job || claimant->first != first))
            add_pair(findings, FINDING_MULTIPLE_RUNS, first, source);
    }
    vec_free(&claimants);
    intmap_free(&lowest);
}

/* What the files of one job show of its ranks. */
typedef struct {
    const Source *first;
    int64_t world, highest, next, present;
    Buf missing;
} Roll;

static void add_missing(Roll *roll, int64_t end) {
    if (roll->next < end)
        buf_printf(&roll->missing, end - roll->next > 1 ? "%s%" PRId64 "-%" PRId64 : "%s%" PRId64,
                   roll->missing.len ? ", " : "", roll->next, end - 1);
}

/* A single rank may be all that was profiled, so it raises nothing unless it knows the world size. */
static void judge_roll(Roll *roll, bool names_job, Findings *findings) {
    int64_t size = MAX(roll->world, roll->highest + (roll->highest < INT64_MAX));
    add_missing(roll, size);
    if (roll->missing.len && roll->present && (roll->present > 1 || roll->world || roll->highest >= roll->next))
        findings_add(findings, FINDING_MISSING_RANK, NULL, "no records of rank%s %.200s%s%s, though %s %" PRId64,
                     size - roll->present > 1 ? "s" : "", buf_text(&roll->missing), names_job ? " in the job of " : "",
                     names_job ? roll->first->path.at : "",
                     roll->world == size ? "the world size is" : "there is a file of rank",
                     roll->world == size ? size : roll->highest);
    buf_free(&roll->missing);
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

/* Pooled stats may hold any rank. */
void check_missing_rank(const Plan *plan, Findings *findings) {
    FOR_EACH (part, plan->parts)
        if (str_is(part->file, POOLED_FILE))
            return;
    bool by_job = finding_is_raised(&findings->by_code[FINDING_SEVERAL_JOBS]);
    size_t count = 1;
    FOR_EACH (source, plan->sources)
        count = by_job ? MAX(count, source->job + 1) : 1;
    Roll *rolls = mem_new(count, sizeof *rolls);
    FOR_EACH (part, plan->parts) {
        if ((count > 1 && !part->plan.source) || part->plan.is_set_aside)
            continue;
        Roll *roll = &rolls[count > 1 ? part->plan.source->job : 0];
        roll->world =
            MAX(roll->world, MAX(part->facts.rare->environment.world_size, part->input->facts.trace->world_size));
        roll->highest = MAX(roll->highest, part->plan.who.rank);
    }
    FOR_EACH (source, plan->sources) {
        Roll *roll = &rolls[count > 1 ? source->job : 0];
        int64_t rank = source->who.rank;
        roll->first = roll->first ? roll->first : source;
        if (rank >= roll->next && !source_is_set_aside(source)) {
            add_missing(roll, rank);
            roll->next = rank + (rank < INT64_MAX);
            roll->present++;
        }
    }
    for (size_t job = 0; job < count; job++)
        judge_roll(&rolls[job], count > 1, findings);
    free(rolls);
    allow_for_choice(plan, findings);
}
