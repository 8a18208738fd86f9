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

void descriptions_close(Analysis *self) {
    Collective grouped = {0};
    size_t calls = 0;
    uint32_t thread = NO_THREAD;
    paged_sort(&self->descriptions, description_key);
    for (size_t i = 0; i < self->descriptions.len; i++) {
        Sighting seen = *paged_at(&self->descriptions, i);
        Str name = self->labels->list.at[seen.label].text;
        calls = seen.thread == thread && !str_is(name, "ncclGroupStart") ? calls : 0;
        thread = seen.thread;
        if (calls && str_is(name, "ncclGroupEnd"))
            collective_complete(&paged_edit(&self->descriptions, i)->collective, &grouped);
        else if (seen.collective.operation && str_starts(name, "nccl") && !str_starts(name, "nccl:"))
            grouped = calls++ ? combine(grouped, &seen.collective) : seen.collective;
    }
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
