/* A process on a schedule writes many traces. Processes in different containers also share a pid and even a rank, so
 * each trace is checked against those that are already thought to be the same process's. */
#include "plan/steps.h"

static bool ranges_meet(Range a, Range b) {
    return a.first <= b.last && b.first <= a.last;
}

/* Graph capture has a profiler of its own, whose steps count from 0 too. */
static const IntSet *steps_of(const Part *part) {
    static const IntSet none;
    return part->plan.is_capture ? &none : &part->totals.rare->steps;
}

/* Until a trace is read in full, it is known by its steps alone. */
static TraceExtent extent_of(const Part *part) {
    const Tally *tally = PART_TALLY(part);
    bool has_ids = part->input->totals.fully_read && tally->highest_call;
    return (TraceExtent){
        {tally->lowest_call, tally->highest_call}, {tally->first, tally->last}, has_ids, !steps_of(part)->count};
}

/* A process never reuses a correlation id. Only steps that go on counting, at another time, outweigh that. */
static bool repeats_ids(const TraceExtent *a, const TraceExtent *b) {
    return a->has_ids && b->has_ids && ranges_meet(a->ids, b->ids) &&
           (a->lacks_steps || b->lacks_steps || ranges_meet(a->times, b->times));
}

bool trace_series_admits(const TraceSeries *series, const Part *part) {
    Str host = part->plan.who.host;
    if ((host.len && series->host.len && !str_eq(host, series->host)) || intsets_meet(steps_of(part), &series->steps))
        return false;
    /* Ids mostly count up from one trace to the next, and then no earlier trace needs a look. */
    TraceExtent extent = extent_of(part);
    for (size_t i = repeats_ids(&extent, &series->hull) ? series->traces.len : 0; i-- > 0;)
        if (repeats_ids(&extent, &series->traces.at[i]))
            return false;
    return true;
}

static Range hull_of(Range a, Range b) {
    return (Range){MIN(a.first, b.first), MAX(a.last, b.last)};
}

void trace_series_add(TraceSeries *series, const Part *part) {
    TraceExtent extent = extent_of(part), *hull = &series->hull;
    series->host = series->host.len ? series->host : part->plan.who.host;
    intset_add_all(&series->steps, steps_of(part));
    if (!extent.has_ids)
        return;
    *hull = !hull->has_ids ? extent
                           : (TraceExtent){hull_of(hull->ids, extent.ids), hull_of(hull->times, extent.times), true,
                                           hull->lacks_steps || extent.lacks_steps};
    vec_push(&series->traces, extent);
}

void trace_series_free(TraceSeries *series) {
    intmap_free(&series->steps);
    vec_free(&series->traces);
}
