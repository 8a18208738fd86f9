#include "summaries/gatherer.h"

#include "options/settings.h"

static void show_call(void *context, const Call *call) {
    const Gatherer *gatherer = context;
    FOR_EACH (each, gatherer->summarisers)
        if (each->definition->take_call)
            each->definition->take_call(each, gatherer->source, call);
}

bool gatherer_end_source(Gatherer *gatherer) {
    Analysis *analysis = &gatherer->context.analysis;
    if (!gatherer->source)
        return true;
    if (analysis->needs && !analysis_end_source(analysis, gatherer->source, gatherer->context.error))
        return false;
    FOR_EACH (each, gatherer->summarisers)
        if (each->definition->end_source)
            each->definition->end_source(each, gatherer->source);
    analysis_next_source(analysis);
    return true;
}

/* What any thread can work out about a view's records, so that little is left to do in order. */
typedef struct {
    const Record *record;
    uint32_t *label; /* shared by the view's records of one name; see Labels */
    void **own;      /* what each summariser prepared, or NULL */
} Prepared;

static const Record *record_at(const Consumer *consumer, View *view, size_t index) {
    if (!view->rows.len)
        return view->records.at[index];
    Record *record = arena_alloc(&view->arena, sizeof *record);
    record_from_row(record, &view->rows.at[index], consumer->fields, &view->arena);
    return record;
}

/* `slots` is a hash table of the first record of each name. */
static const Prepared *first_namesake(const Prepared **slots, size_t mask, const Prepared *own) {
    const Record *record = own->record;
    size_t i = str_quick_hash(record->name) & mask;
    while (slots[i] &&
           (slots[i]->record->spelling != record->spelling || !str_eq(slots[i]->record->name, record->name)))
        i = (i + 1) & mask;
    return slots[i] = slots[i] ? slots[i] : own;
}

/* The list ends with an entry that has no record. */
static void prepare(const Consumer *consumer, View *view) {
    const Gatherer *gatherer = (const Gatherer *)consumer;
    size_t count = view->rows.len + view->records.len, mask = 15;
    while (mask < 2 * count)
        mask = mask * 2 + 1;
    const Prepared **slots = arena_new(&view->arena, mask + 1, sizeof(const Prepared *));
    Prepared *next = view->prepared = arena_alloc(&view->arena, (count + 1) * sizeof *next);
    for (size_t i = 0; i < count; i++) {
        const Record *record = record_at(consumer, view, i);
        if ((record->event && (consumer->idle_kinds & KIND_BIT(record->kind)) && !consumer->is_filtered) ||
            record->kind == RECORD_FLOW || record->kind == RECORD_METADATA || record->part->plan.is_set_aside)
            continue;
        *next = (Prepared){.record = record};
        const Prepared *first = first_namesake(slots, mask, next);
        next->label = first == next ? arena_new(&view->arena, 1, sizeof *next->label) : first->label;
        if (view->rows.len) {
            next->own = arena_alloc(&view->arena, gatherer->summarisers.len * sizeof *next->own);
            FOR_EACH (each, gatherer->summarisers)
                next->own[each_index] =
                    each->definition->prepare
                        ? each->definition->prepare(record, first == next ? NULL : first->own[each_index], &view->arena)
                        : NULL;
        }
        next++;
    }
    next->record = NULL;
}

static bool take_record(Gatherer *gatherer, const Prepared *prepared) {
    const Record *record = prepared->record;
    SummaryContext *context = &gatherer->context;
    if (UNLIKELY(record->part->plan.source != gatherer->source)) {
        if (!gatherer_end_source(gatherer))
            return false;
        gatherer->source = record->part->plan.source;
    }
    gatherer->consumer.records += !record->dropped;
    gatherer->untimed += record->kind == RECORD_KERNEL && !record->is_slice && !record->dropped;
    context->labels.known = prepared->label;
    if (context->analysis.needs)
        analysis_take(&context->analysis, record);
    FOR_EACH (each, gatherer->summarisers) {
        context->prepared = prepared->own ? prepared->own[each_index] : NULL;
        if (each->definition->take && !each->definition->take(each, record))
            return false;
    }
    context->labels.known = NULL;
    return true;
}

static bool take(Consumer *consumer, View *view) {
    Gatherer *gatherer = (Gatherer *)consumer;
    gatherer->context.error = &view->error;
    gatherer->context.scratch = &view->arena;
    gatherer->context.analysis.window = consumer->window;
    for (const Prepared *each = view->prepared; each->record; each++)
        if (!take_record(gatherer, each))
            return false;
    return pager_ok(&gatherer->context.analysis.pager, &view->error);
}

Consumer *gatherer_open(const Selection *selection, void *context) {
    const Settings *settings = selection->plan->settings;
    Gatherer *gatherer = context;
    unsigned needs = 0, kinds = 0;
    gatherer_close(gatherer);
    gatherer->consumer.prepare = prepare;
    gatherer->consumer.take = take;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        const SummaryDefinition *definition = summary_kinds[kind];
        if (!(gatherer->kinds & SUMMARY_BIT(kind)))
            continue;
        Summariser *summariser = mem_new(1, definition->size);
        *summariser = (Summariser){&gatherer->context, definition, .kind = kind};
        vec_push(&gatherer->summarisers, summariser);
        needs |= definition->needs;
        kinds |= definition->only_kinds ? definition->only_kinds : ~0U;
        gatherer->consumer.fields |= definition->fields;
        gatherer->consumer.takes = definition->takes_dispatches ? TAKES_ROWS : TAKES_RECORDS;
    }
    gatherer->context = (SummaryContext){.consumer = &gatherer->consumer,
                                         .plan = selection->plan,
                                         .by_source = settings->options->by != NULL,
                                         .top = settings->top,
                                         .labels.settings = settings};
    gatherer->consumer.fields |= (needs ? WITH_LINKS : 0) | (needs & NEEDS_WAITS ? WITH_GPU : 0);
    gatherer->consumer.idle_kinds = (needs ? 0 : ~kinds) | KIND_BIT(RECORD_FLOW) | KIND_BIT(RECORD_METADATA);
    analysis_init(&gatherer->context.analysis, selection->plan, &gatherer->context.labels, needs);
    gatherer->context.analysis.attribution.visit = needs & NEEDS_CALLS ? show_call : NULL;
    gatherer->context.analysis.attribution.context = gatherer;
    FOR_EACH (each, gatherer->summarisers)
        if (summary_kinds[each->kind]->begin)
            summary_kinds[each->kind]->begin(each);
    return &gatherer->consumer;
}

/* Copies what the notes need, since the analysis ends before they are written. */
static void keep_for_notes(const Analysis *analysis, Summaries *summaries) {
    Waiting *waiting = arena_new(&summaries->arena, analysis->plan->sources.len, sizeof *waiting);
    for (size_t id = 0; id < analysis->plan->sources.len; id++) {
        waiting[id] = analysis->waiting[id];
        if (waiting[id].place.len)
            waiting[id].place = arena_copy(&summaries->arena, waiting[id].place);
    }
    summaries->waiting = waiting;
    FOR_EACH (step, analysis->slow_steps) {
        step.cause = arena_copy(&summaries->arena, step.cause);
        vec_push(&summaries->slow_steps, step);
    }
}

bool gatherer_finish(Gatherer *gatherer, Summaries *summaries, Error *error) {
    gatherer->context.error = error;
    summaries->untimed = gatherer->untimed;
    Analysis *analysis = &gatherer->context.analysis;
    bool ok = gatherer_end_source(gatherer) && analysis_finish(analysis, error);
    if (ok && (analysis->needs & NEEDS_WAITS))
        keep_for_notes(analysis, summaries);
    FOR_EACH (each, gatherer->summarisers)
        ok = ok && summariser_finish(each, summaries);
    return ok && pager_ok(&analysis->pager, error);
}

void gatherer_close(Gatherer *gatherer) {
    FOR_EACH (each, gatherer->summarisers)
        summariser_free(each);
    vec_free(&gatherer->summarisers);
    analysis_free(&gatherer->context.analysis);
    labels_free(&gatherer->context.labels);
    *gatherer = (Gatherer){.kinds = gatherer->kinds};
}
