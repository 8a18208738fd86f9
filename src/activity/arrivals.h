/* Every source's arrivals at collectives. matching.h finds which of them are one collective, and waits.h who waited for
 * whom. */
#pragma once

#include "io/paged.h"
#include "model/plan.h"

#define NO_ARRIVAL UINT32_MAX

typedef struct {
    int64_t start, end;
    uint64_t series; /* only arrivals of one series can match: they have the same job, name and recorded group */
    int64_t bytes;   /* or -1 */
    uint32_t source;
    uint32_t label;     /* of its operation */
    uint32_t step;      /* its index among all sources' steps, or NO_STEP */
    uint32_t rank_list; /* as in Collective */
    int32_t size;       /* likewise */
    uint8_t operation;
    bool is_on_host, has_group, has_peer;
    bool is_kept;    /* by the filters. The others still tell who came last. */
    bool is_counted; /* it is kept, and its time counts for its source; see analysis.h */

    /* Set by matching. */
    bool is_whole;  /* every member of its group recorded the collective */
    uint32_t group; /* the number of its members' list in `groups` */
    uint32_t late;  /* the collective's shortest arrival, or NO_ARRIVAL if it is unmatched */
    uint32_t next;  /* the collective's next longer arrival, or NO_ARRIVAL */
    uint64_t wait;  /* how much longer it is than the shortest */

    /* Set by waits.h. */
    uint64_t waited_before; /* the sum of its source's earlier waits */
    uint64_t spent_before;  /* the sum of the rest of its source's earlier collectives */
    int64_t covered;        /* the latest end of a counted wait of its source, up to this one */
    uint32_t previous;      /* its source's last arrival in the same group, or NO_ARRIVAL */
    uint32_t origin;        /* the arrival that waited for the root itself: this one, or one further up the chain */
    uint32_t place;         /* for an origin, the label of where the root was held up */
} Arrival;

/* All zeros is nothing; see arrivals_init(). */
typedef struct {
    const Plan *plan;
    PAGED(Arrival) list;       /* by source and start, once it is closed */
    size_t *first;             /* for each Source_ID and one more, where its arrivals begin */
    Names groups;              /* each is an array of Source_IDs, in order */
    bool groups_are_inferred;  /* some among more than two sources, from which collectives end together */
    bool clocks_are_unrelated; /* groups had to be inferred, and some sources' clocks could not be related */
} Arrivals;

void arrivals_init(Arrivals *arrivals, const Plan *plan, Pager *pager);
/* An arrival with what the collective tells, which is kept and counted. */
Arrival arrival_at(const Source *source, const Collective *collective);
/* Ends the adding, which may have been in any order. */
void arrivals_close(Arrivals *arrivals);
void arrivals_free(Arrivals *arrivals);

static inline uint64_t arrival_duration(const Arrival *arrival) {
    return (uint64_t)arrival->end - (uint64_t)arrival->start;
}

typedef struct {
    const uint32_t *at;
    size_t len;
} SourceIds;

/* The Source_IDs that are kept under this number. */
static inline SourceIds source_ids(const Names *lists, uint32_t number) {
    Str bytes = names_get(lists, number);
    return (SourceIds){(const uint32_t *)(const void *)bytes.at, bytes.len / sizeof(uint32_t)};
}

/* Kernels run one at a time while counters are collected, so such a source shows neither waiting nor idleness. */
bool source_is_serialised(const Source *source);
