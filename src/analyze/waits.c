#include "analyze/waits.h"

#include "analyze/series.h"

/* A lag is found from this many of a series' first collectives. */
#define MOST_KNOWN 2048

typedef VEC(Collective) Collectives;

/* One source's part in a series. */
typedef struct {
    int64_t lag;
    bool matches;
} Member;

typedef VEC(Member) Members;

/* One source's part in a collective. */
typedef struct {
    int64_t start;
    uint64_t duration;
    uint32_t source;
    uint32_t members; /* of its series */
} Arrival;

typedef VEC(Arrival) Arrivals;

typedef struct {
    uint64_t duration;
    uint32_t culprit, waiters;
} Wait;

bool waits_add(Waits *waits, const Source *source, Collective collective, Error *error) {
    waits->sorter = waits->sorter ? waits->sorter : sorter_new(waits->budget);
    /* Stacked passes are other runs of the job. */
    uint64_t series = str_hash(source->parts.at[0]->pass_label, collective.series);
    return sorter_add(waits->sorter, (SortKey){{series, source->id, sort_signed(collective.start)}},
                      BYTES_OF(collective), error);
}

static bool is_in_run(const Sorted *record, SortKey first) {
    return record && record->key.part[0] == first.part[0] && record->key.part[1] == first.part[1];
}

static bool read_series(Sorter *sorter, Collectives *known, Series *series, Error *error) {
    SortKey first = sorter_peek(sorter)->key;
    int64_t count = 0;
    known->len = 0;
    for (const Sorted *record = NULL; is_in_run(record = sorter_peek(sorter), first); count++) {
        if (known->len < MOST_KNOWN)
            vec_push(known, *(const Collective *)record->bytes.at);
        if (!sorter_next(sorter, error))
            return false;
    }
    *series = (Series){known->at, (int64_t)known->len, count};
    return true;
}

typedef VEC(uint32_t) Counts;

/* Matches each series' sources with its first. `sizes` gets how many match in each. */
static bool find_members(Sorter *sorter, Members *members, Counts *sizes, Error *error) {
    Collectives first = {0}, other = {0};
    bool ok = sorter_start(sorter, error);
    while (ok && sorter_peek(sorter)) {
        uint64_t key = sorter_peek(sorter)->key.part[0];
        Series fixed, moved;
        uint32_t size = 1;
        ok = read_series(sorter, &first, &fixed, error);
        vec_push(members, (Member){0, true});
        while (ok && sorter_peek(sorter) && sorter_peek(sorter)->key.part[0] == key) {
            Member member = {0};
            ok = read_series(sorter, &other, &moved, error);
            member.matches = ok && series_find_lag(fixed, moved, &member.lag);
            size += member.matches;
            vec_push(members, member);
        }
        vec_push(sizes, size);
    }
    vec_free(&first);
    vec_free(&other);
    return ok;
}

/* Sorts the arrivals by the collective that they belong to. */
static bool sort_arrivals(Sorter *sorter, Sorter *arrivals, Waiting *sources, Error *error) {
    Members members = {0};
    Counts sizes = {0};
    bool ok = find_members(sorter, &members, &sizes, error) && sorter_start(sorter, error);
    for (size_t member = 0, series = 0; ok && member < members.len; member++) {
        SortKey first = sorter_peek(sorter)->key;
        const Sorted *record = NULL;
        for (int64_t place = members.at[member].lag; ok && is_in_run(record = sorter_peek(sorter), first); place++) {
            const Collective *collective = (const Collective *)record->bytes.at;
            Arrival arrival = {collective->start, (uint64_t)collective->end - (uint64_t)collective->start,
                               (uint32_t)first.part[1], sizes.at[series]};
            sources[arrival.source].collectives++;
            ok = (!members.at[member].matches ||
                  sorter_add(arrivals, (SortKey){{series, sort_signed(place), arrival.duration}}, BYTES_OF(arrival),
                             error)) &&
                 sorter_next(sorter, error);
        }
        series += !record || record->key.part[0] != first.part[0];
    }
    vec_free(&members);
    vec_free(&sizes);
    return ok;
}

/* At the edge of a window, the source that came last may not have recorded the collective. */
static bool settle_collective(const Arrivals *arrivals, Sorter *waits, Waiting *sources, Error *error) {
    if (arrivals->len < 2 || arrivals->len < arrivals->at[0].members)
        return true;
    const Arrival *last = &arrivals->at[0];
    uint32_t waiters = (uint32_t)arrivals->len - 1;
    uint64_t mean = 0;
    VEC_EACH (arrival, *arrivals) {
        Wait wait = {arrival->duration - last->duration, last->source, waiters};
        mean += wait.duration / waiters;
        sources[arrival->source].matched++;
        if (wait.duration &&
            !sorter_add(waits, (SortKey){{arrival->source, sort_signed(arrival->start)}}, BYTES_OF(wait), error))
            return false;
    }
    sources[last->source].last_arrivals++;
    sources[last->source].worst_ns = MAX(sources[last->source].worst_ns, mean);
    return true;
}

static bool sort_waits(Sorter *sorter, Sorter *waits, Waiting *sources, Error *error) {
    Arrivals arrivals = {0};
    bool ok = sorter_start(sorter, error);
    while (ok && sorter_peek(sorter)) {
        SortKey first = sorter_peek(sorter)->key;
        arrivals.len = 0;
        for (const Sorted *record = NULL; ok && is_in_run(record = sorter_peek(sorter), first);) {
            vec_push(&arrivals, *(const Arrival *)record->bytes.at);
            ok = sorter_next(sorter, error);
        }
        ok = ok && settle_collective(&arrivals, waits, sources, error);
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
        const Wait *wait = (const Wait *)record->bytes.at;
        uint64_t start = MAX(record->key.part[1], covered), end = record->key.part[1] + wait->duration;
        if (end > start) {
            uint64_t blamed = intmap_get(&by_culprit, wait->culprit) + end - start;
            intmap_put(&by_culprit, wait->culprit, blamed);
            own->waited_for = blamed > own->waited_for_ns ? wait->culprit : own->waited_for;
            own->waited_for_ns = MAX(own->waited_for_ns, blamed);
            own->waited_ns += end - start;
            sources[wait->culprit].caused_ns += (end - start) / wait->waiters;
            covered = end;
        }
        ok = sorter_next(sorter, error);
    }
    intmap_free(&by_culprit);
    return ok;
}

static bool resort(Waits *waits, bool (*step)(Sorter *, Sorter *, Waiting *, Error *), Waiting *sources, Error *error) {
    Sorter *from = waits->sorter;
    waits->sorter = sorter_new(waits->budget);
    bool ok = step(from, waits->sorter, sources, error);
    sorter_free(from);
    return ok;
}

bool waits_settle(Waits *waits, Waiting *sources, Error *error) {
    if (!waits->sorter)
        return true;
    bool ok = resort(waits, sort_arrivals, sources, error) && resort(waits, sort_waits, sources, error) &&
              sorter_start(waits->sorter, error);
    while (ok && sorter_peek(waits->sorter))
        ok = unite_waits(waits->sorter, sources, error);
    return ok;
}

void waits_free(Waits *waits) {
    sorter_free(waits->sorter);
    waits->sorter = NULL;
}
