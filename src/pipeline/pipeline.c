#include "pipeline/pipeline.h"

#include "convert/kernel_rows.h"
#include "convert/shift.h"
#include "convert/to_events.h"
#include "convert/to_rows.h"
#include "model/reader.h"
#include "pipeline/fragment.h"
#include "pipeline/sorting_join.h"
#include "pipeline/streaming_join.h"
#include "reading/block_reader.h"
#include "reading/facts.h"

/* With more inputs than this, each closes its file between blocks. */
#define MOST_OPEN_INPUTS 4
#define LEAST_WINDOW ((size_t)4 << 20)

typedef struct {
    Run *run;
    Consumer *consumer;
    Output *output;
    const Filter *filter;
    Filter *pruner; /* the same, once it knows which arrows to keep */
    bool joins_pairs;
    size_t sort_budget;
    Sorter *by_time; /* takes the rows in the consumer's place */

    /* Batches come from the readers, or else from `drained`. */
    BlockReaders readers;
    size_t next;
    Sorter *gathered; /* takes the readers' fragments */
    Sorter *drained;
    JoinPlan *join; /* whose dispatches are drained; NULL if rows are */
} Pipeline;

static Step step(bool ok) {
    return ok ? STEP_NEXT : STEP_FAILED;
}

static JoinPlan *join_of(const Pipeline *pipeline, const Batch *batch) {
    return batch->reader ? batch->reader->join : pipeline->join;
}

static Step cut_drained(Pipeline *pipeline, Batch *batch) {
    if (!sorter_peek(pipeline->drained))
        return STEP_END;
    batch_clear(batch);
    batch->reader = NULL;
    batch->file_bytes = batch->in.len = 0;
    Buf *to = pipeline->join ? &batch->fragments : &batch->in;
    for (const Sorted *record = NULL;
         to->len < pipeline->run->settings.block_size && (record = sorter_peek(pipeline->drained));) {
        buf_add_str(to, record->bytes);
        if (!sorter_next(pipeline->drained, &batch->error))
            return STEP_FAILED;
    }
    return step(run_may_go_on(pipeline->run, &batch->error));
}

/* The inputs of one source take turns, so that all reach each dispatch at about the same time. */
static Step cut(void *context, void *slot) {
    Pipeline *pipeline = context;
    ((Batch *)slot)->keeps_members = pipeline->consumer->takes_members;
    if (pipeline->drained)
        return cut_drained(pipeline, slot);
    while (pipeline->next < pipeline->readers.len && pipeline->readers.at[pipeline->next].exhausted)
        pipeline->next++;
    if (pipeline->next == pipeline->readers.len)
        return STEP_END;
    BlockReader *reader = &pipeline->readers.at[pipeline->next];
    uint32_t inputs = reader->join && !pipeline->gathered ? reader->join->input_count - reader->join_input : 1;
    for (BlockReader *other = reader + 1, *end = reader + inputs; other < end; other++)
        if (!other->exhausted && block_reader_progress(other) < block_reader_progress(reader))
            reader = other;
    bool ok = block_reader_cut(pipeline->run, reader, slot);
    if (inputs > MOST_OPEN_INPUTS)
        stream_park(&reader->stream);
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
    const BlockReader *reader = batch->reader;
    batch_clear(batch);
    reader->input->facts.reader->decode(batch);
    facts_check(reader->part, batch, reader->counts);
    if (reader->join)
        fragments_fold(reader->join, reader->join_input, batch);
    else if (reader->part->facts.tables & ~reader->wanted)
        keep_wanted(batch, reader->wanted);
}

static Step decode(void *context, void *slot) {
    (void)context;
    Batch *batch = slot;
    if (batch->reader)
        decode_batch(batch);
    else
        for (const char *cursor = batch->in.at; batch->in.len && cursor < batch->in.at + batch->in.len;)
            vec_push(&batch->rows, row_unpack(&cursor));
    return STEP_NEXT;
}

static Step assemble(void *context, void *slot) {
    Pipeline *pipeline = context;
    Batch *batch = slot;
    const BlockReader *reader = batch->reader;
    if (!reader)
        return STEP_NEXT;
    if (!block_reader_confirm(batch, decode_batch))
        return STEP_FAILED;
    facts_keep_collectives(reader->part, batch);
    if (pipeline->joins_pairs && !reader->part->layout)
        pairs_join(&batch->reader->pairs, batch, reader->part);
    if (!reader->join || pipeline->gathered)
        return step(!reader->join || sorting_join_add(reader->join, pipeline->gathered, batch));
    if (streaming_join_take(reader->join, reader->join_input, batch, MAX(pipeline->sort_budget, LEAST_WINDOW)))
        return STEP_NEXT;
    pipeline->run->joins_by_sorting = true;
    return step(fail_as(&batch->error, ERROR_REPLAN, "%s is out of step, so dispatches are put together by sorting",
                        reader->input->location.path));
}

static void remove_dropped_rows(Batch *batch) {
    size_t kept = 0;
    VEC_EACH (row, batch->rows)
        if (!row->dropped)
            batch->rows.at[kept++] = *row;
    batch->rows.len = kept;
}

static Step shape(void *context, void *slot) {
    const Pipeline *pipeline = context;
    Batch *batch = slot;
    const JoinPlan *join = join_of(pipeline, batch);
    if (join)
        fragments_combine(join, batch);
    /* Rows that were sorted by time had their shape before. */
    if (!batch->reader && !join)
        return STEP_NEXT;
    const Plan *plan = &pipeline->run->plan;
    if (!pipeline->consumer->order && !pipeline->consumer->encode)
        return STEP_NEXT;
    if (!shift_batch(batch) || (pipeline->consumer->takes_events && !rows_to_events(batch)))
        return STEP_FAILED;
    if (pipeline->filter)
        filter_mark(pipeline->filter, batch);
    if (pipeline->consumer->takes_all)
        return STEP_NEXT;
    if (pipeline->filter)
        remove_dropped_rows(batch);
    if (!pipeline->consumer->takes_events && plan->table >= TABLE_API)
        events_to_calls(batch, plan->table);
    else if (!pipeline->consumer->takes_events && plan->table != TABLE_EVENTS)
        events_to_dispatches(batch);
    return step(pipeline->consumer->takes_events || plan->table != TABLE_EVENTS ||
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
    Pipeline *pipeline = context;
    Batch *batch = slot;
    const JoinPlan *join = join_of(pipeline, batch);
    if (join && fragments_learn_repeats(join, batch))
        pipeline->run->plan_is_stale = true;
    if (pipeline->pruner && batch->events.len)
        arrows_prune(&pipeline->pruner->sources[batch->events.at[0].part->plan.source->id].arrows, batch);
    pipeline->run->untimed += batch->untimed;
    if (pipeline->by_time)
        return step(sort_by_time(pipeline->by_time, batch));
    return step(!pipeline->consumer->order || pipeline->consumer->order(pipeline->consumer, batch));
}

static Step encode(void *context, void *slot) {
    const Pipeline *pipeline = context;
    Batch *batch = slot;
    if (pipeline->output && pipeline->consumer->encode && batch_records(batch)) {
        pipeline->consumer->encode(pipeline->consumer, batch);
        output_pack(pipeline->output, &batch->out);
    }
    return STEP_NEXT;
}

static Step commit(void *context, void *slot) {
    Pipeline *pipeline = context;
    Batch *batch = slot;
    run_advance(pipeline->run, batch->file_bytes);
    return step(!pipeline->output || output_write(pipeline->output, &batch->out, &batch->error));
}

/* Runs what is queued, and empties the queue. */
static bool pump(Pipeline *pipeline) {
    static const Stage stages[] = {{cut, true},    {decode, false}, {assemble, true}, {shape, false},
                                   {number, true}, {encode, false}, {commit, true}};
    bool ok = (!pipeline->readers.len && !pipeline->drained) ||
              block_readers_run(pipeline->run, stages, COUNT_OF(stages), pipeline);
    block_readers_free(&pipeline->readers);
    sorter_free(pipeline->drained);
    pipeline->drained = NULL;
    pipeline->next = 0;
    return ok;
}

static void queue_join_inputs(Pipeline *pipeline, JoinPlan *join) {
    streaming_join_free(join);
    for (uint32_t i = 0; i < join->input_count; i++) {
        BlockReader *reader = block_readers_add(&pipeline->readers, join->inputs[i].part->input, join->inputs[i].part);
        reader->join = join;
        reader->join_input = i;
    }
}

static bool join_by_sorting(Pipeline *pipeline, JoinPlan *join) {
    if (!pump(pipeline))
        return false;
    queue_join_inputs(pipeline, join);
    pipeline->gathered = sorter_new(pipeline->sort_budget);
    bool ok = pump(pipeline);
    if (ok)
        pipeline->drained = sorting_join_finish(pipeline->run, join, pipeline->gathered, pipeline->sort_budget);
    else
        sorter_free(pipeline->gathered);
    pipeline->gathered = NULL;
    pipeline->join = join;
    ok = ok && pipeline->drained && pump(pipeline);
    pipeline->join = NULL;
    return ok;
}

/* The part's tables that go to the output as they are, not by way of its source's join. */
static TableSet direct_tables(const Run *run, const Part *part) {
    TableSet assembled = part->plan.source->join && part->layout ? TABLE_BIT(TABLE_DISPATCHES) : 0;
    return part_is_streamed(run, part) ? part->plan.gives & run->plan.reads & ~assembled : 0;
}

static bool stream_sources(Pipeline *pipeline) {
    Run *run = pipeline->run;
    VEC_EACH (each, run->plan.sources) {
        Source *source = *each;
        VEC_EACH (part, source->parts) {
            TableSet wanted = direct_tables(run, *part);
            if (wanted)
                block_readers_add(&pipeline->readers, (*part)->input, *part)->wanted = wanted;
        }
        if (source->join && !run->joins_by_sorting)
            queue_join_inputs(pipeline, source->join);
        else if (source->join && !join_by_sorting(pipeline, source->join))
            return false;
    }
    return pump(pipeline);
}

static bool put(Pipeline *pipeline, void (*write)(Consumer *, Buf *)) {
    Buf text = {0};
    if (write)
        write(pipeline->consumer, &text);
    bool ok = !pipeline->output || output_put(pipeline->output, buf_str(&text), &pipeline->run->error);
    buf_free(&text);
    return ok;
}

bool pipeline_look(Run *run, Consumer *consumer, TableSet tables, const Filter *filter) {
    Pipeline pipeline = {.run = run, .consumer = consumer, .filter = filter, .joins_pairs = true};
    uint64_t bytes = 0;
    VEC_EACH (source, run->plan.sources) {
        VEC_EACH (part, (*source)->parts) {
            if (!(*source)->selected || (*part)->plan.pass || (*part)->plan.also_in_timeline ||
                !((*part)->plan.gives & (*part)->facts.tables & tables))
                continue;
            BlockReader *reader = block_readers_add(&pipeline.readers, (*part)->input, *part);
            reader->wanted = (*part)->plan.gives & tables;
            bytes += block_reader_size(reader);
        }
    }
    run_begin_phase(run, "reading", bytes);
    return pump(&pipeline);
}

bool pipeline_run(Run *run, Consumer *consumer, Filter *filter, Output *output) {
    run->untimed = 0;
    /* A join has two sorters at a time. */
    size_t sorters = (run->joins_by_sorting ? 2 : 0) + (size_t)run->settings.sort_by_time;
    Pipeline pipeline = {.run = run,
                         .consumer = consumer,
                         .output = output,
                         .filter = filter,
                         .pruner = consumer->takes_events ? filter : NULL,
                         .joins_pairs = filter || !consumer->takes_events,
                         .sort_budget = run->settings.memory / MAX(sorters, 1)};
    uint64_t bytes = 0;
    VEC_EACH (part, run->plan.parts)
        if (part_is_streamed(run, *part))
            bytes += block_reader_size(&(BlockReader){.input = (*part)->input, .part = *part});
    run_begin_phase(run, output ? "merging" : "checking", bytes);
    Sorter *by_time = pipeline.by_time =
        run->settings.sort_by_time && consumer->order ? sorter_new(pipeline.sort_budget) : NULL;
    bool ok = put(&pipeline, consumer->begin) && stream_sources(&pipeline);
    if (ok && run->plan_is_stale)
        ok = fail_as(&run->error, ERROR_REPLAN, "a dispatch has a counter more than once");
    ok = ok && (!by_time || sorter_start(by_time, &run->error));
    pipeline.by_time = NULL;
    pipeline.drained = ok ? by_time : NULL;
    if (!ok)
        sorter_free(by_time);
    ok = ok && pump(&pipeline) && put(&pipeline, consumer->end);
    block_readers_free(&pipeline.readers);
    return ok;
}
