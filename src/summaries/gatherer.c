#include "summaries/gatherer.h"

#include "options/settings.h"

static bool end_source(Gatherer *gatherer) {
    FOR_EACH (each, gatherer->summarisers) {
        const SummaryDefinition *definition = summary_kinds[each->kind];
        if (gatherer->source && definition->end_source && !definition->end_source(each, gatherer->source))
            return false;
    }
    return true;
}

static bool take_record(Gatherer *gatherer, const Record *record) {
    if (UNLIKELY(record->part->plan.source != gatherer->source)) {
        if (!end_source(gatherer))
            return false;
        gatherer->source = record->part->plan.source;
    }
    gatherer->consumer.records += !record->dropped;
    gatherer->untimed += record->kind == RECORD_KERNEL && !record->is_slice && !record->dropped;
    FOR_EACH (each, gatherer->summarisers)
        if (!summary_kinds[each->kind]->take(each, record))
            return false;
    return true;
}

static bool take(Consumer *consumer, View *view) {
    Gatherer *gatherer = (Gatherer *)consumer;
    gatherer->context.error = &view->error;
    gatherer->context.scratch = &view->arena;
    VEC_EACH (row, view->rows) {
        Record record;
        record_from_row(&record, row, consumer->fields, &view->arena);
        if (!take_record(gatherer, &record))
            return false;
    }
    FOR_EACH (record, view->records)
        if (record->kind != RECORD_FLOW && record->kind != RECORD_METADATA && !take_record(gatherer, record))
            return false;
    return true;
}

Consumer *gatherer_open(const Selection *selection, void *context) {
    const Settings *settings = selection->plan->settings;
    Gatherer *gatherer = context;
    size_t sorters = 0;
    gatherer_close(gatherer);
    gatherer->consumer.take = take;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        const SummaryDefinition *definition = summary_kinds[kind];
        if (!(gatherer->kinds & SUMMARY_BIT(kind)))
            continue;
        Summariser *summariser = mem_new(1, definition->size);
        *summariser = (Summariser){&gatherer->context, definition, .kind = kind};
        vec_push(&gatherer->summarisers, summariser);
        sorters += definition->sorters;
        gatherer->consumer.fields |= definition->fields;
        gatherer->consumer.takes = definition->takes_dispatches ? TAKES_ROWS : TAKES_RECORDS;
    }
    gatherer->context = (SummaryContext){.consumer = &gatherer->consumer,
                                         .plan = selection->plan,
                                         .by_source = settings->options->by != NULL,
                                         .top = settings->top,
                                         .sort_budget = settings->memory / MAX(sorters, 1)};
    FOR_EACH (each, gatherer->summarisers)
        if (summary_kinds[each->kind]->begin)
            summary_kinds[each->kind]->begin(each);
    return &gatherer->consumer;
}

bool gatherer_finish(Gatherer *gatherer, Summaries *summaries, Error *error) {
    gatherer->context.error = error;
    summaries->untimed = gatherer->untimed;
    bool ok = end_source(gatherer);
    FOR_EACH (each, gatherer->summarisers)
        ok = ok && summariser_finish(each, summaries);
    return ok;
}

void gatherer_close(Gatherer *gatherer) {
    FOR_EACH (each, gatherer->summarisers)
        summariser_free(each);
    vec_free(&gatherer->summarisers);
    labels_free(&gatherer->context.labels);
    *gatherer = (Gatherer){.kinds = gatherer->kinds};
}
