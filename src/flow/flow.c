#include "flow/flow.h"

#include "convert/kernel_rows.h"
#include "convert/shift.h"
#include "convert/to_events.h"
#include "convert/to_rows.h"
#include "join/fragment.h"
#include "join/join.h"
#include "join/zipper.h"
#include "read/reader.h"
#include "scan/facts.h"
#include "scan/feed.h"

/* With more legs than this, each closes its file between blocks. */
#define MOST_OPEN_LEGS 4
#define LEAST_WINDOW ((size_t)4 << 20)

typedef struct {
    Run *run;
    Sink *sink;
    Output *output;
    const Filter *filter;
    Filter *pruner; /* the same, once it knows which arrows to keep */
    bool joins_pairs;
    size_t sort_budget;
    Sorter *by_time; /* takes the rows in the sink's place */

    /* Batches come from the feeds, or else from `drained`. */
    Feeds feeds;
    size_t next;
    Sorter *gathered; /* takes the feeds' fragments */
    Sorter *drained;
    Assembly *assembly; /* whose dispatches are drained; NULL if rows are */
} Flow;

static Step step(bool ok) {
    return ok ? STEP_NEXT : STEP_FAILED;
}

static Assembly *assembly_of(const Flow *flow, const Batch *batch) {
    return batch->feed ? batch->feed->assembly : flow->assembly;
}

static Step cut_drained(Flow *flow, Batch *batch) {
    if (!sorter_peek(flow->drained))
        return STEP_END;
    batch_clear(batch);
    batch->feed = NULL;
    batch->file_bytes = batch->in.len = 0;
    Buf *to = flow->assembly ? &batch->fragments : &batch->in;
    for (const Sorted *record = NULL;
         to->len < flow->run->settings.block_size && (record = sorter_peek(flow->drained));) {
        buf_add_str(to, record->bytes);
        if (!sorter_next(flow->drained, &batch->error))
            return STEP_FAILED;
    }
    return step(run_may_go_on(flow->run, &batch->error));
}

/* The legs of one source take turns, so that all reach each dispatch at about the same time. */
static Step cut(void *context, void *slot) {
    Flow *flow = context;
    ((Batch *)slot)->keeps_members = flow->sink->takes_members;
    if (flow->drained)
        return cut_drained(flow, slot);
    while (flow->next < flow->feeds.len && flow->feeds.at[flow->next].exhausted)
        flow->next++;
    if (flow->next == flow->feeds.len)
        return STEP_END;
    Feed *feed = &flow->feeds.at[flow->next];
    uint32_t legs = feed->assembly && !flow->gathered ? feed->assembly->leg_count - feed->leg : 1;
    for (Feed *other = feed + 1, *end = feed + legs; other < end; other++)
        if (!other->exhausted && feed_progress(other) < feed_progress(feed))
            feed = other;
    bool ok = feed_cut(flow->run, feed, slot);
    if (legs > MOST_OPEN_LEGS)
        stream_park(&feed->stream);
    return step(ok);
}

static void keep_wanted(Batch *batch, TableSet wanted) {
    size_t kept = 0;
    VEC_EACH (row, batch->rows)
        if (wanted & TABLE_BIT(row->table))
            batch->rows.at[kept++] = *row;
    batch->rows.len = kept;
}

static void decode_batch(Batch *batch) {
    const Feed *feed = batch->feed;
    batch_clear(batch);
    feed->input->reader->decode(batch);
    facts_check(feed->part, batch, feed->counts);
    if (feed->assembly)
        fragments_fold(feed->assembly, feed->leg, batch);
    else if (feed->part->tables & ~feed->wanted)
        keep_wanted(batch, feed->wanted);
}

static Step decode(void *context, void *slot) {
    (void)context;
    Batch *batch = slot;
    if (batch->feed)
        decode_batch(batch);
    else
        for (const char *cursor = batch->in.at; batch->in.len && cursor < batch->in.at + batch->in.len;)
            vec_push(&batch->rows, row_unpack(&cursor));
    return STEP_NEXT;
}

static Step assemble(void *context, void *slot) {
    Flow *flow = context;
    Batch *batch = slot;
    const Feed *feed = batch->feed;
    if (!feed)
        return STEP_NEXT;
    if (!feed_confirm(batch, decode_batch))
        return STEP_FAILED;
    facts_keep_collectives(feed->part, batch);
    if (flow->joins_pairs && !feed->part->layout)
        pairs_join(&batch->feed->pairs, batch, feed->part);
    if (!feed->assembly || flow->gathered)
        return step(!feed->assembly || join_gather(feed->assembly, flow->gathered, batch));
    if (zipper_take(feed->assembly, feed->leg, batch, MAX(flow->sort_budget, LEAST_WINDOW)))
        return STEP_NEXT;
    flow->run->out_of_step = true;
    return step(fail_as(&batch->error, ERROR_REPLAN, "%s is out of step, so dispatches are put together by sorting",
                        feed->input->location.path));
}

static void remove_dropped_rows(Batch *batch) {
    size_t kept = 0;
    VEC_EACH (row, batch->rows)
        if (!row->dropped)
            batch->rows.at[kept++] = *row;
    batch->rows.len = kept;
}

static Step shape(void *context, void *slot) {
    const Flow *flow = context;
    Batch *batch = slot;
    const Assembly *assembly = assembly_of(flow, batch);
    if (assembly)
        fragments_combine(assembly, batch);
    /* Rows that were sorted by time had their shape before. */
    if (!batch->feed && !assembly)
        return STEP_NEXT;
    const Plan *plan = &flow->run->plan;
    if (!flow->sink->order && !flow->sink->encode)
        return STEP_NEXT;
    if (!shift_batch(batch) || (flow->sink->takes_events && !rows_to_events(batch)))
        return STEP_FAILED;
    if (flow->filter)
        filter_mark(flow->filter, batch);
    if (flow->sink->takes_all)
        return STEP_NEXT;
    if (flow->filter)
        remove_dropped_rows(batch);
    if (!flow->sink->takes_events && plan->table >= TABLE_API)
        events_to_calls(batch, plan->table);
    else if (!flow->sink->takes_events && plan->table != TABLE_EVENTS)
        events_to_dispatches(batch);
    return step(flow->sink->takes_events || plan->table != TABLE_EVENTS ||
                records_to_event_rows(batch, plan->events_layout));
}

static bool sort_by_time(Sorter *sorter, Batch *batch) {
    VEC_EACH (row, batch->rows) {
        batch->scratch.len = 0;
        row_pack(row, &batch->scratch);
        SortKey key = {{row->start == NO_TIME, sort_signed(row->start)}};
        if (!sorter_add(sorter, key, buf_str(&batch->scratch), &batch->error))
            return false;
    }
    batch->rows.len = 0;
    return true;
}

static Step number(void *context, void *slot) {
    Flow *flow = context;
    Batch *batch = slot;
    const Assembly *assembly = assembly_of(flow, batch);
    if (assembly && fragments_learn_repeats(assembly, batch))
        flow->run->plan_is_stale = true;
    if (flow->pruner && batch->events.len)
        arrows_prune(&flow->pruner->sources[batch->events.at[0].part->source->id].arrows, batch);
    flow->run->untimed += batch->untimed;
    if (flow->by_time)
        return step(sort_by_time(flow->by_time, batch));
    return step(!flow->sink->order || flow->sink->order(flow->sink, batch));
}

static Step encode(void *context, void *slot) {
    const Flow *flow = context;
    Batch *batch = slot;
    if (flow->output && flow->sink->encode && batch_records(batch)) {
        flow->sink->encode(flow->sink, batch);
        output_pack(flow->output, &batch->out);
    }
    return STEP_NEXT;
}

static Step commit(void *context, void *slot) {
    Flow *flow = context;
    Batch *batch = slot;
    run_advance(flow->run, batch->file_bytes);
    return step(!flow->output || output_write(flow->output, &batch->out, &batch->error));
}

/* Runs what is queued, and empties the queue. */
static bool pump(Flow *flow) {
    static const Stage stages[] = {{cut, true},    {decode, false}, {assemble, true}, {shape, false},
                                   {number, true}, {encode, false}, {commit, true}};
    bool ok = (!flow->feeds.len && !flow->drained) || feeds_run(flow->run, stages, COUNT_OF(stages), flow);
    feeds_free(&flow->feeds);
    sorter_free(flow->drained);
    flow->drained = NULL;
    flow->next = 0;
    return ok;
}

static void queue_legs(Flow *flow, Assembly *assembly) {
    zipper_free(assembly);
    for (uint32_t i = 0; i < assembly->leg_count; i++) {
        Feed *feed = feeds_add(&flow->feeds, assembly->legs[i].part->input, assembly->legs[i].part);
        feed->assembly = assembly;
        feed->leg = i;
    }
}

static bool join_by_sorting(Flow *flow, Assembly *assembly) {
    if (!pump(flow))
        return false;
    queue_legs(flow, assembly);
    flow->gathered = sorter_new(flow->sort_budget);
    bool ok = pump(flow);
    if (ok)
        flow->drained = join_finish(flow->run, assembly, flow->gathered, flow->sort_budget);
    else
        sorter_free(flow->gathered);
    flow->gathered = NULL;
    flow->assembly = assembly;
    ok = ok && flow->drained && pump(flow);
    flow->assembly = NULL;
    return ok;
}

/* The part's tables that go to the output as they are, not by way of its source's assembly. */
static TableSet direct_tables(const Run *run, const Part *part) {
    TableSet assembled = part->source->assembly && part->layout ? TABLE_BIT(TABLE_DISPATCHES) : 0;
    return part_is_streamed(run, part) ? part->gives & run->plan.reads & ~assembled : 0;
}

static bool stream_sources(Flow *flow) {
    Run *run = flow->run;
    VEC_EACH (each, run->plan.sources) {
        Source *source = *each;
        VEC_EACH (part, source->parts) {
            TableSet wanted = direct_tables(run, *part);
            if (wanted)
                feeds_add(&flow->feeds, (*part)->input, *part)->wanted = wanted;
        }
        if (source->assembly && !run->out_of_step)
            queue_legs(flow, source->assembly);
        else if (source->assembly && !join_by_sorting(flow, source->assembly))
            return false;
    }
    return pump(flow);
}

static bool put(Flow *flow, void (*write)(Sink *, Buf *)) {
    Buf text = {0};
    if (write)
        write(flow->sink, &text);
    bool ok = !flow->output || output_put(flow->output, buf_str(&text), &flow->run->error);
    buf_free(&text);
    return ok;
}

bool flow_look(Run *run, Sink *sink, TableSet tables, const Filter *filter) {
    Flow flow = {.run = run, .sink = sink, .filter = filter, .joins_pairs = true};
    uint64_t bytes = 0;
    VEC_EACH (source, run->plan.sources) {
        VEC_EACH (part, (*source)->parts) {
            if (!(*source)->selected || (*part)->pass || (*part)->also_in_timeline ||
                !((*part)->gives & (*part)->tables & tables))
                continue;
            Feed *feed = feeds_add(&flow.feeds, (*part)->input, *part);
            feed->wanted = (*part)->gives & tables;
            bytes += feed_size(feed);
        }
    }
    run_begin_phase(run, "reading", bytes);
    return pump(&flow);
}

bool flow_run(Run *run, Sink *sink, Filter *filter, Output *output) {
    run->untimed = 0;
    /* A join has two sorters at a time. */
    size_t sorters = (run->out_of_step ? 2 : 0) + (size_t)run->settings.sort_by_time;
    Flow flow = {.run = run,
                 .sink = sink,
                 .output = output,
                 .filter = filter,
                 .pruner = sink->takes_events ? filter : NULL,
                 .joins_pairs = filter || !sink->takes_events,
                 .sort_budget = run->settings.memory / MAX(sorters, 1)};
    uint64_t bytes = 0;
    VEC_EACH (part, run->plan.parts)
        if (part_is_streamed(run, *part))
            bytes += feed_size(&(Feed){.input = (*part)->input, .part = *part});
    run_begin_phase(run, output ? "merging" : "checking", bytes);
    Sorter *by_time = flow.by_time = run->settings.sort_by_time && sink->order ? sorter_new(flow.sort_budget) : NULL;
    bool ok = put(&flow, sink->begin) && stream_sources(&flow);
    if (ok && run->plan_is_stale)
        ok = fail_as(&run->error, ERROR_REPLAN, "a dispatch has a counter more than once");
    ok = ok && (!by_time || sorter_start(by_time, &run->error));
    flow.by_time = NULL;
    flow.drained = ok ? by_time : NULL;
    if (!ok)
        sorter_free(by_time);
    ok = ok && pump(&flow) && put(&flow, sink->end);
    feeds_free(&flow.feeds);
    return ok;
}
