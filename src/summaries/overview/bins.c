/* The coarse timeline of the whole run. */
#include "summaries/overview/overview.h"

typedef struct {
    VisitStretch *visit;
    void *context;
    int64_t now;
    const SourceActivity *source;
} Walk;

static void step_on(void *context, Loss loss, uint64_t ns) {
    Walk *walk = context;
    TimeSpan span = {walk->now, (int64_t)((uint64_t)walk->now + ns)};
    walk->now = span.end;
    bool is_between_recordings = loss.cause == CAUSE_UNKNOWN && !walk->source->is_serialised;
    if (ns && !is_between_recordings && (walk->source->busy.has_gpu_work || loss.cause <= CAUSE_COMMUNICATION))
        walk->visit(walk->context, loss, span);
}

/* A source that collected counters has no causes: only its kernels are known. */
static void walk_kernels(const Drawing *self, uint32_t source, TimeSpan window, Walk *walk) {
    const size_t *bounds = &self->slices->bounds.at[2 * (size_t)source];
    for (size_t i = bounds[0]; i < bounds[1] && walk->now < window.end; i++) {
        NamedSlice slice = *paged_at(&self->slices->slices, i);
        if (slice.colour != CAUSE_NONE || slice.span.end <= walk->now)
            continue;
        if (slice.span.start > walk->now)
            step_on(walk, (Loss){.cause = CAUSE_UNKNOWN},
                    span_length((TimeSpan){walk->now, MIN(slice.span.start, window.end)}));
        step_on(walk, (Loss){.cause = CAUSE_NONE}, span_length((TimeSpan){walk->now, MIN(slice.span.end, window.end)}));
    }
}

void stretches_each(const Drawing *self, uint32_t source, TimeSpan window, VisitStretch *visit, void *context) {
    const SourceActivity *own = &self->analysis->sources[source];
    Walk walk = {visit, context, window.start, own};
    if (own->is_serialised)
        walk_kernels(self, source, window, &walk);
    else
        losses_each(self->analysis, source, window, step_on, &walk);
}

typedef struct {
    Bins *bins;
    int64_t start;        /* of the source */
    double offset, scale; /* where that is in bins, and the bins to a nanosecond */
    double weight;        /* of one source in its band */
} Filling;

static void fill_bins(void *context, Loss loss, TimeSpan span) {
    const Filling *self = context;
    double from = self->offset + (double)span_length((TimeSpan){self->start, span.start}) * self->scale,
           to = from + (double)span_length(span) * self->scale;
    for (size_t bin = (size_t)MIN(from, OVERVIEW_BINS); bin < OVERVIEW_BINS && (double)bin < to; bin++)
        (*self->bins)[bin][loss.cause] += (float)((MIN(to, (double)bin + 1) - MAX(from, (double)bin)) * self->weight);
}

void draw_bins(const Drawing *self) {
    Overview *overview = self->overview;
    double scale = OVERVIEW_BINS / (double)(overview->extent.end - overview->extent.start);
    VEC_EACH (band, overview->bands)
        band->bins = arena_new(&overview->arena, 1, sizeof *band->bins);
    FOR_EACH (source, self->analysis->plan->sources) {
        const SourceActivity *own = &self->analysis->sources[source->id];
        if (!own->is_timed)
            continue;
        const Band *band = &overview->bands.at[overview->band_of[source->id]];
        int64_t offset = span_on_axis(self, source->id, own->span).start - overview->extent.start;
        Filling filling = {band->bins, own->span.start, (double)offset * scale, scale, 1.0 / band->count};
        stretches_each(self, source->id, own->span, fill_bins, &filling);
    }
}
