/* Where a root was held up. Since it and the source that waited last met, each spent its time in some places: a GPU's
 * busy time goes to where that work was launched, and its idle time to where the launching thread was. The answer is
 * the place that took the root the most time more. */
#include "activity/losses.h"
#include "activity/waits.h"

/* If the root's extra time explains less than one part in this many of the wait, it was already behind. */
#define LEAST_EXPLAINED 4

typedef struct {
    Analysis *analysis;
    double *excess;        /* by label */
    VEC(uint32_t) touched; /* the labels whose excess may not be 0 */
    uint32_t unrecorded;   /* the label of UNRECORDED_PLACE */
    uint32_t unmatched;    /* and that for a collective in which any waiting is not known */
} Finder;

/* Adds, with this sign, the time before the arrival since its group last met. The time from the start of that meeting
 * counts, because compute may have gone on beside it. A send need not have met its receive, hence `at_least`. Returns
 * the sum. */
static double add_time_before(Finder *self, const Arrival *arrival, uint64_t at_least, double sign) {
    const Analysis *analysis = self->analysis;
    const SourceActivity *source = &analysis->sources[arrival->source];
    int64_t from =
        arrival->previous == NO_ARRIVAL ? INT64_MIN : paged_at(&analysis->arrivals.list, arrival->previous)->start;
    from = MIN(from, time_difference(arrival->start, (int64_t)at_least));
    double sum = 0;
    for (size_t i = segment_at(analysis, source, from); i + 1 < source->end_segment; i++) {
        Segment segment = *paged_at(&analysis->segments, i);
        int64_t end = paged_at(&analysis->segments, i + 1)->start;
        TimeSpan span = {MAX(segment.start, from), MIN(end, arrival->start)};
        if (segment.start >= arrival->start)
            break;
        if (segment.cause == CAUSE_COMMUNICATION || span.end <= span.start)
            continue;
        if (self->excess[segment.place] == 0)
            vec_push(&self->touched, segment.place);
        self->excess[segment.place] += sign * (double)span_length(span);
        sum += sign * (double)span_length(span);
    }
    return sum;
}

/* The place of the waiter's last wait in this group, if that had the same root and is known; or NO_LABEL. */
static uint32_t earlier_place(const Arrivals *arrivals, const Arrival *waiter, uint32_t root) {
    uint32_t origin = waiter->previous == NO_ARRIVAL ? NO_ARRIVAL : paged_at(&arrivals->list, waiter->previous)->origin;
    bool is_same = origin != NO_ARRIVAL && wait_root_source(arrivals, origin) == root;
    return is_same ? paged_at(&arrivals->list, origin)->place : NO_LABEL;
}

static uint32_t find_place(Finder *self, const Arrival *waiter) {
    const Arrivals *arrivals = &self->analysis->arrivals;
    uint32_t held = wait_held_in(arrivals, waiter, waiter->late);
    if (held != NO_ARRIVAL) {
        const Arrival *collective = paged_at(&arrivals->list, held);
        return collective->late == NO_ARRIVAL ? self->unmatched : collective->label;
    }
    Arrival root = *paged_at(&arrivals->list, waiter->late);
    double explained = add_time_before(self, &root, waiter->wait, 1) + add_time_before(self, waiter, 0, -1), most = 0;
    uint32_t place = NO_LABEL;
    FOR_EACH (label, self->touched) {
        place = self->excess[label] > most ? label : place;
        most = MAX(most, self->excess[label]);
        self->excess[label] = 0;
    }
    self->touched.len = 0;
    double enough = (double)waiter->wait / LEAST_EXPLAINED;
    uint32_t earlier = explained < enough ? earlier_place(arrivals, waiter, root.source) : NO_LABEL;
    if (earlier != NO_LABEL)
        return earlier;
    if (root.previous == NO_ARRIVAL && MAX(explained, most) < enough)
        return self->unrecorded;
    return place != NO_LABEL ? place : root.label;
}

/* Gives each root the place that accounts for most of the waiting for it. */
static void name_main_places(Analysis *self) {
    const Arrivals *arrivals = &self->arrivals;
    uint64_t *most = mem_new(self->plan->sources.len, sizeof *most);
    IntMap totals = {0};
    for (size_t i = 0; i < arrivals->list.len; i++) {
        uint32_t origin = paged_at(&arrivals->list, i)->origin;
        if (origin == NO_ARRIVAL)
            continue;
        uint32_t root = wait_root_source(arrivals, i), place = paged_at(&arrivals->list, origin)->place;
        uint64_t key = (uint64_t)root << 32 | place,
                 total = intmap_get(&totals, key) + span_length(wait_counted(arrivals, i, self->window));
        if (total)
            intmap_put(&totals, key, total);
        if (total > most[root] && place < self->labels->list.len)
            self->waiting[root].place = self->labels->list.at[place].text;
        most[root] = MAX(most[root], total);
    }
    intmap_free(&totals);
    free(most);
}

void places_find(Analysis *self) {
    Finder finder = {self, .unrecorded = labels_add(self->labels, STR(UNRECORDED_PLACE))};
    finder.unmatched = labels_add(self->labels, STR("(in an unmatched collective)"));
    finder.excess = mem_new(self->labels->list.len, sizeof *finder.excess);
    for (uint32_t i = 0; i < self->arrivals.list.len; i++) {
        uint32_t origin = paged_at(&self->arrivals.list, i)->origin;
        if (origin == NO_ARRIVAL || paged_at(&self->arrivals.list, origin)->place != NO_LABEL)
            continue;
        Arrival waiter = *paged_at(&self->arrivals.list, origin);
        uint32_t place = find_place(&finder, &waiter);
        paged_edit(&self->arrivals.list, origin)->place = place;
    }
    name_main_places(self);
    vec_free(&finder.touched);
    free(finder.excess);
}
