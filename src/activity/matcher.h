/* What the files that match collectives share. */
#pragma once

#include "activity/matching.h"
#include "model/event.h"

/* The members of a collective end within this of each other, as a rule. */
#define TOGETHER_NS 10000

/* An arrival, as much as matching needs of it. */
typedef struct {
    uint64_t series;
    TimeSpan span;
    uint32_t source, arrival;
} Entry;
typedef PAGED(Entry) Entries;

/* The arrivals that may be one collective. */
typedef VEC(Entry) Cluster;

/* Puts a source's times on a clock that it shares with others: t + offset + drift * (t - origin). */
typedef struct {
    uint32_t own;    /* equal for sources that are known to read one clock */
    uint32_t shared; /* equal for sources whose clocks have been related */
    int64_t offset, origin;
    double drift;
    int64_t error; /* how far its collectives' ends typically lie from their partners' on other clocks */
} Clock;

static inline int64_t clock_shared_time(const Clock *clock, int64_t time) {
    int64_t drifted = (int64_t)(clock->drift * (double)time_difference(time, clock->origin));
    return (int64_t)((uint64_t)time + (uint64_t)clock->offset + (uint64_t)drifted);
}

typedef struct EndsMatcher EndsMatcher;

typedef struct {
    Arrivals *arrivals;
    Entries entries;      /* by series, source and start */
    Clock *clocks;        /* by Source_ID */
    EndsMatcher *by_ends; /* NULL until it is needed */

    /* The series in hand. */
    size_t begin, end; /* in `entries` */
    Arrival sample;    /* its first */
} Matcher;

/* Records that the cluster, which this reorders, is one collective of the group with these members. If the cluster is
 * not all of them, its source that came last may be missing. So this leaves it unmatched unless it has most of them. */
void matcher_commit(Matcher *matcher, Cluster *cluster, SourceIds members);

/* Each gives the share of the series' arrivals that it matches. */
double match_by_order(Matcher *matcher, bool commits);
double match_by_ends_prepare(Matcher *matcher);
void match_by_ends_commit(Matcher *matcher);
void match_by_ends_free(Matcher *matcher);

/* Relates the clocks, as far as the ends of GPU collectives allow. */
void clocks_link(const Arrivals *arrivals, Clock *clocks);

int compare_source_ids(const void *a, const void *b);
