#include "activity/waits.h"

#include "activity/matching.h"

/* A source counts as late if its own wait is at most the longest wait divided by this. */
#define NEARLY_LAST 10
/* Timestamps of one host's processes may be this far out of step. */
#define CLOCK_SLACK_NS 100000

typedef VEC(Arrival) Arrivals;

bool waits_add(Waits *waits, const Source *source, Collective collective, bool counted, Error *error) {
    waits->sorter = waits->sorter ? waits->sorter : sorter_new(waits->budget);
    /* Stacked passes are other runs of the job. */
    collective.series = str_hash(source->parts.at[0]->plan.pass_label, collective.series);
    return arrivals_add(waits->sorter, (Arrival){collective, source->id, 0, counted}, error);
}

/* No source can leave a collective before the last one has arrived. If a source on the same clock did, the two were in
 * different collectives. */
static bool can_be_one(const Plan *plan, const Arrivals *arrivals) {
    const Arrival *last = &arrivals->at[0];
    const Source *its = plan->sources.at[last->source];
    VEC_EACH (arrival, *arrivals) {
        const Source *other = plan->sources.at[arrival->source];
        TimeSpan common = {MAX(arrival->collective.start, last->collective.start),
                           MIN(arrival->collective.end, last->collective.end)};
        if (its->who.host.len && str_eq(its->who.host, other->who.host) && its->offset_ns == other->offset_ns &&
            common.start > common.end && (uint64_t)common.start - (uint64_t)common.end > CLOCK_SLACK_NS)
            return false;
    }
    return true;
}

static void blame_the_late(const Arrivals *arrivals, Waiting *sources) {
    uint64_t shortest = arrival_duration(&arrivals->at[0]);
    uint64_t longest_wait = arrival_duration(&arrivals->at[arrivals->len - 1]) - shortest;
    size_t late = 0;
    double mean = 0;
    VEC_EACH (arrival, *arrivals) {
        late += arrival_duration(arrival) - shortest <= longest_wait / NEARLY_LAST;
        mean += (double)(arrival_duration(arrival) - shortest) / (double)(arrivals->len - 1);
    }
    for (size_t i = 0; 2 * late <= arrivals->len && i < late; i++) {
        Waiting *own = &sources[arrivals->at[i].source];
        own->late++;
        own->caused_ns += mean;
        own->worst_ns = MAX(own->worst_ns, mean);
    }
}

static void count_arrival(const Arrival *arrival, Waiting *own) {
    own->first = own->collectives ? MIN(own->first, arrival->collective.start) : arrival->collective.start;
    own->last = own->collectives ? MAX(own->last, arrival->collective.end) : arrival->collective.end;
    own->collectives++;
}

/* At the edge of a recording, the source that came last may be missing. So a collective counts only if most of its
 * sources recorded it. */
static bool settle_collective(const Waits *waits, const Arrivals *arrivals, Waiting *sources, Error *error) {
    const Arrival *last = &arrivals->at[0];
    bool matches = arrivals->len > 1 && 2 * arrivals->len > last->members && can_be_one(waits->plan, arrivals);
    bool is_counted = false, has_waits = false;
    VEC_EACH (arrival, *arrivals) {
        uint64_t wait = arrival_duration(arrival) - arrival_duration(last),
                 start = sort_signed(arrival->collective.start);
        SortKey key = {{arrival->source, MAX(start, sort_signed(waits->window.start)),
                        MIN(start + wait, sort_signed(waits->window.end))}};
        has_waits |= wait > 0;
        if (!arrival->is_counted)
            continue;
        is_counted = true;
        count_arrival(arrival, &sources[arrival->source]);
        sources[arrival->source].matched += matches;
        if (matches && key.part[1] < key.part[2] && !sorter_add(waits->sorter, key, BYTES_OF(last->source), error))
            return false;
    }
    if (matches && is_counted && (has_waits || arrivals->len == last->members)) {
        sources[last->source].last_arrivals++;
        blame_the_late(arrivals, sources);
    }
    return true;
}

/* Leaves the waits in the sorter, by source and time. */
static bool sort_waits(const Waits *waits, Sorter *by_collective, Waiting *sources, Error *error) {
    Arrivals arrivals = {0};
    bool ok = sorter_start(by_collective, error);
    while (ok && sorter_peek(by_collective)) {
        SortKey first = sorter_peek(by_collective)->key;
        arrivals.len = 0;
        do {
            vec_push(&arrivals, *(const Arrival *)sorter_peek(by_collective)->bytes.at);
            ok = sorter_next(by_collective, error);
        } while (ok && sorted_is_in_run(sorter_peek(by_collective), first));
        ok = ok && settle_collective(waits, &arrivals, sources, error);
    }
    vec_free(&arrivals);
    return ok;
}

/* Adds up the waits of the sorter's present source. */
static bool unite_waits(Sorter *sorter, Waiting *sources, Error *error) {
    uint64_t source = sorter_peek(sorter)->key.part[0], covered = 0;
    Waiting *own = &sources[source];
    IntMap by_culprit = {0};
    bool ok = true;
    for (const Sorted *record = NULL; ok && (record = sorter_peek(sorter)) && record->key.part[0] == source;) {
        uint32_t culprit = *(const uint32_t *)record->bytes.at;
        uint64_t start = MAX(record->key.part[1], covered), end = record->key.part[2];
        if (end > start) {
            uint64_t blamed = intmap_get(&by_culprit, culprit) + end - start;
            intmap_put(&by_culprit, culprit, blamed);
            own->waited_for = blamed > own->waited_for_ns ? culprit : own->waited_for;
            own->waited_for_ns = MAX(own->waited_for_ns, blamed);
            own->waited_ns += end - start;
            covered = end;
        }
        ok = sorter_next(sorter, error);
    }
    intmap_free(&by_culprit);
    return ok;
}

bool waits_settle(Waits *waits, Waiting *sources, Error *error) {
    if (!waits->sorter)
        return true;
    Sorter *by_collective = sorter_new(waits->budget);
    bool ok = arrivals_match(waits->sorter, by_collective, error);
    sorter_free(waits->sorter);
    waits->sorter = sorter_new(waits->budget);
    ok = ok && sort_waits(waits, by_collective, sources, error);
    sorter_free(by_collective);
    ok = ok && sorter_start(waits->sorter, error);
    while (ok && sorter_peek(waits->sorter))
        ok = unite_waits(waits->sorter, sources, error);
    return ok;
}

void waits_free(Waits *waits) {
    sorter_free(waits->sorter);
    waits->sorter = NULL;
}
