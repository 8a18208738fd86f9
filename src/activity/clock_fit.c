#include "activity/clock_fit.h"

#include <math.h>

/* Clocks are expected to drift apart by up to USUAL_DRIFT, and never by over MOST_DRIFT. */
#define USUAL_DRIFT 1e-4
#define MOST_DRIFT 1e-3
/* A search pairs every mark of one side with this many of the other's first marks, and as many of its longest. */
#define PROBES 16
/* It follows up the offsets that get the most votes, from a few of the pairs that voted for each. */
#define BEST_OFFSETS 6
#define STARTS_PER_OFFSET 4
#define FEWEST_PAIRS 3

/* A pair in which one side waited says most, since groups that merely run in lockstep have like durations. Yet one long
 * wait must not outweigh many pairs. */
static double weight_of(const Mark *a, const Mark *b) {
    double shorter = (double)MIN(a->duration, b->duration), longer = (double)MAX(a->duration, b->duration);
    return sqrt(sqrt(longer - shorter + shorter / 8 + 1000));
}

/* Pairs that lie close in time say little of the drift, so it is held towards 0 until they span some time. */
double clock_fit_drift(const ClockFit *fit) {
    if (fit->pairs < 2)
        return 0;
    double telling_span = (double)fit->tolerance / 4 / USUAL_DRIFT;
    double drift =
        (fit->xy - fit->x * fit->y / fit->weight) / (MAX(fit->xx - fit->x * fit->x / fit->weight, 0) +
                                                     fit->weight / (double)fit->pairs * telling_span * telling_span);
    return MAX(MIN(drift, MOST_DRIFT), -MOST_DRIFT);
}

static double line_at(const ClockFit *fit, double x) {
    return fit->pairs ? fit->y / fit->weight + clock_fit_drift(fit) * (x - fit->x / fit->weight) : 0;
}

int64_t clock_fit_offset(const ClockFit *fit, int64_t time) {
    return time_difference(fit->offset, llround(-line_at(fit, (double)time_difference(time, fit->origin))));
}

uint64_t clock_fit_largest_offset(const ClockFit *fit) {
    double first = (double)fit->offset + line_at(fit, fit->first), last = (double)fit->offset + line_at(fit, fit->last);
    return (uint64_t)MAX(fabs(first), fabs(last));
}

int64_t clock_fit_error(const ClockFit *fit) {
    return fit->pairs > 1 ? MIN(llround(sqrt(fit->squared_errors / (double)(fit->pairs - 1))), fit->tolerance) : 0;
}

/* The heaviest pair does not count, since any one pair can be made to fit. */
double clock_fit_score(const ClockFit *fit, const Marks *fixed, const Marks *moved) {
    if (fit->pairs < FEWEST_PAIRS)
        return 0;
    double span = (double)(uint64_t)time_difference(fixed->at[fixed->len - 1].end, fixed->at[0].end) + 1;
    double by_chance = (double)moved->len * (double)fixed->len / span * (4 * (double)clock_fit_error(fit) + 1000);
    bool is_most = fit->pairs * 10 >= MIN(fixed->len, moved->len) * 9;
    double looseness = 2 * (double)clock_fit_error(fit) / (double)fit->tolerance;
    bool is_real = is_most || (double)fit->pairs >= FEWEST_PAIRS + 3 * by_chance;
    return is_real ? (fit->weight - fit->heaviest) / (1 + looseness * looseness) : 0;
}

/* The mark of the same series that ends nearest to `end`, within `reach`; or NULL. */
static const Mark *nearest(const Marks *marks, uint64_t series, int64_t end, int64_t reach) {
    const Mark *found = NULL;
    size_t low = 0;
    for (size_t high = marks->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (time_difference(marks->at[middle].end, end) < -reach)
            low = middle + 1;
        else
            high = middle;
    }
    for (int64_t distance = 0; low < marks->len && (distance = time_difference(marks->at[low].end, end)) <= reach;
         low++)
        if (marks->at[low].series == series && distance >= -reach) {
            found = &marks->at[low];
            reach = llabs(distance);
        }
    return found;
}

/* The further a mark lies from the pairs so far, the less surely the line tells where its partner is. */
static void try_mark(ClockFit *fit, const Marks *fixed, const Mark *mark) {
    double x = (double)time_difference(mark->end, fit->origin), expected = line_at(fit, x);
    double beyond = fit->pairs ? MAX(MAX(x - fit->last, fit->first - x), 0) : 0,
           doubt = MIN(USUAL_DRIFT, (double)fit->tolerance / (fit->last - fit->first + 1));
    int64_t moved_end = time_difference(mark->end, time_difference(0, fit->offset));
    const Mark *partner = nearest(fixed, mark->series, time_difference(moved_end, llround(-expected)),
                                  fit->tolerance + llround(beyond * doubt));
    if (!partner)
        return;
    double y = (double)time_difference(partner->end, moved_end), weight = weight_of(mark, partner);
    fit->squared_errors += fit->pairs ? MIN((y - expected) * (y - expected), pow((double)fit->tolerance, 2)) : 0;
    fit->first = fit->pairs ? MIN(fit->first, x) : x;
    fit->last = fit->pairs ? MAX(fit->last, x) : x;
    fit->pairs++;
    fit->weight += weight;
    fit->heaviest = MAX(fit->heaviest, weight);
    fit->x += weight * x;
    fit->y += weight * y;
    fit->xx += weight * x * x;
    fit->xy += weight * x * y;
}

void clock_fit_extend(ClockFit *fit, const Marks *fixed, const Marks *moved, size_t start) {
    for (size_t i = start; i < moved->len; i++)
        try_mark(fit, fixed, &moved->at[i]);
    while (start--)
        try_mark(fit, fixed, &moved->at[start]);
}

ClockFit clock_fit_in_place(const Marks *fixed, const Marks *moved, int64_t tolerance) {
    ClockFit fit = {tolerance, moved->len ? moved->at[0].end : 0, .offset = 0};
    clock_fit_extend(&fit, fixed, moved, 0);
    return fit;
}

/* A pair of marks votes for the offset that would make them coincide. */
typedef struct {
    int64_t offset;
    float weight, support; /* its own, and that of the votes from it up to a window's width further */
    uint32_t mark;         /* in `moved` */
} Vote;
typedef VEC(Vote) Votes;

static int compare_votes(const void *a, const void *b) {
    const Vote *x = a, *y = b;
    return x->offset != y->offset ? ORDER(x->offset, y->offset) : ORDER(x->mark, y->mark);
}

/* Says for each mark whether it is among the first or the longest. The caller frees the answer. */
static bool *choose_probes(const Marks *marks) {
    bool *is_probe = mem_new(marks->len, sizeof *is_probe);
    for (size_t chosen = 0; chosen < MIN(marks->len, (size_t)2 * PROBES); chosen++) {
        size_t best = SIZE_MAX;
        VEC_EACH (mark, *marks)
            if (!is_probe[mark_index] &&
                (best == SIZE_MAX || (chosen >= PROBES && mark->duration > marks->at[best].duration)))
                best = mark_index;
        is_probe[best] = true;
    }
    return is_probe;
}

static Votes collect_votes(const Marks *fixed, const Marks *moved, uint64_t width) {
    Votes votes = {0};
    bool *fixed_probes = choose_probes(fixed), *moved_probes = choose_probes(moved);
    VEC_EACH (own, *moved)
        VEC_EACH (other, *fixed)
            if ((moved_probes[own_index] || fixed_probes[other_index]) && own->series == other->series)
                vec_push(&votes, (Vote){time_difference(other->end, own->end), (float)weight_of(own, other), 0,
                                        (uint32_t)own_index});
    free(fixed_probes);
    free(moved_probes);
    vec_sort(&votes, compare_votes);
    double support = 0;
    for (size_t first = 0, end = 0; first < votes.len; first++) {
        for (; end < votes.len && (uint64_t)time_difference(votes.at[end].offset, votes.at[first].offset) <= width;
             end++)
            support += votes.at[end].weight;
        votes.at[first].support = (float)support;
        support -= votes.at[first].weight;
    }
    return votes;
}

/* Finds the window with the most support, and takes it and those that overlap it out of the running. */
static bool take_best_window(Votes *votes, uint64_t width, size_t *first, size_t *end) {
    *first = 0;
    VEC_EACH (vote, *votes)
        *first = vote->support > votes->at[*first].support ? vote_index : *first;
    if (!votes->len || votes->at[*first].support <= 0)
        return false;
    int64_t offset = votes->at[*first].offset;
    for (size_t i = *first; i-- > 0 && (uint64_t)time_difference(offset, votes->at[i].offset) <= width;)
        votes->at[i].support = 0;
    for (*end = *first; *end < votes->len && (uint64_t)time_difference(votes->at[*end].offset, offset) <= width; ++*end)
        votes->at[*end].support = 0;
    return true;
}

ClockFit clock_fit_search(const Marks *fixed, const Marks *moved, int64_t tolerance) {
    ClockFit best = {tolerance, .pairs = 0};
    double best_score = 0,
           span = moved->len ? (double)time_difference(moved->at[moved->len - 1].end, moved->at[0].end) : 0;
    uint64_t width = (uint64_t)((double)tolerance + MIN(fabs(span) * USUAL_DRIFT / 2, 10 * (double)tolerance));
    Votes votes = collect_votes(fixed, moved, width);
    for (size_t tried = 0, first = 0, end = 0; tried < BEST_OFFSETS && take_best_window(&votes, width, &first, &end);
         tried++) {
        size_t heaviest = first;
        for (size_t i = first; i < end; i++)
            heaviest = votes.at[i].weight > votes.at[heaviest].weight ? i : heaviest;
        for (size_t start = 0; start < MIN(STARTS_PER_OFFSET, end - first); start++) {
            const Vote *vote = &votes.at[start ? first + (end - first) * start / STARTS_PER_OFFSET : heaviest];
            ClockFit fit = {tolerance, moved->at[vote->mark].end, vote->offset, .pairs = 0};
            clock_fit_extend(&fit, fixed, moved, vote->mark);
            if (clock_fit_score(&fit, fixed, moved) > best_score) {
                best = fit;
                best_score = clock_fit_score(&fit, fixed, moved);
            }
        }
    }
    vec_free(&votes);
    return best;
}
