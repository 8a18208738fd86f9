/* A trace that another tool merged may lie beside the traces that it was made from. Such tools drop the base time,
 * leave out events, and change pids and ranks, so the records cannot be compared one by one. */
#include "plan/steps.h"

/* A script reads times as doubles, which can move them by a nanosecond. */
#define SLACK_NS 1000

static bool is_trace(const Part *part, bool merged) {
    const InputFacts *file = &part->input->facts;
    return !part->layout && part_recording(part) == AS_OTHER && part->facts.tables && !file->rocmerge_wrote &&
           file->trace->holds_several == merged;
}

/* What a merge leaves of one process's traces. Its times are without the base time. */
typedef struct {
    const Part *first;
    Identity who;
    uint64_t kernels, operators;
    Range times;
    int64_t last_gpu_work; /* or 0 */
} Remains;

static Remains remains_of(Plan *plan, const Part *part) {
    const Tally *tally = PART_TALLY(part);
    int64_t base = part->input->facts.trace->base_ns;
    return (Remains){part,
                     part_identity(plan, part),
                     tally->kernels,
                     tally->operators,
                     {time_difference(tally->first, base), time_difference(tally->last, base)},
                     tally->last_gpu_work ? time_difference(tally->last_gpu_work, base) : 0};
}

/* The ways to know a process again, surest first. The last three take in all of its traces. */
typedef enum { BY_ALL, BY_PID_AND_WORK, BY_WORK, BY_PID_AND_RANK, BY_PID, BY_RANK, WAY_COUNT } Way;

/* 0 if the way does not apply. */
static uint64_t key_of(const Remains *remains, Way way) {
    bool by_work = way <= BY_WORK, by_pid = way != BY_WORK && way != BY_RANK,
         by_rank = way == BY_ALL || way == BY_PID_AND_RANK || way == BY_RANK;
    if ((by_work && !remains->last_gpu_work) || (by_pid && remains->who.pid < 0) || (by_rank && remains->who.rank < 0))
        return 0;
    uint64_t key[] = {by_work ? (uint64_t)(remains->last_gpu_work / SLACK_NS) : 0, by_work ? remains->kernels : 0,
                      by_pid ? (uint64_t)remains->who.pid : 0, by_rank ? (uint64_t)remains->who.rank : 0};
    return str_hash(BYTES_OF(key), 0) | 1;
}

static void add_remains(Remains *sum, const Remains *more) {
    sum->kernels += more->kernels;
    sum->operators += more->operators;
    sum->times = (Range){MIN(sum->times.first, more->times.first), MAX(sum->times.last, more->times.last)};
}

/* Processes in containers share a pid and a time, but a merge has no records beyond those of its own. */
static bool lies_within(const Remains *merged, const Remains *own) {
    return merged->times.first / SLACK_NS >= own->times.first / SLACK_NS &&
           merged->times.last / SLACK_NS <= own->times.last / SLACK_NS && merged->kernels <= own->kernels &&
           merged->operators <= own->operators;
}

typedef VEC(Remains) RemainsList;

static void match(Plan *plan, const RemainsList *originals, Way way, IntMap *taken) {
    IntMap numbers = {0};
    RemainsList sums = {0};
    VEC_EACH (original, *originals) {
        uint64_t key = key_of(original, way), number = key ? intmap_get(&numbers, key) : 0;
        if (number && way > BY_WORK) {
            add_remains(&sums.at[number - 1], original);
        } else if (key && !number) {
            vec_push(&sums, *original);
            intmap_put(&numbers, key, sums.len);
        }
    }
    FOR_EACH (part, plan->parts) {
        if (!is_trace(part, true) || part->plan.duplicates)
            continue;
        Remains merged = remains_of(plan, part);
        uint64_t number = intmap_get(&numbers, key_of(&merged, way));
        const Remains *own = number && number <= sums.len ? &sums.at[number - 1] : NULL;
        /* A trace is in a merge once. */
        uint64_t pair = own ? hash_mix(own->first->plan.number, (uint64_t)(uintptr_t)part->input) : 0;
        if (!own || intmap_get(taken, pair) || (way == BY_RANK && merged.who.pid >= 0))
            continue;
        if (way <= BY_WORK || lies_within(&merged, own)) {
            intmap_put(taken, pair, 1);
            part->planning.duplicates = own->first;
            part->planning.overlaps = NULL;
            part->planning.left_out = "another tool's merge of traces that are read themselves";
        } else if (way == BY_PID_AND_RANK && merged.times.first <= own->times.last &&
                   own->times.first <= merged.times.last) {
            part->planning.overlaps = own->first;
        }
    }
    intmap_free(&numbers);
    vec_free(&sums);
}

void other_merges_mark(Plan *plan) {
    bool has[2] = {false, false}, all_read = true;
    FOR_EACH (part, plan->parts)
        has[part->input->facts.trace->holds_several] |= is_trace(part, part->input->facts.trace->holds_several);
    if (!has[false] || !has[true])
        return;
    RemainsList originals = {0};
    FOR_EACH (part, plan->parts) {
        if (!is_trace(part, part->input->facts.trace->holds_several))
            continue;
        part->input->planning.needs_full_scan = true;
        all_read &= part->input->totals.fully_read;
        if (is_trace(part, false))
            vec_push(&originals, remains_of(plan, part));
    }
    IntMap taken = {0};
    for (Way way = 0; all_read && way < WAY_COUNT; way++)
        match(plan, &originals, way, &taken);
    intmap_free(&taken);
    vec_free(&originals);
}
