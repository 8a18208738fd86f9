#include "pipeline/join.h"

#include "model/ids.h"

/* Fragments are first sorted by id, group, identity and input. The group and the identity share one word of the key. */
#define GROUP_SHIFT 44

typedef struct {
    uint64_t kernels; /* a hash of a group's kernels, in order of id */
    size_t length;
} Sequence;

typedef struct {
    int64_t group, gpu;
} GroupGpu;

typedef struct Join Join;
typedef bool Visit(Join *join, Str fragments);

struct Join {
    Run *run;
    JoinPlan *plan;
    Sorter *out;
    Buf dispatch, repeated;
    bool ignores_gpus; /* since some pass does not record them */
    IntMap stand_ins;  /* from a GroupGpu's hash to 1 + the first group's GPU that it stands for, if that is another */

    /* What weigh_ids() finds out, for ids_decide(). */
    Sequence *sequences;            /* of each group */
    int64_t id;                     /* the id at hand */
    uint64_t kernel, shared_kernel; /* the kernel of that id, and of the last id that groups shared */
    uint32_t sharers;               /* how many dispatches have the id at hand */
    bool conflict, start_alike, corroborated, by_id;
    size_t distinct_ids;

    IntMap occurrences;
};

bool sorting_join_add(const JoinPlan *plan, Gathered *gathered, Batch *batch) {
    for (size_t offset = 0; offset < batch->fragments.len;) {
        const Fragment *fragment = fragment_at(batch->fragments.at + offset);
        uint64_t group = plan->inputs[fragment->input].group;
        SortKey key = {{sort_signed(fragment->id), group << GROUP_SHIFT | fragment->identity >> (64 - GROUP_SHIFT),
                        fragment->input}};
        GroupGpu used = {(int64_t)group, fragment->gpu};
        if (fragment->gpu != NO_GPU)
            names_add(&gathered->gpus, BYTES_OF(used));
        if (!sorter_add(gathered->fragments, key, fragment_bytes(fragment), &batch->error))
            return false;
        offset += fragment->size;
    }
    batch->fragments.len = 0;
    return true;
}

void gathered_free(Gathered *gathered) {
    sorter_free(gathered->fragments);
    names_free(&gathered->gpus);
    *gathered = (Gathered){0};
}

static int compare_group_gpus(const void *a, const void *b) {
    const GroupGpu *x = a, *y = b;
    return x->group != y->group ? ORDER(x->group, y->group) : ORDER(x->gpu, y->gpu);
}

/* A job may be given other GPUs each time that it runs. So a pass that used as many GPUs as the first, and none of the
 * same, is taken to have used them in their place, in order. */
static void match_gpus(Join *join, const Names *gpus) {
    VEC(GroupGpu) all = {0};
    FOR_EACH (bytes, gpus->list) {
        GroupGpu used;
        memcpy(&used, bytes.at, sizeof used);
        vec_push(&all, used);
    }
    vec_sort(&all, compare_group_gpus);
    size_t of_first = 0, end = 0;
    for (int64_t group = 0; group < join->plan->groups; group++) {
        size_t begin = end;
        bool shares = false;
        for (; end < all.len && all.at[end].group == group; end++) {
            GroupGpu in_first = {0, all.at[end].gpu};
            shares |= names_find(gpus, BYTES_OF(in_first)) != NOT_FOUND;
        }
        of_first = group ? of_first : end;
        join->ignores_gpus |= begin == end;
        for (size_t i = begin; !shares && end - begin == of_first && i < end; i++)
            intmap_put(&join->stand_ins, hash_mix((uint64_t)group, (uint64_t)all.at[i].gpu),
                       (uint64_t)all.at[i - begin].gpu + 1);
    }
    vec_free(&all);
}

/* Reports rows that share an id but differ in kernel or GPU, in a long file or in two files of one process. */
static void note_split(const Join *join, SortKey before, const Sorted *record) {
    const Fragment *fragment = fragment_at(record->bytes.at);
    const Part *part = join->plan->inputs[fragment->input].part;
    bool same_id =
        before.part[0] == record->key.part[0] && before.part[1] >> GROUP_SHIFT == record->key.part[1] >> GROUP_SHIFT;
    if (!same_id || (before.part[2] == fragment->input && !fragment->values))
        return;
    Buf example = {0};
    buf_printf(&example, "id %lld of %s stands for two kernels or GPUs", (long long)fragment->id, part->file.at);
    incident_note(&part->plan.source->unmatched, 0, buf_text(&example));
    buf_free(&example);
}

/* Visits each run of entries whose keys agree in their first `parts` words. In the first sorter, such a run is one
 * dispatch of one group. Each row of a wide file is a dispatch even if its id repeats, so it gets its own visit. */
static bool each_run(Join *join, Sorter *sorter, size_t parts, Visit *visit) {
    Error *error = &join->run->error;
    if (!sorter_start(sorter, error))
        return false;
    for (const Sorted *record = sorter_peek(sorter); record;) {
        SortKey key = record->key;
        uint32_t last_input = UINT32_MAX;
        join->dispatch.len = join->repeated.len = 0;
        for (; record && !memcmp(&record->key, &key, parts * sizeof *key.part); record = sorter_peek(sorter)) {
            const Fragment *fragment = fragment_at(record->bytes.at);
            bool repeats = fragment->input == last_input && !fragment->values;
            last_input = fragment->input;
            buf_add_str(repeats ? &join->repeated : &join->dispatch, record->bytes);
            if (!sorter_next(sorter, error))
                return false;
        }
        if (record && parts == 2 && join->out)
            note_split(join, key, record);
        if (!run_may_go_on(join->run, error) || !visit(join, buf_str(&join->dispatch)))
            return false;
        for (size_t offset = 0; offset < join->repeated.len; offset += fragment_at(join->repeated.at + offset)->size)
            if (!visit(join, fragment_bytes(fragment_at(join->repeated.at + offset))))
                return false;
    }
    return true;
}

static uint32_t group_of(const Join *join, const Fragment *fragment) {
    return join->plan->inputs[fragment->input].group;
}

/* A hash of what is equal for the calls of one kernel on one GPU, in every pass. */
static uint64_t kernel_of(const Join *join, const Fragment *fragment) {
    uint64_t gpu = (uint64_t)fragment->gpu,
             other = intmap_get(&join->stand_ins, hash_mix(group_of(join, fragment), gpu));
    return hash_mix(fragment->kernel, join->ignores_gpus ? 0 : other ? other - 1 : gpu);
}

static bool weigh_ids(Join *join, Str fragments) {
    const Fragment *fragment = fragment_at(fragments.at);
    uint64_t kernel = kernel_of(join, fragment);
    Sequence *sequence = &join->sequences[group_of(join, fragment)];
    *sequence = (Sequence){hash_mix(sequence->kernels, kernel), sequence->length + 1};
    if (!join->distinct_ids || fragment->id != join->id) {
        join->id = fragment->id;
        join->kernel = kernel;
        join->sharers = 0;
        join->distinct_ids++;
    }
    join->conflict |= kernel != join->kernel;
    if (++join->sharers > 1) {
        join->start_alike |= join->distinct_ids == 1 && join->sharers == join->plan->groups;
        join->corroborated |= join->shared_kernel && join->shared_kernel != join->kernel;
        join->shared_kernel = join->kernel;
    }
    return true;
}

/* Passes are normally matched by counting the calls of each kernel, but a pass that lost one call would shift all later
 * ones. So passes that differ are matched by id, provided that no id stands for two kernels, and that they either share
 * the ids of several kernels, or start with the same id while one pass has all ids. */
static bool ids_decide(const Join *join) {
    bool differ = false, has_ids = true, one_has_all = false;
    for (uint32_t i = 0; i < join->plan->groups; i++) {
        differ |= join->sequences[i].kernels != join->sequences[0].kernels;
        one_has_all |= join->sequences[i].length == join->distinct_ids;
    }
    for (uint32_t i = 0; i < join->plan->input_count; i++)
        has_ids &= layout_has(join->plan->inputs[i].part->layout, ROLE_ID);
    return differ && has_ids && (join->corroborated || (join->start_alike && one_has_all)) && !join->conflict;
}

static bool key_by_kernel(Join *join, Str fragments) {
    const Fragment *fragment = fragment_at(fragments.at);
    /* When dispatches are matched by id, calls are counted only within one id. */
    if (join->by_id && fragment->id != join->id)
        intmap_free(&join->occurrences);
    join->id = fragment->id;
    uint64_t kernel = kernel_of(join, fragment), counted = hash_mix(kernel, group_of(join, fragment)),
             occurrence = intmap_get(&join->occurrences, counted);
    intmap_put(&join->occurrences, counted, occurrence + 1);
    SortKey key = {{kernel, join->by_id ? (uint64_t)fragment->id : 0, occurrence}};
    return sorter_add(join->out, key, fragments, &join->run->error);
}

static int compare_by_input(const void *a, const void *b) {
    const Fragment *x = *(const Fragment *const *)a, *y = *(const Fragment *const *)b;
    return x->input != y->input ? ORDER(x->input, y->input) : ORDER(x, y);
}

static Row fragment_row(const Fragment *fragment) {
    return row_unpack(&(const char *){(const char *)(fragment + 1)});
}

static void note_unmatched(JoinPlan *plan, const Fragment *const *fragments, size_t count) {
    const JoinInput *missing = NULL;
    for (const JoinInput *input = plan->inputs; input < plan->inputs + plan->input_count && !missing; input++) {
        missing = input;
        for (size_t i = 0; i < count && missing; i++)
            missing = plan->inputs[fragments[i]->input].part->plan.pass == input->part->plan.pass ? NULL : input;
    }
    Row row = fragment_row(fragments[0]);
    if (!missing && !layout_is_nameless(row.layout))
        return;
    Buf example = {0};
    if (layout_is_nameless(row.layout))
        buf_printf(&example, "no file names the kernel of id %lld in %s", (long long)fragments[0]->id,
                   row.part->file.at);
    else if (!row.part->plan.source->unmatched.count)
        buf_printf(&example, "%s lacks a call of %.*s", missing->part->file.at,
                   STR_BRIEF(cell_inside(row_cell(&row, ROLE_NAME))));
    incident_note(&row.part->plan.source->unmatched, 0, buf_text(&example));
    buf_free(&example);
}

/* A dispatch's place is that of its first row in the first input that has it. */
static bool key_by_position(Join *join, Str bytes) {
    VEC(const Fragment *) fragments = {0};
    Buf ordered = {0};
    for (size_t offset = 0; offset < bytes.len; offset += fragment_at(bytes.at + offset)->size)
        vec_push(&fragments, fragment_at(bytes.at + offset));
    if (!fragments.len)
        return true;
    vec_sort(&fragments, compare_by_input);
    FOR_EACH (fragment, fragments)
        buf_add_str(&ordered, fragment_bytes(fragment));
    fragment_at(ordered.at + ordered.len - fragments.at[fragments.len - 1]->size)->ends_dispatch = true;
    note_unmatched(join->plan, fragments.at, fragments.len);
    SortKey key = {{fragments.at[0]->input, fragment_row(fragments.at[0]).offset}};
    bool ok = sorter_add(join->out, key, buf_str(&ordered), &join->run->error);
    vec_free(&fragments);
    buf_free(&ordered);
    return ok;
}

/* Replaces `*sorter` with a new one, which `visit` fills from its runs. */
static bool resort(Join *join, Sorter **sorter, size_t parts, Visit *visit, size_t budget) {
    join->out = sorter_new(budget);
    bool ok = each_run(join, *sorter, parts, visit);
    sorter_free(*sorter);
    *sorter = join->out;
    return ok;
}

Sorter *sorting_join_finish(Run *run, JoinPlan *plan, Gathered *gathered, size_t budget) {
    Join join = {.run = run, .plan = plan, .sequences = mem_new(plan->groups, sizeof(Sequence))};
    Sorter *sorter = gathered->fragments;
    gathered->fragments = NULL;
    bool ok = true, several = plan->groups > 1;
    incident_clear(&plan->inputs[0].part->plan.source->unmatched);
    if (several) {
        match_gpus(&join, &gathered->gpus);
        ok = each_run(&join, sorter, 2, weigh_ids);
        join.by_id = ids_decide(&join);
        ok = ok && resort(&join, &sorter, 2, key_by_kernel, budget);
    }
    ok = ok && resort(&join, &sorter, several ? 3 : 2, key_by_position, budget) && sorter_start(sorter, &run->error);
    free(join.sequences);
    buf_free(&join.dispatch);
    buf_free(&join.repeated);
    intmap_free(&join.occurrences);
    intmap_free(&join.stand_ins);
    if (ok)
        return sorter;
    sorter_free(sorter);
    return NULL;
}
