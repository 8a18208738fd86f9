#include "activity/arrivals.h"

#include <jansson.h>

#include "activity/collectives.h"
#include "activity/labels.h"

void arrivals_init(Arrivals *arrivals, const Plan *plan, Pager *pager) {
    *arrivals = (Arrivals){.plan = plan, .list.pages.pager = pager};
}

Arrival arrival_at(const Source *source, const Collective *collective) {
    int64_t own = collective->own_rank >= 0 ? collective->own_rank : source->who.rank, peer = collective->peer;
    bool is_pairwise = operation_is_pairwise(collective->operation), has_peer = is_pairwise && own >= 0 && peer >= 0;
    bool sends = collective->operation == OPERATION_SEND;
    /* A send and its receive may differ in name. Stacked passes are other runs of the job. */
    bool is_exchange = is_pairwise || collective->operation == OPERATION_SEND_AND_RECEIVE;
    uint64_t what = has_peer ? hash_mix((uint64_t)(sends ? own : peer), (uint64_t)(sends ? peer : own))
                    : is_pairwise && collective->is_on_host
                        ? 0
                        : hash_mix(collective->name, is_exchange ? OPERATION_SEND : collective->operation);
    uint64_t job = str_hash(source->parts.at[0]->plan.pass_label, source->job);
    return (Arrival){.start = collective->start,
                     .end = collective->end,
                     .series = hash_mix(hash_mix(job, collective->group), what),
                     .bytes = collective->bytes,
                     .source = source->id,
                     .step = NO_STEP,
                     .rank_list = collective->rank_list,
                     .size = collective->size,
                     .operation = collective->operation,
                     .is_on_host = collective->is_on_host,
                     .has_group = collective->group != 0,
                     .has_peer = has_peer,
                     .is_kept = true,
                     .is_counted = true,
                     .late = NO_ARRIVAL,
                     .next = NO_ARRIVAL,
                     .previous = NO_ARRIVAL,
                     .origin = NO_ARRIVAL,
                     .place = NO_LABEL};
}

static SortKey arrival_key(const void *item) {
    const Arrival *arrival = item;
    return (SortKey){{arrival->source, sort_signed(arrival->start)}};
}

void arrivals_close(Arrivals *arrivals) {
    size_t count = arrivals->plan->sources.len;
    paged_sort(&arrivals->list, arrival_key);
    arrivals->first = mem_new(count + 1, sizeof *arrivals->first);
    for (size_t id = 0, end = 0; id < count; id++) {
        PAGED_SEARCH(end, arrivals->list.len, &arrivals->list, source, id);
        arrivals->first[id + 1] = end;
    }
}

void arrivals_free(Arrivals *arrivals) {
    paged_free(&arrivals->list);
    names_free(&arrivals->groups);
    free(arrivals->first);
    arrivals->first = NULL;
}

bool source_is_serialised(const Source *source) {
    /* A merged database knows if its dispatches' times are from a pass without counters. */
    if (json_is_true(json_object_get(source->parts.at[0]->facts.rare->merged_entry, "timed_without_counters")))
        return false;
    FOR_EACH (part, source->parts)
        if (part->plan.gives && !part->plan.pass && part_tally(part).measured)
            return true;
    return false;
}
