#include "pipeline/pipeline.h"

#include "pipeline/join.h"
#include "pipeline/views.h"
#include "reading/block_reader.h"
#include "reading/facts.h"

/* A join of more files than this closes each between blocks, to spare file descriptors. */
#define MOST_OPEN_INPUTS 4
/* Readers take memory, so the queue is run once it has about this many. */
#define MOST_QUEUED 2048
/* However little --memory is, the inputs of a streaming join may be this many bytes out of step. */
#define LEAST_WINDOW ((size_t)4 << 20)

typedef struct {
    Run *run;
    const Reading *reading;
    size_t sort_budget;
    bool has_repeats; /* a dispatch had a counter more often than the plan has columns for it */

    /* Batches come from the block readers, or else from the `drained` sorter. */
    BlockReaders readers;
    size_t next;
    Gathered gathered; /* during a sorting join, takes the readers' fragments */
    Sorter *drained;
    JoinPlan *drained_join; /* whose dispatches are being drained, or else */
    Unpack *unpack;         /* how the drained bytes become rows */
} Pipeline;

#define EACH_OUTLET(outlet, reading)                                                                                   \
    for (Outlet *outlet = (reading)->outlets; outlet < (reading)->outlets + (reading)->outlet_count; outlet++)

static Step step(bool ok) {
    return ok ? STEP_NEXT : STEP_FAILED;
}

static JoinPlan *join_of(const Pipeline *pipeline, const Batch *batch) {
    return batch->reader ? batch->reader->join : pipeline->drained_join;
}

static View *view_of(const Pipeline *pipeline, const Outlet *outlet, const Batch *batch) {
    return &batch->views.at[outlet - pipeline->reading->outlets];
}

static Step cut_drained(Pipeline *pipeline, Batch *batch) {
    if (!sorter_peek(pipeline->drained))
        return STEP_END;
    batch_clear(batch);
    batch->reader = NULL;
    batch->file_bytes = batch->in.len = 0;
    Buf *to = pipeline->drained_join ? &batch->fragments : &batch->in;
    for (const Sorted *entry = NULL;
         to->len < pipeline->run->settings.block_size && (entry = sorter_peek(pipeline->drained));) {
        buf_add_str(to, entry->bytes);
        if (!sorter_next(pipeline->drained, &batch->error))
            return STEP_FAILED;
    }
    return step(run_may_go_on(pipeline->run, &batch->error));
}

/* A consumer that takes events apart needs no text, unless they first have to be made of rows. */
static bool wants_text(const Consumer *consumer, const Part *part) {
    if (consumer->takes == TAKES_RECORDS)
        return consumer->fields & (WITH_TEXT | WITH_EVENT_TEXT);
    return !consumer->takes_members || part->layout;
}

/* The inputs of a streaming join take turns, so that all reach each dispatch at about the same time. */
static Step cut(void *context, void *slot) {
    Pipeline *pipeline = context;
    Batch *batch = slot;
    batch->keeps_members = false;
    EACH_OUTLET (outlet, pipeline->reading)
        batch->keeps_members |= outlet->consumer->takes_members;
    if (pipeline->drained)
        return cut_drained(pipeline, batch);
    while (pipeline->next < pipeline->readers.len && pipeline->readers.at[pipeline->next].exhausted)
        pipeline->next++;
    if (pipeline->next == pipeline->readers.len)
        return STEP_END;
    BlockReader *reader = &pipeline->readers.at[pipeline->next];
    uint32_t inputs =
        reader->join && !pipeline->gathered.fragments ? reader->join->input_count - reader->join_input : 1;
    for (BlockReader *other = reader + 1, *end = reader + inputs; other < end; other++)
        if (!other->exhausted && block_reader_progress(other) < block_reader_progress(reader))
            reader = other;
    bool ok = block_reader_put_off(pipeline->run, reader, batch) || block_reader_cut(pipeline->run, reader, batch);
    batch->needs_text = reader->join;
    EACH_OUTLET (outlet, pipeline->reading)
        batch->needs_text |= wants_text(outlet->consumer, reader->part);
    if (inputs > MOST_OPEN_INPUTS)
        stream_park(&reader->stream);
    return step(ok);
}

static void decode_batch(Batch *batch) {
    const BlockReader *reader = batch->reader;
    batch_clear(batch);
    reader->input->facts.reader->decode(batch);
    facts_check(reader->part, batch, reader->counts);
    if (reader->join)
        fragments_fold(reader->join, reader->join_input, batch);
}

static Step decode(void *context, void *slot) {
    const Pipeline *pipeline = context;
    Batch *batch = slot;
    if (batch->reader && !block_reader_catch_up(pipeline->run, batch))
        return STEP_FAILED;
    if (batch->reader)
        decode_batch(batch);
    else if (pipeline->unpack)
        pipeline->unpack(buf_str(&batch->in), pipeline->reading->outlets[0].selection, batch);
    return STEP_NEXT;
}

static Step confirm(void *context, void *slot) {
    Pipeline *pipeline = context;
    Batch *batch = slot;
    BlockReader *reader = batch->reader;
    if (!reader)
        return STEP_NEXT;
    if (!block_reader_confirm(batch, decode_batch))
        return STEP_FAILED;
    if (!reader->part->layout && reading_needs_slices(pipeline->reading))
        pairs_join(&reader->pairs, batch, reader->part, reading_keeps_pairs(pipeline->reading));
    if (!reader->join || pipeline->gathered.fragments)
        return step(!reader->join || sorting_join_add(reader->join, &pipeline->gathered, batch));
    if (streaming_join_take(reader->join, reader->join_input, batch, MAX(pipeline->sort_budget, LEAST_WINDOW)))
        return STEP_NEXT;
    *pipeline->reading->joins_by_sorting = true;
    return step(fail_as(&batch->error, ERROR_REPLAN, "%s is out of step, so dispatches are put together by sorting",
                        reader->input->location.path));
}

static Step shape(void *context, void *slot) {
    const Pipeline *pipeline = context;
    Batch *batch = slot;
    const JoinPlan *join = join_of(pipeline, batch);
    batch_clear_views(batch, pipeline->reading->outlet_count);
    if (join)
        fragments_combine(join, batch);
    if (!pipeline->unpack)
        return step(views_build(pipeline->reading, batch->reader ? batch->reader->part : NULL, join, batch));
    /* Rows that were held back had their shape before. */
    FOR_EACH (row, batch->rows)
        vec_push(&batch->views.at[0].rows, row);
    const Consumer *consumer = pipeline->reading->outlets[0].consumer;
    if (consumer->prepare)
        consumer->prepare(consumer, &batch->views.at[0]);
    return STEP_NEXT;
}

static Step take(void *context, void *slot) {
    Pipeline *pipeline = context;
    Batch *batch = slot;
    Filter *filter = pipeline->reading->filter;
    const JoinPlan *join = join_of(pipeline, batch);
    pipeline->has_repeats |= join && fragments_learn_repeats(join, batch);
    EACH_OUTLET (outlet, pipeline->reading) {
        View *view = view_of(pipeline, outlet, batch);
        if (filter && view->events.len)
            arrows_prune(&filter->sources.at[view->events.at[0].part->plan.source->id].arrows, &view->events);
        outlet->untimed += view->untimed;
        if (!view_is_empty(view) && !outlet->consumer->take(outlet->consumer, view)) {
            batch->error = view->error;
            return STEP_FAILED;
        }
    }
    return STEP_NEXT;
}

static Step encode(void *context, void *slot) {
    const Pipeline *pipeline = context;
    EACH_OUTLET (outlet, pipeline->reading) {
        View *view = view_of(pipeline, outlet, slot);
        if (!outlet->consumer->encode || view_is_empty(view))
            continue;
        if (outlet->output || outlet->consumer->finish)
            outlet->consumer->encode(outlet->consumer, view);
        if (outlet->output)
            output_pack(outlet->output, &view->out);
    }
    return STEP_NEXT;
}

static Step write_out(void *context, void *slot) {
    const Pipeline *pipeline = context;
    Batch *batch = slot;
    run_advance(pipeline->run, batch->file_bytes);
    RmWork *work = pipeline->run->options->work;
    EACH_OUTLET (outlet, pipeline->reading)
        if (work && outlet->output)
            work->encoded += view_of(pipeline, outlet, batch)->out.text.len;
    EACH_OUTLET (outlet, pipeline->reading)
        if (outlet->output && !output_write(outlet->output, &view_of(pipeline, outlet, batch)->out, &batch->error))
            return STEP_FAILED;
    return STEP_NEXT;
}

/* Runs what is queued through the stages, and empties the queue. */
static bool run_queued(Pipeline *pipeline) {
    static const Stage stages[] = {{cut, true},  {decode, false}, {confirm, true},  {shape, false},
                                   {take, true}, {encode, false}, {write_out, true}};
    bool ok = (!pipeline->readers.len && !pipeline->drained) ||
              block_readers_run(pipeline->run, stages, COUNT_OF(stages), pipeline);
    VEC_EACH (reader, pipeline->readers)
        if (reader->join)
            streaming_join_free(reader->join);
    block_readers_free(&pipeline->readers);
    sorter_free(pipeline->drained);
    pipeline->drained = NULL;
    pipeline->next = 0;
    return ok;
}

static void queue_join(Pipeline *pipeline, JoinPlan *join) {
    for (uint32_t i = 0; i < join->input_count; i++) {
        BlockReader *reader = block_readers_add(&pipeline->readers, join->inputs[i].part->input, join->inputs[i].part);
        reader->join = join;
        reader->join_input = i;
    }
}

static bool join_by_sorting(Pipeline *pipeline, JoinPlan *join) {
    if (!run_queued(pipeline))
        return false;
    queue_join(pipeline, join);
    pipeline->gathered.fragments = sorter_new(pipeline->sort_budget);
    bool ok = run_queued(pipeline);
    if (ok)
        pipeline->drained = sorting_join_finish(pipeline->run, join, &pipeline->gathered, pipeline->sort_budget);
    gathered_free(&pipeline->gathered);
    pipeline->drained_join = join;
    ok = ok && pipeline->drained && run_queued(pipeline);
    pipeline->drained_join = NULL;
    return ok;
}

/* Each file is read once for all outlets, and so is each join that several of them share. */
static bool queue_source(Pipeline *pipeline, const Source *source) {
    const Reading *reading = pipeline->reading;
    FOR_EACH (part, source->parts) {
        TableSet wanted = 0;
        EACH_OUTLET (outlet, reading)
            wanted |= unjoined_tables(outlet->selection, part);
        if (wanted)
            block_readers_add(&pipeline->readers, part->input, part);
    }
    EACH_OUTLET (outlet, reading) {
        JoinPlan *join = outlet->selection->joins[source->id];
        for (const Outlet *earlier = reading->outlets; join && earlier < outlet; earlier++)
            join = joins_are_alike(earlier->selection->joins[source->id], join) ? NULL : join;
        if (join && (!reading->joins_by_sorting || !*reading->joins_by_sorting))
            queue_join(pipeline, join);
        else if (join && !join_by_sorting(pipeline, join))
            return false;
    }
    return true;
}

static void announce(Run *run, const Reading *reading, const Plan *plan) {
    ReadingSize size = {0};
    bool writes = false;
    FOR_EACH (part, plan->parts) {
        TableSet streamed = 0;
        EACH_OUTLET (outlet, reading) {
            streamed |= selection_use(outlet->selection, part)->streams;
            writes |= outlet->output != NULL;
        }
        if (streamed)
            reading_size_add(&size, &(BlockReader){.input = part->input, .part = part});
    }
    run_begin_reading(run,
                      writes                      ? "merging"
                      : reading->joins_by_sorting ? "checking"
                                                  : "reading",
                      reading->purpose, size.files, size.bytes);
}

/* Writes what comes before the records, or after them. */
static bool write_edges(Run *run, const Reading *reading, bool at_end) {
    bool ok = true;
    EACH_OUTLET (outlet, reading) {
        void (*spell)(Consumer *, Buf *) = at_end ? outlet->consumer->end : outlet->consumer->begin;
        Buf text = {0};
        if (ok && spell)
            spell(outlet->consumer, &text);
        ok = ok && (!outlet->output || output_put(outlet->output, buf_str(&text), &run->error));
        ok = ok && (!at_end || !outlet->consumer->finish || outlet->consumer->finish(outlet->consumer, &run->error));
        buf_free(&text);
    }
    return ok;
}

static bool read_sources(Pipeline *pipeline, const Plan *plan) {
    SourceTurns *turns = pipeline->run->turns;
    bool ok = true;
    FOR_EACH (source, plan->sources) {
        if (!turns)
            ok = ok && queue_source(pipeline, source) && (pipeline->readers.len < MOST_QUEUED || run_queued(pipeline));
        else if (ok && turns->begin(turns, source))
            ok = queue_source(pipeline, source) && run_queued(pipeline) &&
                 turns->end(turns, source, &pipeline->run->error);
    }
    return ok && run_queued(pipeline);
}

bool pipeline_run(Run *run, const Reading *reading) {
    const Plan *plan = reading->outlets[0].selection->plan;
    bool sorts_joins = reading->joins_by_sorting && *reading->joins_by_sorting;
    Pipeline pipeline = {
        .run = run, .reading = reading, .sort_budget = settings_sort_budget(&run->settings, sorts_joins)};
    announce(run, reading, plan);
    const Divider *divider = run->options->divider;
    bool is_divided = divider && divider->divides_reading && !run->turns;
    /* A task that has only some of the sources writes only theirs. */
    bool ok = (run->turns || write_edges(run, reading, false)) &&
              (is_divided ? divider->read(run, reading) : read_sources(&pipeline, plan));
    block_readers_free(&pipeline.readers);
    if (ok && pipeline.has_repeats)
        return fail_as(&run->error, ERROR_REPLAN, "a dispatch has a counter more than once");
    return ok && (run->turns || write_edges(run, reading, true));
}

bool pipeline_release(Run *run, Outlet *outlet, Sorter *held, Unpack *unpack) {
    Reading reading = {.outlets = outlet, .outlet_count = 1};
    Pipeline pipeline = {.run = run, .reading = &reading, .drained = held, .unpack = unpack};
    if (write_edges(run, &reading, false) && sorter_start(held, &run->error))
        return run_queued(&pipeline) && write_edges(run, &reading, true);
    sorter_free(held);
    return false;
}
