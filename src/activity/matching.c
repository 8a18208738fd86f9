#include "activity/collectives.h"
#include "activity/matcher.h"

#include <jansson.h>

/* A way of matching is taken without trying the other if it matches this share of a series. */
#define GOOD_SHARE 0.9
/* Where no group is recorded, smaller shares than these may be chance, and count for nothing. */
#define LEAST_BY_ORDER 0.75
#define LEAST_BY_ENDS 0.2

uint64_t source_clock_key(const Source *source) {
    const json_t *moved = json_object_get(source->parts.at[0]->facts.rare->merged_entry, "offset_ns");
    uint64_t offset = (uint64_t)source->offset_ns + (uint64_t)json_integer_value(moved);
    return source->who.host.len
               ? str_hash(source->who.host, hash_mix(offset, time_is_wall_clock(source_tally(source).last)))
               : source->id;
}

int compare_source_ids(const void *a, const void *b) {
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_durations(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    int order = ORDER(x->series, y->series);
    return order ? order : ORDER(x->source, y->source);
}

void matcher_commit(Matcher *matcher, Cluster *cluster, SourceIds members) {
    Arrivals *arrivals = matcher->arrivals;
    if (cluster->len < 2 || 2 * cluster->len <= members.len)
        return;
    uint32_t group = names_add(&arrivals->groups, (Str){(const char *)members.at, members.len * sizeof *members.at});
    /* The entries' spans are on a shared clock, so `series` is reused for the durations as they were recorded. */
    VEC_EACH (entry, *cluster)
        entry->series = arrival_duration(paged_at(&arrivals->list, entry->arrival));
    vec_sort(cluster, compare_durations);
    VEC_EACH (entry, *cluster) {
        Arrival *arrival = paged_edit(&arrivals->list, entry->arrival);
        arrival->is_whole = cluster->len == members.len;
        arrival->group = group;
        arrival->late = cluster->at[0].arrival;
        arrival->next = entry_index + 1 < cluster->len ? entry[1].arrival : NO_ARRIVAL;
        arrival->wait = entry->series - cluster->at[0].series;
    }
}

static bool spans_unrelated_clocks(const Matcher *matcher) {
    uint32_t shared = matcher->clocks[matcher->sample.source].shared;
    for (size_t i = matcher->begin; i < matcher->end; i++)
        if (matcher->clocks[paged_at(&matcher->entries, i)->source].shared != shared)
            return true;
    return false;
}

/* Two sources are one group, so their order is always worth trying. */
static bool has_two_sources(const Matcher *matcher) {
    size_t second = matcher->begin;
    PAGED_SEARCH(second, matcher->end, &matcher->entries, source, matcher->sample.source);
    uint32_t source = paged_at(&matcher->entries, second)->source;
    return paged_at(&matcher->entries, matcher->end - 1)->source == source;
}

static void match_series(Matcher *matcher) {
    const Arrival *sample = &matcher->sample;
    /* Sends and receives with any peer have no common order, and neither have jobs that are mixed up. */
    bool has_any_peer = !sample->has_peer && (operation_is_pairwise(sample->operation) ||
                                              (sample->has_group && sample->operation == OPERATION_SEND_AND_RECEIVE));
    bool has_order = !matcher->arrivals->plan->sources.at[sample->source]->job_is_unclear &&
                     !(has_any_peer && (sample->has_group || sample->is_on_host));
    bool order_is_first = has_order && (sample->has_group || sample->is_on_host);
    double by_order = order_is_first ? match_by_order(matcher, false) : 0, by_ends = 0;
    bool is_unrelated = false;
    if (by_order < GOOD_SHARE) {
        by_ends = match_by_ends_prepare(matcher);
        is_unrelated = !sample->has_group && spans_unrelated_clocks(matcher);
    }
    if (has_order && !order_is_first && (by_ends < GOOD_SHARE || is_unrelated || has_two_sources(matcher)))
        by_order = match_by_order(matcher, false);
    by_order = sample->has_group || by_order >= LEAST_BY_ORDER ? by_order : 0;
    by_ends = sample->has_group || by_ends >= LEAST_BY_ENDS ? by_ends : 0;
    if (by_order > by_ends || (is_unrelated && by_order >= GOOD_SHARE)) {
        match_by_order(matcher, true);
    } else if (by_ends > 0) {
        match_by_ends_commit(matcher);
        matcher->arrivals->groups_are_inferred |= !sample->has_group && !has_two_sources(matcher);
        matcher->arrivals->clocks_are_unrelated |= is_unrelated && has_order;
    }
}

/* The sort is stable, and the arrivals are in order of source and start. */
static SortKey entry_key(const void *item) {
    return (SortKey){{((const Entry *)item)->series}};
}

static Clock *own_clocks(const Arrivals *arrivals) {
    Clock *clocks = mem_new(arrivals->plan->sources.len, sizeof *clocks);
    IntMap firsts = {0};
    FOR_EACH (source, arrivals->plan->sources) {
        size_t first = arrivals->first[source->id];
        if (first == arrivals->first[source->id + 1])
            continue;
        uint64_t key = source_clock_key(source);
        if (!intmap_get(&firsts, key))
            intmap_put(&firsts, key, source->id + 1);
        uint32_t own = (uint32_t)intmap_get(&firsts, key) - 1;
        clocks[source->id] = (Clock){.own = own, .shared = own, .origin = paged_at(&arrivals->list, first)->end};
    }
    intmap_free(&firsts);
    return clocks;
}

void arrivals_match(Arrivals *arrivals) {
    Pager *pager = arrivals->list.pages.pager;
    Matcher matcher = {arrivals, .entries.pages.pager = pager, .clocks = own_clocks(arrivals)};
    for (uint32_t i = 0; i < arrivals->list.len; i++) {
        const Arrival *arrival = paged_at(&arrivals->list, i);
        Entry entry = {arrival->series, {arrival->start, arrival->end}, arrival->source, i};
        paged_push(&matcher.entries, &entry);
    }
    paged_sort(&matcher.entries, entry_key);
    for (; matcher.end < matcher.entries.len && !pager->error.kind; matcher.begin = matcher.end) {
        Entry first = *paged_at(&matcher.entries, matcher.end++);
        PAGED_SEARCH(matcher.end, matcher.entries.len, &matcher.entries, series, first.series);
        matcher.sample = *paged_at(&arrivals->list, first.arrival);
        if (paged_at(&matcher.entries, matcher.end - 1)->source != first.source)
            match_series(&matcher);
    }
    match_by_ends_free(&matcher);
    paged_free(&matcher.entries);
    free(matcher.clocks);
}
