/* Puts all sources on one axis, and has the other files of this folder draw on it. */
#include "summaries/overview/overview.h"

#include "pipeline/align.h"

/* Times on the axis stay below this, so that their sums cannot overflow. It is 73 years. */
#define AXIS_END (INT64_MAX / 4)

static int64_t clamp(Wide value, int64_t least, int64_t most) {
    return (int64_t)MAX(MIN(value, most), least);
}

AxisSpan span_on_axis(const Drawing *self, uint32_t source, TimeSpan span) {
    Wide origin = self->origins[source];
    return (AxisSpan){clamp(span.start - origin, 0, AXIS_END), clamp(span.end - origin, 0, AXIS_END)};
}

TimeSpan span_off_axis(const Drawing *self, uint32_t source, AxisSpan span) {
    Wide origin = self->origins[source];
    TimeSpan own = self->analysis->sources[source].span;
    return (TimeSpan){clamp(origin + span.start, own.start, own.end), clamp(origin + span.end, own.start, own.end)};
}

/* Time since boot on two hosts may overlap by chance, and records that never overlap share no useful axis. */
static bool share_a_clock(const Analysis *analysis) {
    const Source *first = NULL;
    TimeSpan common = ALL_TIME;
    bool same = true;
    FOR_EACH (source, analysis->plan->sources) {
        const SourceActivity *own = &analysis->sources[source->id];
        if (!own->is_timed)
            continue;
        first = first ? first : source;
        same &= source->aligned || time_is_wall_clock(own->span.end) || str_eq(source->who.host, first->who.host);
        common = (TimeSpan){MAX(common.start, own->span.start), MIN(common.end, own->span.end)};
    }
    return same && common.start <= common.end;
}

/* The origins are those of --time, so that what the axis shows can be cut out. */
static void lay_axis(const Drawing *self) {
    const Sources *sources = &self->analysis->plan->sources;
    Overview *overview = self->overview;
    int64_t earliest = INT64_MAX;
    FOR_EACH (source, *sources) {
        int64_t first = source_first_time(source);
        self->origins[source->id] = first == NO_TIME ? self->analysis->sources[source->id].span.start : first;
        earliest = first == NO_TIME ? earliest : MIN(earliest, first);
    }
    overview->one_clock = share_a_clock(self->analysis);
    overview->extent = (AxisSpan){AXIS_END, 0};
    FOR_EACH (source, *sources) {
        const SourceActivity *own = &self->analysis->sources[source->id];
        if (overview->one_clock)
            self->origins[source->id] = earliest;
        AxisSpan span = span_on_axis(self, source->id, own->span);
        if (own->is_timed)
            overview->extent = (AxisSpan){MIN(overview->extent.start, span.start), MAX(overview->extent.end, span.end)};
    }
}

void overview_make(Overview *overview, const Analysis *analysis, NamedSlices *slices) {
    size_t count = analysis->plan->sources.len;
    Drawing self = {overview, analysis, slices, mem_new(count, sizeof *self.origins)};
    draw_bands(&self);
    lay_axis(&self);
    if (slices && overview->extent.start < overview->extent.end) {
        while (slices->bounds.len <= 2 * count)
            vec_push(&slices->bounds, slices->slices.len);
        draw_steps(&self);
        draw_bins(&self);
        draw_lanes(&self);
    }
    free(self.origins);
}
