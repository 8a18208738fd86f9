#include "summaries/gatherer.h"

#include "options/settings.h"

static void show_call(void *context, const Call *call) {
    const Gatherer *gatherer = context;
    FOR_EACH (each, gatherer->summarisers)
        if (each->definition->take_call)
            each->definition->take_call(each, gatherer->source, call);
}

static bool end_source(Gatherer *gatherer) {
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

static bool take_record(Gatherer *gatherer, const Record *record) {
    if (UNLIKELY(record->part->plan.is_set_aside))
        return true;
    if (UNLIKELY(record->part->plan.source != gatherer->source)) {
        if (!end_source(gatherer))
            return false;
        gatherer->source = record->part->plan.source;
    }
    gatherer->consumer.records += !record->dropped;
    gatherer->untimed += record->kind == RECORD_KERNEL && !record->is_slice && !record->dropped;
    if (gatherer->context.analysis.needs)
        analysis_take(&gatherer->context.analysis, record);
    FOR_EACH (each, gatherer->summarisers)
        if (each->definition->take && !each->definition->take(each, record))
            return false;
    return true;
}

static bool take(Consumer *consumer, View *view) {
    Gatherer *gatherer = (Gatherer *)consumer;
    gatherer->context.error = &view->error;
    gatherer->context.scratch = &view->arena;
    gatherer->context.analysis.window = consumer->window;
    VEC_EACH (row, view->rows) {
        Record record;
        record_from_row(&record, row, consumer->fields, &view->arena);
        if (!take_record(gatherer, &record))
            return false;
    }
    FOR_EACH (record, view->records)
        if (record->kind != RECORD_FLOW && record->kind != RECORD_METADATA && !take_record(gatherer, record))
            return false;
    return pager_ok(&gatherer->context.analysis.pager, &view->error);
}

Consumer *gatherer_open(const Selection *selection, void *context) {
    const Settings *settings = selection->plan->settings;
    Gatherer *gatherer = context;
    unsigned needs = 0, kinds = 0;
    gatherer_close(gatherer);
    gatherer->consumer.take = take;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        const SummaryDefinition *definition = summary_kinds[kind];
        bool fills_page = settings->is_page && definition->takes_stats && selection == &selection->plan->main &&
                          plan_sums_up_stats(selection->plan);
        if (!(gatherer->kinds & SUMMARY_BIT(kind)) && !fills_page)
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
    bool ok = end_source(gatherer) && analysis_finish(analysis, error);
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
