/* The exact timeline: as much as there is room for, around the part of the run that matters most. */
#include "summaries/overview/overview.h"

#define MOST_MARKS 24000

void named_slices_keep(NamedSlices *self, const Analysis *analysis, uint32_t source) {
    static const Cause colours[ACTIVITY_COUNT] = {CAUSE_NONE, CAUSE_COMMUNICATION, CAUSE_COPY};
    const Attribution *attribution = &analysis->attribution;
    while (self->bounds.len <= 2 * (size_t)source)
        vec_push(&self->bounds, self->slices.len);
    for (size_t i = 0; i < attribution->works.len; i++) {
        const Work *work = paged_at(&attribution->works, i);
        NamedSlice kept = {work->span, work->label, colours[work_activity(work)]};
        paged_push(&self->slices, &kept);
    }
    vec_push(&self->bounds, self->slices.len);
    for (size_t i = 0; i < attribution->slices.len; i++) {
        const HostSlice *slice = paged_at(&attribution->slices, i);
        NamedSlice kept = {slice->span, slice->label, MARK_OF_RANGE};
        if (slice->is_range && slice->is_kept && (!slice->step_kind || slice->step_kind != attribution->steps.kind))
            paged_push(&self->slices, &kept);
    }
}

void named_slices_pool(NamedSlices *self, uint32_t source, Wire *wire, const uint32_t *labels) {
    while (self->bounds.len <= 2 * (size_t)source)
        vec_push(&self->bounds, self->slices.len);
    size_t works = wire_number(wire, self->bounds.at[self->bounds.len - 1]);
    if (wire->receives)
        vec_push(&self->bounds, self->slices.len + works);
    for (size_t i = 0, count = wire_number(wire, self->slices.len); i < count; i++) {
        NamedSlice slice = wire->receives ? (NamedSlice){0} : *paged_at(&self->slices, i);
        WIRE(wire, slice);
        if (wire->receives)
            paged_push(&self->slices, (&(NamedSlice){slice.span, labels[slice.label], slice.colour}));
    }
}

void named_slices_free(NamedSlices *self) {
    paged_free(&self->slices);
    vec_free(&self->bounds);
}

/* Counts the slices from `first` to `end` that start in the window. */
static size_t count_slices(const NamedSlices *self, size_t first, size_t end, TimeSpan window) {
    PAGED_SEARCH(first, end, &self->slices, span.start, time_difference(window.start, 1));
    size_t after = first;
    PAGED_SEARCH(after, end, &self->slices, span.start, window.end);
    return after - MIN(first, after);
}

static bool fits(const Drawing *self, AxisSpan span) {
    size_t count = 0;
    VEC_EACH (band, self->overview->bands) {
        if (!band->has_lanes)
            continue;
        const SourceActivity *own = &self->analysis->sources[band->first];
        const size_t *bounds = &self->slices->bounds.at[2 * (size_t)band->first];
        TimeSpan window = span_off_axis(self, band->first, span);
        size_t works = count_slices(self->slices, bounds[0], bounds[1], window);
        count += works + count_slices(self->slices, bounds[1], bounds[2], window);
        count += own->is_serialised
                     ? 2 * works
                     : segment_at(self->analysis, own, window.end) - segment_at(self->analysis, own, window.start);
    }
    return count <= MOST_MARKS;
}

static AxisSpan widened(AxisSpan core, int64_t by, AxisSpan limit) {
    return (AxisSpan){MAX(core.start - by, limit.start), MIN(core.end + by, limit.end)};
}

static AxisSpan widest_that_fits(const Drawing *self, AxisSpan core, AxisSpan limit) {
    int64_t low = 0, high = limit.end - limit.start;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (fits(self, widened(core, middle, limit)))
            low = middle;
        else
            high = middle - 1;
    }
    return widened(core, low, limit);
}

static void note_longest(void *context, Loss loss, TimeSpan span) {
    TimeSpan *longest = context;
    if (loss.cause < CAUSE_UNKNOWN && span_length(span) > span_length(*longest))
        *longest = span;
}

/* The longest stretch without compute that a source with lanes has there. It is empty if there is none. */
static AxisSpan longest_loss(const Drawing *self, AxisSpan within) {
    AxisSpan best = {within.start, within.start};
    VEC_EACH (band, self->overview->bands) {
        const Busy *busy = &self->analysis->sources[band->first].busy;
        TimeSpan longest = {0}, window = span_off_axis(self, band->first, within);
        if (busy->has_gpu_work)
            window = (TimeSpan){MAX(window.start, busy->gpu_span.start), MIN(window.end, busy->gpu_span.end)};
        if (band->has_lanes && window.start < window.end)
            stretches_each(self, band->first, window, note_longest, &longest);
        if (span_length(longest) > (uint64_t)(best.end - best.start))
            best = span_on_axis(self, band->first, longest);
    }
    return best;
}

/* The step that the note `slow-step` names first, or else the slowest. */
static const SourceStep *step_in_focus(const Analysis *analysis) {
    const SlowStep *noted = analysis->slow_steps.len ? analysis->slow_steps.at : NULL;
    const SourceStep *slowest = NULL;
    VEC_EACH (step, analysis->steps)
        if (step_is_kept(step) && (!noted || (step->source == noted->source && step->range.number == noted->number)) &&
            (!slowest || step_time(step) > step_time(slowest)))
            slowest = step;
    return slowest;
}

static void choose_window(const Drawing *self) {
    Overview *overview = self->overview;
    const SourceStep *step = step_in_focus(self->analysis);
    AxisSpan all = overview->extent;
    AxisSpan focus = step ? widened(span_on_axis(self, step->source, step_extent(step)), 0, all) : (AxisSpan){0};
    Buf name = {0};
    if (focus.start < focus.end) {
        buf_printf(&name, "%s step (%lld)", self->analysis->slow_steps.len ? "the slow" : "the slowest",
                   (long long)step->range.number);
    } else {
        focus = longest_loss(self, all);
        focus = widened(focus, (focus.end - focus.start + 1) / 2, all);
        buf_add_text(&name, focus.start < focus.end ? "the longest time without compute" : "");
    }
    if (fits(self, focus)) {
        overview->named = widest_that_fits(self, focus, all);
    } else {
        AxisSpan loss = longest_loss(self, focus);
        int64_t middle = loss.start + (loss.end - loss.start) / 2;
        overview->named = widest_that_fits(self, (AxisSpan){middle, middle}, focus);
    }
    overview->focus = focus;
    overview->focus_name = arena_copy(&overview->arena, buf_str(&name));
    buf_free(&name);
}

typedef struct {
    const Drawing *drawing;
    Band *band;
    IntMap numbers; /* from a loss or a label to the number of its name, plus 1 */
    Buf text;
} Marker;

/* `loss` tells the name, unless a `label` is given. */
static uint32_t name_of(Marker *self, uint32_t colour, Loss loss, uint32_t label) {
    const Analysis *analysis = self->drawing->analysis;
    uint64_t key = hash_mix(hash_mix((uint64_t)label << 32 | colour, loss.name), loss.late);
    if (intmap_get(&self->numbers, key))
        return (uint32_t)intmap_get(&self->numbers, key) - 1;
    self->text.len = 0;
    buf_add_char(&self->text, (char)colour);
    if (label != NO_LABEL)
        buf_add_str(&self->text, analysis->labels->list.at[label].text);
    else if (colour >= CAUSE_UNKNOWN)
        buf_add_text(&self->text, colour == CAUSE_NONE ? "computing" : "between kernels, collecting counters");
    else
        loss_describe(analysis, loss, &self->text);
    uint32_t number = names_add(&self->drawing->overview->names, buf_str(&self->text));
    intmap_put(&self->numbers, key, (uint64_t)number + 1);
    return number;
}

static void mark_stretch(void *context, Loss loss, TimeSpan span) {
    Marker *self = context;
    Lane *lane = &self->band->lanes[LANE_OF_CAUSES];
    Mark mark = {span_on_axis(self->drawing, self->band->first, span), name_of(self, loss.cause, loss, NO_LABEL)},
         *last = lane->len ? &lane->at[lane->len - 1] : NULL;
    if (last && last->name == mark.name && last->span.end == mark.span.start)
        last->span.end = mark.span.end;
    else
        vec_push(lane, mark);
}

static void add_mark(Marker *self, TimeSpan own, uint32_t colour, uint32_t name) {
    AxisSpan span = span_on_axis(self->drawing, self->band->first, own);
    bool is_compute = colour == CAUSE_NONE, is_range = colour == MARK_OF_RANGE;
    size_t first = is_compute ? FIRST_COMPUTE_LANE
                   : is_range ? FIRST_RANGE_LANE
                              : FIRST_OTHER_LANE,
           end = is_compute ? FIRST_OTHER_LANE
                 : is_range ? LANE_COUNT
                            : FIRST_RANGE_LANE;
    for (Lane *lane = &self->band->lanes[first]; lane < &self->band->lanes[end]; lane++) {
        if (!lane->len || lane->at[lane->len - 1].span.end <= span.start) {
            vec_push(lane, (Mark){span, name});
            return;
        }
    }
    self->drawing->overview->crowded++;
}

static void mark_slices(Marker *self, size_t first, size_t end, TimeSpan window) {
    for (size_t i = first; i < end; i++) {
        NamedSlice slice = *paged_at(&self->drawing->slices->slices, i);
        if (slice.span.start >= window.end)
            return;
        if (slice.span.end > window.start || slice.span.start == window.start)
            add_mark(self, slice.span, slice.colour, name_of(self, slice.colour, (Loss){0}, slice.label));
    }
}

/* The labels have one name for all steps, so these come from the steps themselves. */
static void mark_steps(Marker *self, TimeSpan window) {
    VEC_EACH (step, self->drawing->analysis->steps) {
        const StepRange *range = &step->range;
        if (step->source != self->band->first || !step_is_kept(step) || range->span.start >= window.end ||
            range->span.end <= window.start)
            continue;
        self->text.len = 0;
        buf_printf(&self->text, "%cstep %lld", MARK_OF_RANGE, (long long)range->number);
        if (!str_starts(range->name, STEP_PREFIX))
            buf_printf(&self->text, ": %.*s", STR_ARG(range->name));
        add_mark(self, range->span, MARK_OF_RANGE, names_add(&self->drawing->overview->names, buf_str(&self->text)));
    }
}

void draw_lanes(const Drawing *self) {
    Marker marker = {self, .band = NULL};
    choose_window(self);
    VEC_EACH (band, self->overview->bands) {
        const size_t *bounds = &self->slices->bounds.at[2 * (size_t)band->first];
        TimeSpan window = span_off_axis(self, band->first, self->overview->named);
        if (!band->has_lanes || window.start == window.end)
            continue;
        marker.band = band;
        stretches_each(self, band->first, window, mark_stretch, &marker);
        mark_slices(&marker, bounds[0], bounds[1], window);
        mark_steps(&marker, window);
        mark_slices(&marker, bounds[1], bounds[2], window);
    }
    intmap_free(&marker.numbers);
    buf_free(&marker.text);
}
