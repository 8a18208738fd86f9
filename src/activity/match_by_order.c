/* Matches the nth collective of each source with the nth of the others, allowing for recordings that began at different
 * collectives. What the order pairs is still taken apart if it cannot be one collective. */
#include "activity/collectives.h"
#include "activity/matcher.h"
#include "activity/series.h"

/* A lag is found from this many of a source's first collectives. */
#define MOST_KNOWN 2048
/* Two clocks are followed as they drift apart by up to one part in this many. */
#define LEAST_DRIFT_RATIO 1000

/* One source's arrivals of the series. */
typedef struct {
    size_t begin, count; /* in the matcher's entries */
    uint32_t source;
    int64_t lag;     /* its first arrival is at the reference's collective of this number */
    bool is_shifted; /* it is on another clock than the reference */
    int64_t offset;  /* then this puts its times on the reference's clock */
    int64_t offset_time;
} Member;

typedef VEC(Member) Members;
typedef VEC(TimeSpan) Spans;
typedef VEC(uint32_t) Ids;

static Series read_series(const Matcher *matcher, const Member *member, Spans *spans) {
    spans->len = 0;
    for (size_t i = 0; i < MIN(member->count, MOST_KNOWN); i++)
        vec_push(spans, paged_at(&matcher->entries, member->begin + i)->span);
    return (Series){spans->at, (int64_t)spans->len, (int64_t)member->count};
}

static bool line_up(const Matcher *matcher, const Member *reference, Series fixed, Member *member, Spans *scratch) {
    Series moved = read_series(matcher, member, scratch);
    bool overlaps_as_it_is = fixed.count == moved.count && series_overlap(fixed, moved, 0, 0) == 1;
    bool ends_together = overlaps_as_it_is && llabs(series_offset(fixed, moved, 0) / 2) <= TOGETHER_NS;
    if (!moved.known || (!ends_together && !series_find_lag(fixed, moved, &member->lag)))
        return false;
    if (overlaps_as_it_is && series_overlap(fixed, moved, member->lag, 0) < 1)
        member->lag = 0;
    int64_t offset = series_offset(fixed, moved, member->lag);
    member->is_shifted = matcher->clocks[member->source].own != matcher->clocks[reference->source].own;
    if (member->is_shifted &&
        series_overlap(fixed, moved, member->lag, offset) >= series_overlap(fixed, moved, member->lag, 0))
        member->offset = offset;
    /* The offset is that of a few collectives later, so the clocks may have drifted as far at the first. */
    int64_t settling = time_difference(moved.at[MIN(moved.known, FIRST_MATCHES) - 1].end, moved.at[0].end);
    member->offset_time = time_difference(moved.at[0].end, settling);
    return true;
}

/* The reference, which is the source with the most arrivals, comes first. Leaves out those that cannot be lined up. */
static Members find_members(const Matcher *matcher) {
    Members members = {0};
    Spans fixed = {0}, moved = {0};
    for (size_t end = matcher->begin; end < matcher->end;) {
        Member member = {.begin = end, .source = paged_at(&matcher->entries, end)->source};
        end++;
        PAGED_SEARCH(end, matcher->end, &matcher->entries, source, member.source);
        member.count = end - member.begin;
        vec_push(&members, member);
        if (member.count > members.at[0].count) {
            members.at[members.len - 1] = members.at[0];
            members.at[0] = member;
        }
    }
    size_t kept = MIN(members.len, 1);
    Series reference = kept ? read_series(matcher, &members.at[0], &fixed) : (Series){0};
    for (size_t i = 1; i < members.len; i++)
        if (line_up(matcher, &members.at[0], reference, &members.at[i], &moved))
            members.at[kept++] = members.at[i];
    members.len = kept;
    vec_free(&fixed);
    vec_free(&moved);
    return members;
}

/* Moves the offset towards what this pair of ends says, but no faster than clocks drift. */
static void follow_drift(Member *member, int64_t reference_end, int64_t own_end) {
    int64_t most = MAX(time_difference(own_end, member->offset_time), 0) / LEAST_DRIFT_RATIO,
            error = time_difference(time_difference(reference_end, own_end), member->offset);
    member->offset = time_difference(member->offset, -MAX(MIN(error, most), -most));
    member->offset_time = own_end;
}

/* Collects the arrivals at this place in the order, on the reference's clock, and forgets members that have no more. */
static void gather(const Matcher *matcher, Members *members, int64_t place, Cluster *cluster) {
    size_t kept = 0;
    uint32_t reference = members->at[0].source;
    cluster->len = 0;
    VEC_EACH (member, *members) {
        int64_t index = place - member->lag;
        if (index >= 0 && (size_t)index < member->count) {
            Entry entry = *paged_at(&matcher->entries, member->begin + (size_t)index);
            if (member->is_shifted && cluster->len && cluster->at[0].source == reference)
                follow_drift(member, cluster->at[0].span.end, entry.span.end);
            int64_t back = time_difference(0, member->offset);
            entry.span = (TimeSpan){time_difference(entry.span.start, back), time_difference(entry.span.end, back)};
            vec_push(cluster, entry);
        }
        if (index + 1 < (int64_t)member->count)
            members->at[kept++] = *member;
    }
    members->len = kept;
}

static int compare_ends(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    return x->span.end != y->span.end ? ORDER(x->span.end, y->span.end) : ORDER(x->source, y->source);
}

/* A receive cannot end before its send has begun. */
static bool send_can_be_received(const Matcher *matcher, const Entry *first, const Entry *second) {
    return matcher->clocks[first->source].own != matcher->clocks[second->source].own ||
           paged_at(&matcher->arrivals->list, first->arrival)->operation == OPERATION_SEND ||
           time_difference(second->span.start, first->span.end) <= CLOCK_SLACK_NS;
}

/* How many of the entries, which are in order of their ends, can be one collective with the first. No member leaves a
 * collective before the last has arrived. */
static size_t count_together(const Matcher *matcher, const Entry *entries, size_t count) {
    const Arrival *sample = &matcher->sample;
    if (sample->has_peer)
        return count == 2 && send_can_be_received(matcher, entries, entries + 1) ? 2 : 1;
    if (!operation_holds_all(sample->operation))
        return count;
    size_t together = 1;
    for (; together < count; together++) {
        TimeSpan own = entries[together].span, before = entries[together - 1].span;
        /* Kernels of unknown groups may overlap by chance, but then they do not end near each other. */
        bool ends_apart = !sample->has_group && !sample->is_on_host &&
                          (uint64_t)time_difference(own.end, before.end) / 2 >
                              MAX(MIN(span_length(own), span_length(before)), CLOCK_SLACK_NS) / 2;
        if (ends_apart || time_difference(own.start, entries[0].span.end) > CLOCK_SLACK_NS)
            break;
    }
    return together;
}

static SourceIds sorted_ids(Ids *ids) {
    vec_sort(ids, compare_source_ids);
    return (SourceIds){ids->at, ids->len};
}

double match_by_order(Matcher *matcher, bool commits) {
    Members members = find_members(matcher);
    Ids all = {0}, some = {0};
    Cluster cluster = {0};
    int64_t place = 0;
    size_t matched = 0;
    VEC_EACH (member, members) {
        vec_push(&all, member->source);
        place = MIN(place, member->lag);
    }
    SourceIds everyone = sorted_ids(&all);
    for (; members.len > 1; place++) {
        gather(matcher, &members, place, &cluster);
        vec_sort(&cluster, compare_ends);
        for (size_t first = 0, count = 0; 2 * cluster.len > all.len && first < cluster.len; first += count) {
            count = count_together(matcher, &cluster.at[first], cluster.len - first);
            /* Without recorded groups, a part is a group of its own. */
            bool is_of_everyone = matcher->sample.has_group || count == cluster.len;
            matched += count > 1 && (!is_of_everyone || 2 * count > all.len) ? count : 0;
            some.len = 0;
            for (size_t i = 0; commits && !is_of_everyone && i < count; i++)
                vec_push(&some, cluster.at[first + i].source);
            if (commits)
                matcher_commit(matcher, &(Cluster){&cluster.at[first], count, 0},
                               is_of_everyone ? everyone : sorted_ids(&some));
        }
    }
    vec_free(&members);
    vec_free(&all);
    vec_free(&some);
    vec_free(&cluster);
    return (double)matched / (double)(matcher->end - matcher->begin);
}
