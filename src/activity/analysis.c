#include "activity/analysis.h"

#include "activity/collectives.h"
#include "activity/matching.h"
#include "activity/ranges.h"
#include "activity/waits.h"
#include "options/settings.h"

void analysis_init(Analysis *self, const Plan *plan, Labels *labels, unsigned needs) {
    Pager *pager = &self->pager;
    *self = (Analysis){plan,
                       labels,
                       needs,
                       ALL_TIME,
                       .pager.budget = plan->settings->memory,
                       .collectives.pages.pager = pager,
                       .descriptions.pages.pager = pager,
                       .segments.pages.pager = pager,
                       .sources = mem_new(plan->sources.len, sizeof *self->sources),
                       .waiting = mem_new(plan->sources.len, sizeof *self->waiting)};
    attribution_init(&self->attribution, labels, pager);
    arrivals_init(&self->arrivals, plan, pager);
}

/* Cuts the span to the window. False if it lies outside. */
static bool clip(TimeSpan *span, TimeSpan window) {
    *span = (TimeSpan){MAX(span->start, window.start), MIN(span->end, window.end)};
    return span->start <= span->end;
}

static void widen_span(SourceActivity *own, const Record *record, TimeSpan window) {
    TimeSpan span = record->span;
    if (record->dropped || !record->is_placed || !clip(&span, window) || record_is_metric(record))
        return;
    if (!own->is_timed)
        own->span = (TimeSpan){span.start, INT64_MIN};
    own->is_timed = true;
    own->span.start = MIN(own->span.start, span.start);
    if (span.end > own->span.end && !record_is_profilers_mark(record))
        own->span.end = span.end;
}

static uint32_t add_sighting(Analysis *self, Sightings *to, const Record *record, uint32_t thread, uint32_t label) {
    Sighting sighting = {collective_of(record, &self->rank_lists), thread, label, record->dropped};
    paged_push(to, &sighting);
    return (uint32_t)(to->len - 1);
}

void analysis_take(Analysis *self, const Record *record) {
    bool follows_time = self->needs & NEEDS_WAITS, is_work = record_is_gpu_time(record);
    SourceActivity *own = &self->sources[record->part->plan.source->id];
    if (follows_time) {
        widen_span(own, record, self->window);
        if (record_spans_recording(record))
            vec_push(&self->recordings, record->span);
        own->is_serialised = own->is_serialised || (is_work && record_has_counter_args(record));
    }
    if (!is_work && !record_is_host_slice(record))
        return;
    uint32_t number = labels_add_record(self->labels, record);
    Label *label = &self->labels->list.at[number];
    label->is_gpu_work |= is_work;
    /* Dropped collectives are matched too: a filter may drop just the late source's, which are the short ones. */
    bool is_collective = follows_time && label_is_of_collective(label, record);
    if (is_work) {
        attribution_take_work(&self->attribution, record, number,
                              is_collective ? add_sighting(self, &self->collectives, record, NO_THREAD, number)
                                            : NO_COLLECTIVE);
        return;
    }
    uint32_t thread = attribution_take_slice(&self->attribution, record, number);
    if (is_collective || (follows_time && label->describes_collective))
        add_sighting(self, is_collective ? &self->collectives : &self->descriptions, record, thread, number);
}

/* Returns whether the source has a collective on the GPU. */
static bool add_host_collectives(Analysis *self) {
    bool has_gpu_collective = false;
    for (uint32_t i = 0; i < self->collectives.len; i++) {
        Sighting seen = *paged_at(&self->collectives, i);
        TimeSpan span = {seen.collective.start, seen.collective.end};
        has_gpu_collective |= !seen.collective.is_on_host;
        Work work = {span,
                     .launch = {span.start, span.start},
                     .thread = seen.thread,
                     .label = seen.label,
                     .range = NO_LABEL,
                     .collective = i,
                     .dropped = seen.dropped,
                     .is_placed = true,
                     .is_linked = true};
        if (seen.collective.is_on_host)
            paged_push(&self->attribution.works, &work);
    }
    return has_gpu_collective;
}

static SortKey work_key(const void *item) {
    const Work *work = item;
    return (SortKey){{sort_signed(work->span.start), sort_signed(work->span.end)}};
}

static void note_ahead(Analysis *self, Work work, uint64_t ns) {
    attribution_note_ahead(&self->attribution, &work, ns);
    while (self->ahead_by_label.len <= work.label)
        vec_push(&self->ahead_by_label, 0);
    self->ahead_by_label.at[work.label] += work.dropped ? 0 : ns;
}

/* A kernel that starts inside the one before it on its stream, and ends after it, was only waiting until that end. */
static void trim_launched_ahead(Analysis *self, Waiting *own) {
    IntMap ends = {0}; /* of each stream's last kernel */
    for (size_t i = 0; i < self->attribution.works.len; i++) {
        const Work *work = paged_at(&self->attribution.works, i);
        if (work->kind != RECORD_KERNEL || !work->is_placed)
            continue;
        uint64_t start = sort_signed(work->span.start), end = sort_signed(work->span.end),
                 before = work->stream ? intmap_get(&ends, work->stream) : 0;
        own->kernel_ns += end - start;
        if (work->stream && end)
            intmap_put(&ends, work->stream, end);
        if (start < before && before < end) {
            own->ahead_ns += before - start;
            note_ahead(self, *work, before - start);
            paged_edit(&self->attribution.works, i)->span.start = (int64_t)sort_signed((int64_t)before);
        }
    }
    intmap_free(&ends);
}

static void add_steps(Analysis *self, const Source *source) {
    FOR_EACH (range, self->attribution.steps.list) {
        range.name = arena_copy(&self->arena, range.name);
        range.span.end = clip(&range.span, self->window) ? range.span.end : range.span.start;
        vec_push(&self->steps, (SourceStep){source->id, range, .launches = 0});
    }
}

/* Work goes by its own time only in a source that recorded no launches. */
static SourceStep *step_of(const Analysis *self, const Work *work) {
    const Attribution *attribution = &self->attribution;
    bool is_known = work->is_linked || (!attribution->facts.has_launches && !attribution->facts.has_range_ids);
    uint32_t index = is_known ? steps_find(&attribution->steps, work->launch.start) : NO_STEP;
    return index == NO_STEP ? NULL : &self->steps.at[self->steps.len - attribution->steps.list.len + index];
}

/* Also gives the work the label of its operation. */
static void add_arrival(Analysis *self, const Source *source, Work *work, const SourceStep *step, bool counts) {
    Collective collective = described_collective(self, work);
    const char *operation = operation_name(collective.operation);
    work->label = operation ? labels_add(self->labels, str_of(operation)) : work->label;
    collective.start = work->span.start;
    Arrival arrival = arrival_at(source, &collective);
    arrival.label = work->label;
    arrival.step = step ? (uint32_t)(step - self->steps.at) : NO_STEP;
    arrival.is_kept = !work->dropped;
    arrival.is_counted = counts;
    if (self->sources[source->id].is_serialised)
        arrival.series = hash_mix(arrival.series, source->id);
    paged_push(&self->arrivals.list, &arrival);
}

/* Adds up the works, and keeps those that count. */
static void count_works(Analysis *self, const Source *source, bool has_gpu_collective) {
    SourceActivity *own = &self->sources[source->id];
    size_t kept = 0;
    for (size_t i = 0; i < self->attribution.works.len; i++) {
        Work work = *paged_at(&self->attribution.works, i);
        SourceStep *step = step_of(self, &work);
        bool counts = !work.dropped && work.is_placed && (work.kind >= RECORD_KERNEL || !has_gpu_collective);
        if (work.collective != NO_COLLECTIVE)
            add_arrival(self, source, &work, step, counts);
        if (!counts || !clip(&work.span, self->window))
            continue;
        busy_add(&own->busy, &work);
        if (step) {
            busy_add(&step->busy, &work);
            step->launches += work.starts_launch;
            step->has_collectives |= work.collective != NO_COLLECTIVE;
        }
        if (kept++ != i || work.collective != NO_COLLECTIVE || self->window.start != INT64_MIN)
            *paged_edit(&self->attribution.works, kept - 1) = work;
    }
    self->attribution.works.len = kept;
}

bool analysis_end_source(Analysis *self, const Source *source, Error *error) {
    Attribution *attribution = &self->attribution;
    SourceActivity *own = &self->sources[source->id];
    attribution_link(attribution);
    own->has_gpu_records = attribution->facts.has_gpu_records;
    own->has_launches = attribution->facts.has_launches;
    own->is_serialised |= source_is_serialised(source);
    own->span.end = MAX(own->span.end, own->span.start);
    bool needs_timeline =
        (self->needs & NEEDS_WAITS) && !own->is_serialised &&
        (self->needs & NEEDS_CAUSES || self->collectives.len || attribution->steps.list.len >= FEWEST_STEPS_TO_COMPARE);
    if (!(self->needs & NEEDS_WAITS)) {
        if (attribution->visit)
            attribution_nest(attribution, false);
        return pager_ok(&self->pager, error);
    }
    bool has_gpu_collective = add_host_collectives(self);
    paged_sort(&attribution->works, work_key);
    trim_launched_ahead(self, &self->waiting[source->id]);
    if (self->waiting[source->id].ahead_ns)
        paged_sort(&attribution->works, work_key);
    if (needs_timeline || attribution->visit)
        attribution_nest(attribution, needs_timeline);
    descriptions_close(self);
    add_steps(self, source);
    count_works(self, source, has_gpu_collective);
    for (size_t i = self->steps.len - attribution->steps.list.len; i < self->steps.len; i++)
        self->waiting[source->id].steps += self->steps.at[i].range.is_kept || self->steps.at[i].busy.has_gpu_work;
    if (needs_timeline && own->is_timed)
        timeline_build(self, own);
    return pager_ok(&self->pager, error);
}

void analysis_next_source(Analysis *self) {
    attribution_clear(&self->attribution);
    self->collectives.len = self->descriptions.len = self->recordings.len = self->ahead_by_label.len = 0;
}

static void add_waits_to_steps(Analysis *self) {
    for (size_t i = 0; i < self->arrivals.list.len; i++) {
        Arrival arrival = *paged_at(&self->arrivals.list, i);
        if (arrival.step == NO_STEP || arrival.late == NO_ARRIVAL || !arrival.is_counted)
            continue;
        self->steps.at[arrival.step].has_matches = true;
        self->steps.at[arrival.step].waited_ns += span_length(wait_counted(&self->arrivals, i, self->window));
    }
}

bool analysis_finish(Analysis *self, Error *error) {
    if (!(self->needs & NEEDS_WAITS))
        return true;
    arrivals_close(&self->arrivals);
    arrivals_match(&self->arrivals);
    if (!self->pager.error.kind)
        waits_settle(&self->arrivals, self->window, self->waiting);
    if (!self->pager.error.kind)
        add_waits_to_steps(self);
    if (!self->pager.error.kind)
        places_find(self);
    if (!self->pager.error.kind)
        slow_steps_find(self);
    return pager_ok(&self->pager, error);
}

bool analysis_knows_waiting(const Analysis *self, uint32_t source) {
    const SourceActivity *own = &self->sources[source];
    const Waiting *waiting = &self->waiting[source];
    return own->is_timed && !own->is_serialised && (waiting->collectives ? waiting->matched : own->has_gpu_records);
}

void analysis_add_caveats(const Analysis *self, Names *notes) {
    uint64_t collectives = 0, matched = 0;
    bool is_serialised = false;
    Buf text = {0};
    for (size_t id = 0; id < self->plan->sources.len; id++) {
        is_serialised |= self->sources[id].is_serialised;
        collectives += self->sources[id].is_serialised ? 0 : self->waiting[id].collectives;
        matched += self->waiting[id].matched;
    }
    if (is_serialised)
        names_add(notes, STR("Kernels run one at a time while counters are collected, so a source with counters "
                             "cannot show waiting or idleness. Record a kernel trace without counters for that."));
    if (matched < collectives) {
        buf_add_count(&text, collectives - matched);
        buf_add_text(&text, " of ");
        buf_add_count(&text, collectives);
        buf_printf(
            &text, " collective records (%.*f%%) match no other source's, so any waiting in them is not counted.",
            (collectives - matched) * 100 < collectives, 100 * (double)(collectives - matched) / (double)collectives);
        names_add(notes, buf_str(&text));
    }
    if (self->arrivals.clocks_are_unrelated)
        names_add(notes, STR("No groups are recorded, and some sources share no collective that would relate their "
                             "clocks, so no waiting between those is seen."));
    else if (self->arrivals.groups_are_inferred)
        names_add(notes, STR("No groups are recorded, so they are inferred from which collectives end together. Where "
                             "several groups end at nearly the same time, the waiting may be wrong."));
    buf_free(&text);
}

void analysis_free(Analysis *self) {
    attribution_free(&self->attribution);
    paged_free(&self->collectives);
    paged_free(&self->descriptions);
    paged_free(&self->segments);
    arrivals_free(&self->arrivals);
    names_free(&self->rank_lists);
    vec_free(&self->steps);
    vec_free(&self->recordings);
    vec_free(&self->ahead_by_label);
    vec_free(&self->slow_steps);
    arena_free(&self->arena);
    pager_free(&self->pager);
    free(self->sources);
    free(self->waiting);
}
