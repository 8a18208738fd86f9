#include "plan/jobs.h"

/* Folders below this depth tell no jobs apart. It bounds the recursion, since a merged file can record any path. */
#define MOST_LEVELS 64

static bool did_work(const Source *source) {
    FOR_EACH (part, source->parts)
        if (((part->plan.offers & (TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_EVENTS))) ||
             (part->facts.rare->carried &&
              (part_tally(part).records[TABLE_DISPATCHES] || part_tally(part).operators))) &&
            !part_is_front_end(part) && !part->plan.is_set_aside)
            return true;
    return false;
}

/* SGLang's TP-n repeats in each data-parallel or pipeline group, which a later DP-n or PP-n tells. */
static uint64_t parallel_group(Str path) {
    uint64_t key = 0;
    bool follows_tp = false;
    for (Str rest = path_base(path), word, before = {0}; str_split(&rest, '-', &word); before = word) {
        Str number, tail = word;
        follows_tp |= str_is(before, "TP");
        if (follows_tp && (str_is(before, "DP") || str_is(before, "PP")) && str_split(&tail, '.', &number))
            key = str_hash(number, str_hash(before, key));
    }
    return key;
}

uint64_t source_claim(const Source *source) {
    if (source->who.rank < 0 || !did_work(source))
        return 0;
    uint64_t place = hash_mix((uint64_t)source->who.rank + 1, parallel_group(source->path));
    /* In SGLang's own merge, the rest of a label like [TP00-PP01] tells the same. */
    Str label = source->parts.at[0]->key, tp = {0};
    if (source->parts.at[0]->input->facts.trace->holds_several && str_split(&label, '-', &tp) && label.len)
        place = str_hash(label, place);
    return str_hash(source->parts.at[0]->plan.pass_label, place) | 1;
}

typedef struct {
    Source *source;
    uint64_t claim;
    Str folder; /* at the level that is being tried */
} Member;

static int compare_members(const void *a, const void *b) {
    const Member *x = a, *y = b;
    int order = ORDER(x->folder.len, y->folder.len);
    order = order || !x->folder.len ? order : memcmp(x->folder.at, y->folder.at, x->folder.len);
    order = order ? order : ORDER(x->claim, y->claim);
    return order ? order : ORDER(x->source->id, y->source->id);
}

/* Empty if the file lies less deep. */
static Str folder_at(Str path, unsigned level) {
    Str rest = path_folder(path), name;
    for (unsigned i = 0; str_split(&rest, '/', &name); i++)
        if (i == level)
            return name;
    return STR("");
}

static bool claims_repeat(const Member *members, size_t count) {
    IntMap seen = {0};
    size_t claims = 0;
    for (size_t i = 0; i < count; i++) {
        claims += members[i].claim != 0;
        if (members[i].claim)
            intmap_put(&seen, members[i].claim, 1);
    }
    bool repeat = seen.count < claims;
    intmap_free(&seen);
    return repeat;
}

/* Sorts the members by their folder at this level, and returns whether those folders are jobs. They are if one rank is
 * claimed in each of them. A folder for each host or process fails that test, and would tear a job apart. */
static bool folders_are_jobs(Member *members, size_t count, unsigned level) {
    for (size_t i = 0; i < count; i++)
        members[i].folder = folder_at(members[i].source->path, level);
    qsort(members, count, sizeof *members, compare_members);
    IntMap folders_with = {0}; /* by claim */
    uint64_t folders = 0, most = 0;
    for (const Member *member = members, *last = NULL; member < members + count; member++) {
        if (!member->claim)
            continue;
        bool is_new_folder = !last || !str_eq(last->folder, member->folder);
        folders += is_new_folder;
        if (is_new_folder || last->claim != member->claim)
            intmap_put(&folders_with, member->claim, intmap_get(&folders_with, member->claim) + 1);
        most = MAX(most, intmap_get(&folders_with, member->claim));
        last = member;
    }
    intmap_free(&folders_with);
    return folders > 1 && most == folders;
}

/* Gives each source the lowest Source_ID of its job, as its `job`. */
// NOLINTNEXTLINE(misc-no-recursion)
static void split(Member *members, size_t count, unsigned level) {
    bool repeat = claims_repeat(members, count);
    for (bool is_in_reach = repeat; is_in_reach && level < MOST_LEVELS; level++) {
        if (!folders_are_jobs(members, count, level)) {
            is_in_reach = members[count - 1].folder.len || !level; /* an absolute path starts with no name */
            continue;
        }
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && str_eq(members[end].folder, members[first].folder))
                end++;
            split(members + first, end - first, level + 1);
        }
        return;
    }
    uint32_t lowest = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        lowest = MIN(lowest, members[i].source->id);
    for (size_t i = 0; i < count; i++) {
        members[i].source->job = lowest;
        members[i].source->job_is_unclear = repeat;
    }
}

void jobs_assign(Plan *plan) {
    Member *members = mem_new(plan->sources.len, sizeof *members);
    FOR_EACH (source, plan->sources)
        members[source->id] = (Member){.source = source, .claim = source_claim(source)};
    /* Whether they ran at the same time must not depend on which of them an output reads. */
    bool needs_times = claims_repeat(members, plan->sources.len);
    split(members, plan->sources.len, 0);
    uint32_t jobs = 0;
    FOR_EACH (source, plan->sources) {
        source->job = source->job == source->id ? jobs++ : plan->sources.at[source->job]->job;
        FOR_EACH (part, source->parts)
            part->input->planning.needs_full_scan |= needs_times && !source->selected && !source->elsewhere;
    }
    free(members);
}
