/* RCCL's kernels say nothing of their operation, size or group. The call of RCCL around the launch may, and so may
 * PyTorch's record_param_comms and its annotation, such as nccl:all_to_all. */
#include "activity/analysis.h"
#include "activity/collectives.h"

/* This many descriptions may lie around one launch. */
#define MOST_AROUND 3

static SortKey description_key(const void *item) {
    const Sighting *seen = item;
    return (SortKey){{seen->thread, sort_signed(seen->collective.start), ~sort_signed(seen->collective.end)}};
}

/* What two calls that one kernel serves have in common. */
static Collective combine(Collective a, const Collective *b) {
    bool is_pairwise = operation_is_pairwise(b->operation);
    if (a.operation != b->operation || is_pairwise)
        a.operation = is_pairwise && (operation_is_pairwise(a.operation) || a.operation == OPERATION_SEND_AND_RECEIVE)
                          ? OPERATION_SEND_AND_RECEIVE
                          : OPERATION_UNKNOWN;
    if (is_pairwise || a.bytes < 0 || b->bytes < 0 || __builtin_add_overflow(a.bytes, b->bytes, &a.bytes))
        a.bytes = -1;
    a.group = a.group == b->group ? a.group : 0;
    a.size = a.size == b->size ? a.size : 0;
    a.peer = -1;
    return a;
}

/* The calls of one thread since its outermost ncclGroupStart. */
typedef struct {
    uint32_t thread;
    size_t depth, calls;
    Collective combined;
    int64_t call_end; /* of the last call outside any group */
} Grouping;

/* Returns whether a kernel can be launched inside the record. Of a group's, only the outermost end can. */
static bool follow_groups(Grouping *group, Str name, Collective *collective) {
    if (str_is(name, "ncclGroupStart")) {
        group->calls = group->depth++ ? group->calls : 0;
        return false;
    }
    if (str_is(name, "ncclGroupEnd")) {
        if (group->depth && --group->depth)
            return false;
        /* A call that makes a group of its own, as ncclAllToAll does, says more than that group. */
        if (group->calls && collective->start >= group->call_end)
            collective_complete(collective, &group->combined);
        group->calls = 0;
        return true;
    }
    if (!str_starts(name, "nccl") || str_starts(name, "nccl:"))
        return true;
    group->combined = group->calls++ ? combine(group->combined, collective) : *collective;
    group->call_end = group->depth ? group->call_end : collective->end;
    return !group->depth;
}

void descriptions_close(Analysis *self) {
    Grouping group = {NO_THREAD, .call_end = INT64_MIN};
    size_t kept = 0;
    paged_sort(&self->descriptions, description_key);
    for (size_t i = 0; i < self->descriptions.len; i++) {
        Sighting seen = *paged_at(&self->descriptions, i);
        if (seen.thread != group.thread)
            group = (Grouping){seen.thread, .call_end = INT64_MIN};
        if (follow_groups(&group, self->labels->list.at[seen.label].text, &seen.collective))
            *paged_edit(&self->descriptions, kept++) = seen;
    }
    self->descriptions.len = kept;
}

Collective described_collective(const Analysis *self, const Work *work) {
    const Sightings *all = &self->descriptions;
    Collective collective = paged_at(&self->collectives, work->collective)->collective;
    if (collective.is_on_host || !work->is_linked)
        return collective;
    size_t first = 0, end = 0;
    if (work->thread)
        PAGED_SEARCH(first, all->len, all, thread, work->thread - 1);
    end = first;
    PAGED_SEARCH(end, all->len, all, thread, work->thread);
    size_t after = first;
    PAGED_SEARCH(after, end, all, collective.start, work->launch.start);
    for (size_t i = after; i > first && after - i < MOST_AROUND; i--)
        if (paged_at(all, i - 1)->collective.end > work->launch.start)
            collective_complete(&collective, &paged_at(all, i - 1)->collective);
    return collective;
}
