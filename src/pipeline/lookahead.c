/* Whether a record passes can depend on records further on in the file: a kernel on its launch, a launch on its step,
 * an arrow on both of its slices. So this reading notes an outline of each record that matters, and then goes over a
 * source's notes as often as it needs to, instead of over its files. */
#include "pipeline/lookahead.h"

#include "activity/launches.h"
#include "convert/to_events.h"
#include "io/sorter.h"
#include "pipeline/align.h"
#include "pipeline/pipeline.h"
#include "plan/planner.h"

/* Notes beyond this many bytes go to a spill file. */
#define MOST_NOTES ((size_t)32 << 20)

typedef enum {
    NOTE_LAUNCH,    /* a call, an operator or an annotation whose id may bring GPU records into the scope */
    NOTE_SLICE,     /* the same, and it passes the filters that do not depend on time */
    NOTE_ARROW_END, /* it directly follows the last NOTE_SLICE */
} NoteKind;

typedef struct {
    Outline outline; /* for an arrow's end, `correlation` holds its arrow_id() */
    uint64_t thread;
    uint32_t kind; /* a NoteKind */
    uint32_t starts_arrow;
} Note;

typedef struct {
    Consumer consumer;
    const Plan *plan;
    Filter *filter;
    bool with_arrows;
    bool waits_for_alignment; /* --time cannot be judged before every source has been read */
    size_t budget;
    Sorter *notes; /* each entry is one view's notes, under its Source_ID */
    uint32_t first_unsettled;
    const Source *source;
    LastSlice last;
    IntMap matches;
    Labels labels;
} Lookahead;

static void add_note(View *view, Outline outline, uint64_t thread, NoteKind kind, bool starts_arrow) {
    Note *note = memset(buf_reserve(&view->scratch, sizeof *note), 0, sizeof *note);
    *note = (Note){outline, thread, kind, starts_arrow};
    view->scratch.len += sizeof *note;
}

static void note_scope(Lookahead *self, Scope *scope, const Record *record, const Outline *outline, View *view) {
    const Criteria *criteria = self->filter->criteria;
    bool is_chosen = scope->by_ranges && record_is_range(record) &&
                     filter_name_matches(&criteria->within, record, &self->matches, &view->arena);
    scope_take(scope, &self->labels, record, outline, is_chosen);
}

static void note_arrow_end(Lookahead *self, Arrows *arrows, const Event *event, View *view) {
    if (filter_drops_category(self->filter, event->category))
        return;
    ArrowEnd end = arrow_end_of(event);
    if (!arrow_follows(&self->last, &end))
        vec_push(&arrows->loose, end);
    else if (self->last.kept)
        add_note(view, (Outline){.correlation = end.arrow}, 0, NOTE_ARROW_END, end.starts);
}

static void note_record(Lookahead *self, SourceFilter *own, const Record *record, View *view) {
    Outline outline = record_outline(record);
    bool has_scope = criteria_have_scope(self->filter->criteria), is_slice = self->with_arrows && record->is_slice;
    if (has_scope)
        note_scope(self, &own->scope, record, &outline, view);
    if (is_slice && record->event)
        self->last = (LastSlice){event_thread(record->event),
                                 time_difference(record->event->time, self->source->offset_ns), !record->dropped};
    if (is_slice && !record->dropped)
        add_note(view, outline, record->event ? self->last.thread : 0, NOTE_SLICE, false);
    else if (has_scope &&
             (record->kind == RECORD_API_CALL || record->kind == RECORD_ANNOTATION || record->kind == RECORD_OPERATOR))
        add_note(view, outline, 0, NOTE_LAUNCH, false);
    /* A row has no arrow yet, but will get one on the timeline. */
    if (is_slice && !record->dropped && record->row && row_is_linked(record->row, record->kind) &&
        !filter_drops_category(self->filter, STR(LAUNCH_ARROW))) {
        int64_t arrow = arrow_id(record->part, STR(LAUNCH_ARROW), STR(LAUNCH_ARROW), record->correlation);
        add_note(view, (Outline){.correlation = arrow}, 0, NOTE_ARROW_END, record->kind == RECORD_API_CALL);
    }
}

typedef void VisitNote(Lookahead *self, const Source *source, SourceFilter *own, const Note *note);

static bool each_note(Lookahead *self, VisitNote *visit, Error *error) {
    bool ok = sorter_start(self->notes, error);
    for (const Sorted *entry = NULL; ok && (entry = sorter_peek(self->notes)); ok = sorter_next(self->notes, error)) {
        const Source *source = self->plan->sources.at[entry->key.part[0]];
        const Note *notes = (const void *)entry->bytes.at;
        for (size_t i = 0; i < entry->bytes.len / sizeof *notes; i++)
            visit(self, source, &self->filter->sources.at[source->id], &notes[i]);
    }
    return ok;
}

static void find_launches(Lookahead *self, const Source *source, SourceFilter *own, const Note *note) {
    (void)self, (void)source;
    if (note->kind != NOTE_ARROW_END)
        scope_note_launch(&own->scope, &note->outline);
}

static void find_kept_arrows(Lookahead *self, const Source *source, SourceFilter *own, const Note *note) {
    if (note->kind == NOTE_SLICE)
        self->last.kept = filter_keeps_in_time(self->filter, source, &note->outline);
    if (note->kind == NOTE_SLICE && self->last.kept && own->arrows.loose.len)
        arrows_keep_loose(&own->arrows, note->thread, note->outline.span);
    else if (note->kind == NOTE_ARROW_END && self->last.kept)
        arrows_keep_end(&own->arrows, &(ArrowEnd){.arrow = note->outline.correlation, .starts = note->starts_arrow});
}

/* Finishes the filters of the sources before `end`, and discards the notes. */
static bool settle(Lookahead *self, size_t end, Error *error) {
    for (; self->first_unsettled < end; self->first_unsettled++) {
        scope_close(&self->filter->sources.at[self->first_unsettled].scope, &self->plan->settings->criteria.steps);
        arrows_sort_loose(&self->filter->sources.at[self->first_unsettled].arrows);
    }
    bool ok =
        !self->notes || ((!criteria_have_scope(self->filter->criteria) || each_note(self, find_launches, error)) &&
                         (!self->with_arrows || each_note(self, find_kept_arrows, error)));
    sorter_free(self->notes);
    self->notes = NULL;
    return ok;
}

static bool take(Consumer *consumer, View *view) {
    Lookahead *self = (Lookahead *)consumer;
    if (!view->records.len)
        return true;
    const Source *source = view->records.at[0]->part->plan.source;
    if (source != self->source) {
        if (!self->waits_for_alignment && !settle(self, source->id, &view->error))
            return false;
        self->source = source;
        self->last = (LastSlice){0};
    }
    SourceFilter *own = &self->filter->sources.at[source->id];
    view->scratch.len = 0;
    FOR_EACH (record, view->records) {
        if (record->is_timed)
            note_record(self, own, record, view);
        else if (record->kind == RECORD_FLOW && self->with_arrows)
            note_arrow_end(self, &own->arrows, record->event, view);
    }
    self->notes = self->notes ? self->notes : sorter_new(self->budget);
    return sorter_add(self->notes, (SortKey){{source->id}}, buf_str(&view->scratch), &view->error);
}

/* Only the first pass counts: the others are other runs of the job, at other times. */
static int64_t earliest_time(const Plan *plan) {
    int64_t earliest = INT64_MAX;
    FOR_EACH (source, plan->sources)
        if (source_first_time(source) != NO_TIME)
            earliest = MIN(earliest, source_first_time(source));
    return earliest;
}

/* Fails on a uuid that no source's GPU is known to have. */
static bool find_uuids(Plan *plan, Filter *filter, Error *error) {
    VEC_EACH (wanted, filter->criteria->uuids) {
        bool found = false;
        FOR_EACH (source, plan->sources) {
            Visible visible;
            source_visible(source, &visible);
            for (int id = 0; id < MOST_TALLIED_GPUS; id++) {
                PhysicalGpu gpu = physical_gpu(source->parts.at[0], &visible, id);
                bool matches = uuids_match(gpu.uuid, wanted->uuid);
                filter->sources.at[source->id].gpus |= matches ? gpu_bit(id) : 0;
                found |= matches;
            }
        }
        if (!found)
            error_set(error, ERROR_FAILED,
                      "--gpu: no GPU is known as GPU-%s; uuids come from device masks, which --sources can give",
                      wanted->uuid);
        if (!found && !share_defer_error(plan, error))
            return false;
    }
    return true;
}

static bool writes_arrows(const Plan *plan) {
    bool has_timeline = plan->request.goal == GOAL_TIMELINE || plan->request.goal == GOAL_FOLDER;
    FOR_EACH (part, plan->parts)
        if (has_timeline && part->plan.gives && (!part->layout || part->totals.rare->launches.calls.count))
            return true;
    return false;
}

/* Whether some source has a table of ranges and none of calls, so that its kernels may carry the ranges' ids. */
static bool may_link_by_ranges(const Plan *plan) {
    FOR_EACH (source, plan->sources) {
        TableSet tables = 0;
        FOR_EACH (part, source->parts)
            tables |= part->layout ? part->plan.offers : 0;
        if ((tables & TABLE_BIT(TABLE_MARKERS)) && !(tables & TABLE_BIT(TABLE_API)))
            return true;
    }
    return false;
}

/* Returns the tables that the filter must see before it can judge. */
static TableSet open_filter(const Plan *plan, Filter *filter) {
    const Criteria *criteria = filter->criteria = &plan->settings->criteria;
    while (filter->sources.len < plan->sources.len)
        vec_push(&filter->sources,
                 (SourceFilter){.scope = {.by_steps = criteria->steps.len > 0, .by_ranges = criteria->has_within}});
    filter->earliest = earliest_time(plan);
    TableSet calls = TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(TABLE_API);
    TableSet ranges = TABLE_BIT(TABLE_MARKERS) | (may_link_by_ranges(plan) ? TABLE_BIT(TABLE_DISPATCHES) : 0);
    return (criteria_have_scope(criteria) ? calls | ranges : 0) |
           (writes_arrows(plan) ? calls | TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_COPIES) : 0);
}

bool look_ahead(Run *run, Plan *plan, Filter *filter, bool aligns) {
    Aligner aligner;
    TableSet to_align = aligner_open(&aligner, plan);
    to_align = aligns ? to_align : 0;
    bool ok = !aligns || to_align || aligner_finish(&aligner, &run->error);
    bool filters = ok && filter && run->settings.criteria.first_option && plan->request.goal != GOAL_CHECK;
    TableSet to_filter = filters ? open_filter(plan, filter) : 0;
    Lookahead self = {.consumer = {.takes = TAKES_RECORDS, .fields = WITH_LINKS, .take = take},
                      .plan = plan,
                      .filter = filter,
                      .labels.settings = plan->settings,
                      .with_arrows = writes_arrows(plan),
                      .waits_for_alignment = to_align && run->settings.criteria.has_window,
                      .budget = MIN(run->settings.memory, MOST_NOTES)};
    ok = ok && (!filters || find_uuids(plan, filter, &run->error));
    if (ok && (to_align || to_filter)) {
        Selection selections[] = {selection_for_looking(plan, to_align, false),
                                  selection_for_looking(plan, to_filter, !run->settings.criteria.steps.len)};
        Outlet outlets[] = {{&selections[0], &aligner.consumer, .division = &aligner_division},
                            {&selections[1], .consumer = &self.consumer}};
        ok = pipeline_run(run, &(Reading){.purpose = !to_filter  ? "to look ahead for --align"
                                                     : !to_align ? "to look ahead for the filters"
                                                                 : "to look ahead for --align and the filters",
                                          .outlets = outlets,
                                          .outlet_count = filter ? COUNT_OF(outlets) : 1,
                                          .filter = to_filter ? filter : NULL}) &&
             (!to_align || aligner_finish(&aligner, &run->error));
    }
    if (filter) {
        filter->earliest = earliest_time(plan);
        ok = ok && settle(&self, filter->sources.len, &run->error);
        filter->knows_times = true;
    }
    sorter_free(self.notes);
    intmap_free(&self.matches);
    labels_free(&self.labels);
    aligner_free(&aligner);
    return ok;
}
