#include "summaries/gatherer.h"

static const struct {
    Summariser *(*create)(Context *context);
    size_t sorters;
} kinds[SUMMARY_COUNT] = {
    [SUMMARY_KERNELS] = {kernels_summariser, 0},
    [SUMMARY_OPS] = {operators_summariser, OPERATORS_SORTERS},
    [SUMMARY_RANKS] = {ranks_summariser, RANKS_SORTERS},
    [SUMMARY_COUNTERS] = {counters_summariser, 0},
};

static bool end_source(Gatherer *gatherer) {
    VEC_EACH (each, gatherer->summarisers)
        if (gatherer->source && (*each)->end_source && !(*each)->end_source(*each, gatherer->source))
            return false;
    return true;
}

static bool take(Gatherer *gatherer, Work work) {
    if (UNLIKELY(work.part->plan.source != gatherer->source)) {
        if (!end_source(gatherer))
            return false;
        gatherer->source = work.part->plan.source;
    }
    gatherer->consumer.records += !work.dropped;
    gatherer->untimed += work.kind == RECORD_KERNEL && !work.is_slice && !work.dropped;
    VEC_EACH (each, gatherer->summarisers)
        if (!(*each)->take(*each, &work))
            return false;
    return true;
}

static bool order(Consumer *consumer, Batch *batch) {
    Gatherer *gatherer = (Gatherer *)consumer;
    gatherer->context.error = &batch->error;
    gatherer->context.scratch = &batch->arena;
    VEC_EACH (row, batch->rows)
        if (!take(gatherer, work_of_row(row)))
            return false;
    VEC_EACH (event, batch->events)
        if (event_is_record(event) && !take(gatherer, work_of_event(event)))
            return false;
    return true;
}

void gatherer_open(Gatherer *gatherer, const Plan *plan, GatherOptions options) {
    gatherer_close(gatherer);
    size_t sorters = 0;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        sorters += options.kinds & SUMMARY_BIT(kind) ? kinds[kind].sorters : 0;
    gatherer->consumer = (Consumer){.takes_all = options.kinds != SUMMARY_BIT(SUMMARY_COUNTERS), .order = order};
    gatherer->context = (Context){.consumer = &gatherer->consumer,
                                  .plan = plan,
                                  .by_source = options.by_source,
                                  .top = options.top,
                                  .sort_budget = options.memory / MAX(sorters, 1)};
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        if (options.kinds & SUMMARY_BIT(kind))
            vec_push(&gatherer->summarisers, kinds[kind].create(&gatherer->context));
}

bool gatherer_finish(Gatherer *gatherer, Summaries *summaries, Error *error) {
    gatherer->context.error = error;
    summaries->untimed = gatherer->untimed;
    bool ok = end_source(gatherer);
    VEC_EACH (each, gatherer->summarisers)
        ok = ok && (*each)->finish(*each, summaries);
    return ok;
}

void gatherer_close(Gatherer *gatherer) {
    VEC_EACH (each, gatherer->summarisers)
        (*each)->free(*each);
    vec_free(&gatherer->summarisers);
    context_free(&gatherer->context);
    *gatherer = (Gatherer){0};
}
