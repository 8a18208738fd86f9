#include "activity/matching.h"

#include "activity/series.h"

/* A lag is found from this many of a source's first collectives. */
#define MOST_KNOWN 2048

/* One source's collectives of one series. */
typedef struct {
    VEC(Collective) known;
    int64_t count;
    uint64_t series, source;
} Run;

/* Within one series, every source is matched against the source that has the most collectives. */
typedef struct {
    Run longest;
    uint32_t members;
} Reference;

typedef VEC(Reference) References;

typedef struct {
    size_t reference;
    int64_t lag;
    bool matches;
} Member;

typedef VEC(Member) Members;

bool arrivals_add(Sorter *by_source, Arrival arrival, Error *error) {
    SortKey key = {{arrival.collective.series, arrival.source, sort_signed(arrival.collective.start)}};
    return sorter_add(by_source, key, BYTES_OF(arrival), error);
}

static bool read_run(Sorter *sorter, Run *run, Error *error) {
    SortKey first = sorter_peek(sorter)->key;
    run->known.len = 0;
    run->series = first.part[0];
    run->source = first.part[1];
    for (run->count = 0; sorted_is_in_run(sorter_peek(sorter), first); run->count++) {
        if (run->known.len < MOST_KNOWN)
            vec_push(&run->known, ((const Arrival *)sorter_peek(sorter)->bytes.at)->collective);
        if (!sorter_next(sorter, error))
            return false;
    }
    return true;
}

static Series series_of(const Run *run) {
    return (Series){run->known.at, (int64_t)run->known.len, run->count};
}

static bool find_references(Sorter *sorter, References *references, Error *error) {
    Run run = {0};
    bool ok = sorter_start(sorter, error);
    while (ok && sorter_peek(sorter)) {
        ok = read_run(sorter, &run, error);
        if (!references->len || references->at[references->len - 1].longest.series != run.series)
            vec_push(references, (Reference){0});
        Run *longest = &references->at[references->len - 1].longest, shorter = *longest;
        if (run.count > longest->count) {
            *longest = run;
            run = shorter;
        }
    }
    vec_free(&run.known);
    return ok;
}

static bool find_members(Sorter *sorter, References *references, Members *members, Error *error) {
    Run run = {0};
    bool ok = sorter_start(sorter, error);
    for (size_t number = 0; ok && references->len && sorter_peek(sorter);) {
        ok = read_run(sorter, &run, error);
        number += references->at[number].longest.series != run.series;
        Reference *reference = &references->at[number];
        Member member = {.reference = number};
        member.matches = run.source == reference->longest.source ||
                         series_find_lag(series_of(&reference->longest), series_of(&run), &member.lag);
        reference->members += member.matches;
        vec_push(members, member);
    }
    vec_free(&run.known);
    return ok;
}

bool arrivals_match(Sorter *by_source, Sorter *by_collective, Error *error) {
    References references = {0};
    Members members = {0};
    bool ok = find_references(by_source, &references, error) && find_members(by_source, &references, &members, error) &&
              sorter_start(by_source, error);
    for (size_t i = 0; ok && i < members.len; i++) {
        Member member = members.at[i];
        SortKey first = sorter_peek(by_source)->key;
        for (int64_t place = member.lag; ok && sorted_is_in_run(sorter_peek(by_source), first); place++) {
            Arrival arrival = *(const Arrival *)sorter_peek(by_source)->bytes.at;
            arrival.members = member.matches ? references.at[member.reference].members : 0;
            SortKey key = {{member.matches ? member.reference : references.len + i, sort_signed(place),
                            arrival_duration(&arrival)}};
            ok = sorter_add(by_collective, key, BYTES_OF(arrival), error) && sorter_next(by_source, error);
        }
    }
    VEC_EACH (reference, references)
        vec_free(&reference->longest.known);
    vec_free(&references);
    vec_free(&members);
    return ok;
}
