/* Infers the groups: arrivals of different sources that end together are one collective.
 *
 * Groups that run in lockstep also end together now and then. So a first pass counts which sets of sources do, and a
 * cluster that is made of such sets is taken apart, unless one of them took longer than it ever takes alone: then it
 * waited for the others. */
#include "activity/matcher.h"

/* Where fewer than this share of the arrivals have a partner that ends TOGETHER_NS from them, ends count as together
 * within one part in LOOSE_RATIO of the collective's length. So they always do for an arrival that is otherwise alone.
 */
#define TIGHT_SHARE 0.9
#define LOOSE_RATIO 50
/* A receive ends this soon after a small send. */
#define LONE_PAIR_NS 50000
/* Between clocks, ends may lie this many of the clocks' errors further apart. */
#define ERRORS 4
/* The most frequent sets that are remembered for each source, and the most members of all sets that are counted. */
#define USUAL_SETS 6
#define MOST_SET_MEMBERS ((size_t)1 << 19)
#define MOST_PUT_OFF 64
/* A set is rare beside one that is this many times as frequent. */
#define RARE_RATIO 8

/* A set of sources that ended together. */
typedef struct {
    size_t count;
    uint64_t least, most; /* of its shortest member's duration */
    TimeSpan seen;        /* its first end and its last */
} Set;

typedef struct {
    size_t count;               /* of its arrivals in the series */
    TimeSpan recorded;          /* their first end and their last */
    uint32_t usual[USUAL_SETS]; /* 1 + the number of each of its most frequent sets, in that order; or 0 */
    uint64_t stamp;             /* the number of the last cluster that it was in */
    size_t index;               /* its place there */
} Party;

struct EndsMatcher {
    Entries entries; /* of the series, on the shared clock, by their ends */
    Party *parties;  /* by Source_ID */
    uint64_t stamp;
    bool is_loose;
    Names members; /* of each set */
    VEC(Set) sets;
    size_t set_members;
    Cluster cluster, put_off, parts;
    VEC(uint32_t) ids;
};

static int64_t tolerance(const Matcher *matcher, const Entry *a, const Entry *b) {
    const Clock *x = &matcher->clocks[a->source], *y = &matcher->clocks[b->source];
    return TOGETHER_NS + (x->own == y->own ? 0 : ERRORS * MAX(x->error, y->error));
}

static uint64_t gap_between(const Entry *earlier, const Entry *later) {
    return (uint64_t)time_difference(later->span.end, earlier->span.end);
}

static bool is_alone(const Matcher *matcher, const Entry *entry, size_t next) {
    const Entries *entries = &matcher->by_ends->entries;
    const Entry *other = next < entries->len ? paged_at(entries, next) : NULL;
    return !other || gap_between(entry, other) > (uint64_t)tolerance(matcher, entry, other);
}

/* Whether the entry, which ends no sooner than the cluster's others, ends together with them. `next` follows it. */
static bool is_within_reach(const Matcher *matcher, const Entry *entry, size_t next, uint64_t shortest,
                            bool is_strict) {
    const EndsMatcher *self = matcher->by_ends;
    const Entry *last = &self->cluster.at[self->cluster.len - 1];
    uint64_t gap = gap_between(last, entry);
    if (gap <= (uint64_t)tolerance(matcher, last, entry) || is_strict)
        return gap <= (uint64_t)tolerance(matcher, last, entry);
    bool was_alone = self->cluster.len == 1, stays_alone = is_alone(matcher, entry, next);
    return ((self->is_loose || was_alone || stays_alone) && gap <= shortest / LOOSE_RATIO) ||
           (was_alone && stays_alone && gap <= LONE_PAIR_NS);
}

/* An entry whose source is in the cluster already, or that began only after the first one's end, is of another
 * collective. It is put off to the next cluster. */
static void offer(const Matcher *matcher, Entry entry) {
    EndsMatcher *self = matcher->by_ends;
    Party *party = &self->parties[entry.source];
    const Entry *first = self->cluster.len ? &self->cluster.at[0] : NULL;
    if (first && (party->stamp == self->stamp ||
                  time_difference(entry.span.start, first->span.end) > tolerance(matcher, first, &entry))) {
        vec_push(&self->put_off, entry);
        return;
    }
    party->stamp = self->stamp;
    party->index = self->cluster.len;
    vec_push(&self->cluster, entry);
}

/* Reads the next cluster, from the entries that were put off and those from `next` on. False after the last. */
static bool read_cluster(const Matcher *matcher, size_t *next, bool is_strict) {
    EndsMatcher *self = matcher->by_ends;
    size_t waiting = self->put_off.len, taken = 0;
    uint64_t shortest = UINT64_MAX;
    self->cluster.len = 0;
    self->stamp++;
    while (taken < waiting || *next < self->entries.len) {
        Entry entry = taken < waiting ? self->put_off.at[taken] : *paged_at(&self->entries, *next);
        shortest = MIN(shortest, span_length(entry.span));
        if (self->cluster.len && ((taken == waiting && self->put_off.len - waiting >= MOST_PUT_OFF) ||
                                  !is_within_reach(matcher, &entry, *next + (taken == waiting), shortest, is_strict)))
            break;
        offer(matcher, entry);
        *(taken < waiting ? &taken : next) += 1;
    }
    /* Those that were put off again come before those that were not reached. */
    self->parts.len = 0;
    for (size_t i = waiting; i < self->put_off.len; i++)
        vec_push(&self->parts, self->put_off.at[i]);
    for (size_t i = taken; i < waiting; i++)
        vec_push(&self->parts, self->put_off.at[i]);
    Cluster spare = self->put_off;
    self->put_off = self->parts;
    self->parts = spare;
    return self->cluster.len;
}

static Str ids_of(EndsMatcher *self, const Entry *entries, size_t count) {
    self->ids.len = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&self->ids, entries[i].source);
    vec_sort(&self->ids, compare_source_ids);
    return (Str){(const char *)self->ids.at, count * sizeof *self->ids.at};
}

static void count_set(EndsMatcher *self) {
    const Cluster *cluster = &self->cluster;
    Str ids = ids_of(self, cluster->at, cluster->len);
    uint32_t number =
        self->set_members < MOST_SET_MEMBERS ? names_add(&self->members, ids) : names_find(&self->members, ids);
    int64_t end = cluster->at[0].span.end;
    uint64_t shortest = UINT64_MAX;
    if (number == NOT_FOUND)
        return;
    if (number == self->sets.len) {
        vec_push(&self->sets, (Set){.least = UINT64_MAX, .seen.start = end});
        self->set_members += cluster->len;
    }
    VEC_EACH (entry, *cluster)
        shortest = MIN(shortest, span_length(entry->span));
    Set *set = &self->sets.at[number];
    *set = (Set){set->count + 1, MIN(set->least, shortest), MAX(set->most, shortest), {set->seen.start, end}};
}

static void rank_sets(EndsMatcher *self) {
    for (uint32_t number = 0; number < self->sets.len; number++) {
        FOR_EACH (id, source_ids(&self->members, number)) {
            uint32_t *usual = self->parties[id].usual, moving = number + 1;
            for (size_t i = 0; i < USUAL_SETS && moving; i++) {
                uint32_t held = usual[i];
                if (!held || self->sets.at[moving - 1].count > self->sets.at[held - 1].count) {
                    usual[i] = moving;
                    moving = held;
                }
            }
        }
    }
}

/* In a job that is several jobs, a cluster with one rank twice is of two of them, and nothing tells which is which. */
static bool repeats_a_rank(const Matcher *matcher, const Cluster *cluster) {
    const Sources *sources = &matcher->arrivals->plan->sources;
    IntSet ranks = {0};
    bool repeats = false;
    for (size_t i = 0; sources->at[cluster->at[0].source]->job_is_unclear && i < cluster->len; i++)
        repeats |= !intset_add(&ranks, sources->at[cluster->at[i].source]->who.rank);
    intmap_free(&ranks);
    return repeats;
}

static SortKey end_key(const void *item) {
    return (SortKey){{sort_signed(((const Entry *)item)->span.end)}};
}

static void load_series(Matcher *matcher) {
    EndsMatcher *self = matcher->by_ends;
    self->entries.len = self->sets.len = self->set_members = 0;
    names_free(&self->members);
    for (size_t i = matcher->begin, source = SIZE_MAX; i < matcher->end; i++) {
        Entry entry = *paged_at(&matcher->entries, i);
        Party *party = &self->parties[entry.source];
        int64_t end = clock_shared_time(&matcher->clocks[entry.source], entry.span.end);
        entry.span = (TimeSpan){time_difference(end, (int64_t)span_length(entry.span)), end};
        if (entry.source != source)
            *party = (Party){.recorded = {end, end}};
        source = entry.source;
        party->count++;
        party->recorded = (TimeSpan){MIN(party->recorded.start, end), MAX(party->recorded.end, end)};
        paged_push(&self->entries, &entry);
    }
    paged_sort(&self->entries, end_key);
}

double match_by_ends_prepare(Matcher *matcher) {
    if (!matcher->by_ends) {
        matcher->by_ends = mem_new(1, sizeof *matcher->by_ends);
        matcher->by_ends->entries.pages.pager = matcher->entries.pages.pager;
        matcher->by_ends->parties = mem_new(matcher->arrivals->plan->sources.len, sizeof(Party));
        clocks_link(matcher->arrivals, matcher->clocks);
    }
    EndsMatcher *self = matcher->by_ends;
    size_t tight = 0, matched = 0;
    load_series(matcher);
    for (size_t next = 0; read_cluster(matcher, &next, true);) {
        tight += self->cluster.len > 1 ? self->cluster.len : 0;
    }
    self->is_loose = (double)tight < TIGHT_SHARE * (double)self->entries.len;
    for (size_t next = 0; read_cluster(matcher, &next, false);) {
        if (self->cluster.len < 2 || repeats_a_rank(matcher, &self->cluster))
            continue;
        matched += self->cluster.len;
        count_set(self);
    }
    rank_sets(self);
    return (double)matched / (double)self->entries.len;
}

typedef enum { NOT_WITHIN, FITS, TOOK_LONGER } Fit;

/* Whether the set's members are all in the cluster, not yet taken, and as long there as they are alone. */
static Fit fit_of(const EndsMatcher *self, uint32_t number, uint64_t *spread) {
    const Set *set = &self->sets.at[number];
    uint64_t shortest = UINT64_MAX;
    size_t first = SIZE_MAX, last = 0;
    FOR_EACH (id, source_ids(&self->members, number)) {
        const Party *party = &self->parties[id];
        if (party->stamp != self->stamp)
            return NOT_WITHIN;
        shortest = MIN(shortest, span_length(self->cluster.at[party->index].span));
        first = MIN(first, party->index);
        last = MAX(last, party->index);
    }
    *spread = gap_between(&self->cluster.at[first], &self->cluster.at[last]);
    return shortest - MIN(shortest, TOGETHER_NS) > set->most + set->most / 4 ? TOOK_LONGER
           : shortest + TOGETHER_NS < set->least / 2                         ? NOT_WITHIN
                                                                             : FITS;
}

/* Of the source's usual sets, the one that fits the cluster and ends closest together; or NOT_FOUND. */
static uint32_t best_part(const EndsMatcher *self, const Party *party, size_t whole_count, bool *took_longer) {
    uint32_t best = NOT_FOUND;
    uint64_t least_spread = UINT64_MAX, spread = 0;
    for (const uint32_t *usual = party->usual; usual < party->usual + USUAL_SETS && *usual; usual++) {
        size_t count = self->sets.at[*usual - 1].count;
        if (source_ids(&self->members, *usual - 1).len >= self->cluster.len || count < 2 || 4 * count < whole_count)
            continue;
        Fit fit = fit_of(self, *usual - 1, &spread);
        *took_longer |= fit == TOOK_LONGER;
        if (fit == FITS && spread < least_spread) {
            best = *usual - 1;
            least_spread = spread;
        }
    }
    return best;
}

/* Copies the cluster's entries to `parts`, with each one's `series` set to the set that it is taken for, or to
 * NOT_FOUND for those that are left over. False if the cluster is to stay whole. */
static bool take_apart(EndsMatcher *self, size_t whole_count) {
    uint64_t shortest_part = UINT64_MAX, shortest_left = UINT64_MAX;
    self->parts.len = 0;
    FOR_EACH (entry, self->cluster) {
        Party *party = &self->parties[entry.source];
        bool took_longer = false;
        if (party->stamp != self->stamp)
            continue;
        uint32_t part = best_part(self, party, whole_count, &took_longer);
        if (part == NOT_FOUND && (took_longer || whole_count * RARE_RATIO > party->count))
            return false;
        uint64_t *shortest = part == NOT_FOUND ? &shortest_left : &shortest_part;
        SourceIds ids = part == NOT_FOUND ? (SourceIds){&entry.source, 1} : source_ids(&self->members, part);
        FOR_EACH (id, ids) {
            vec_push(&self->parts, self->cluster.at[self->parties[id].index]);
            self->parts.at[self->parts.len - 1].series = part;
            self->parties[id].stamp = 0;
            *shortest = MIN(*shortest, span_length(self->parts.at[self->parts.len - 1].span));
        }
    }
    /* Long arrivals that are left over may have been waiting for the parts. */
    return shortest_part != UINT64_MAX && (shortest_left == UINT64_MAX || shortest_left / 2 <= shortest_part);
}

/* Whether the sources that `larger` has besides those of `smaller` were not recording while that set was seen. */
static bool lacks_only_absent(const EndsMatcher *self, uint32_t smaller, uint32_t larger) {
    SourceIds own = source_ids(&self->members, smaller);
    TimeSpan seen = self->sets.at[smaller].seen;
    size_t found = 0;
    FOR_EACH (id, source_ids(&self->members, larger)) {
        TimeSpan recorded = self->parties[id].recorded;
        if (found < own.len && own.at[found] == id)
            found++;
        else if (recorded.start <= seen.end && seen.start <= recorded.end)
            return false;
    }
    return found == own.len;
}

/* At the edges of the recordings, a group lacks the members that were not recording. */
static void commit_part(Matcher *matcher, Cluster part) {
    EndsMatcher *self = matcher->by_ends;
    if (part.len < 2 || repeats_a_rank(matcher, &part))
        return;
    uint32_t own = names_find(&self->members, ids_of(self, part.at, part.len));
    SourceIds group = {self->ids.at, self->ids.len};
    const uint32_t *usual = self->parties[part.at[0].source].usual;
    for (size_t i = 0; own != NOT_FOUND && i < USUAL_SETS && usual[i]; i++)
        if (source_ids(&self->members, usual[i] - 1).len > group.len && lacks_only_absent(self, own, usual[i] - 1))
            group = source_ids(&self->members, usual[i] - 1);
    matcher_commit(matcher, &part, group);
}

static int compare_parts(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    return x->series != y->series ? ORDER(x->series, y->series) : ORDER(x->source, y->source);
}

void match_by_ends_commit(Matcher *matcher) {
    EndsMatcher *self = matcher->by_ends;
    Cluster *parts = &self->parts;
    for (size_t next = 0; read_cluster(matcher, &next, false);) {
        uint32_t whole = names_find(&self->members, ids_of(self, self->cluster.at, self->cluster.len));
        if (self->cluster.len < 3 || !take_apart(self, whole == NOT_FOUND ? 1 : self->sets.at[whole].count)) {
            commit_part(matcher, self->cluster);
            continue;
        }
        vec_sort(parts, compare_parts);
        for (size_t first = 0, end = 0; first < parts->len; first = end) {
            while (end < parts->len && parts->at[end].series == parts->at[first].series)
                end++;
            commit_part(matcher, (Cluster){&parts->at[first], end - first, 0});
        }
    }
}

void match_by_ends_free(Matcher *matcher) {
    EndsMatcher *self = matcher->by_ends;
    if (!self)
        return;
    paged_free(&self->entries);
    names_free(&self->members);
    vec_free(&self->sets);
    vec_free(&self->cluster);
    vec_free(&self->put_off);
    vec_free(&self->parts);
    vec_free(&self->ids);
    free(self->parties);
    free(self);
}
