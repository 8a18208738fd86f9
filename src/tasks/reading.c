/* A reading that is divided. All tasks read their sources at once, and keep what they make of each in a spool: the
 * output's bytes, or the totals. Task 0 then fetches those in the order of the sources. */
#include "model/division.h"
#include "plan/planner.h"
#include "tasks/far_files.h"
#include "tasks/sites.h"
#include "tasks/sources.h"
#include "tasks/team.h"

/* Task 0 holds a piece of each task's spool, and about this much in all. */
#define FETCHED_BYTES ((size_t)32 << 20)
#define MOST_FETCHED ((size_t)2 << 20)
#define LEAST_FETCHED ((size_t)64 << 10)

/* What the leader asks of the tasks. */
typedef struct {
    size_t outlet_count;
    bool is_repeat; /* the consumers of the last reading go on, since a new one might start from other totals */
    bool is_filtered, joins, joins_by_sorting;
    bool encodes, is_terminal;
    Compression compression;
    TimeSpan window;
} Details;

/* What one source gave. */
typedef struct {
    uint64_t count; /* see Division */
    uint64_t records[MOST_DESTINATIONS], untimed[MOST_DESTINATIONS];
} Yield;

/* A piece of output, whose packed bytes follow it. One of no length ends a source. */
typedef struct {
    uint64_t length, packed;
    uint32_t crc;
} PieceHead;

typedef struct {
    Wire wire;
    Spill *spill;
    Error error;
} Spool;

typedef struct {
    Turns turns;
    Details details;
    uint64_t *starts; /* by Source_ID, the writer's count before it */
    Wire yields;
    Spool spool;
    Output output;
} OwnReading;

static void write_spool(Wire *wire) {
    Spool *spool = (Spool *)wire;
    if (!spool->error.kind)
        spill_add(spool->spill, buf_str(&wire->bytes), &spool->error);
    wire->bytes.len = 0;
}

static bool spool_is_sound(const Spool *spool, Error *error) {
    if (spool->error.kind)
        *error = spool->error;
    return !spool->error.kind;
}

static bool spool_piece(Output *output, Str packed, uint64_t length, uint32_t crc, Error *error) {
    OwnReading *self = (OwnReading *)(void *)((char *)output - offsetof(OwnReading, output));
    wire_bytes(&self->spool.wire, &(PieceHead){length, packed.len, crc}, sizeof(PieceHead));
    wire_bytes(&self->spool.wire, (void *)packed.at, packed.len);
    return spool_is_sound(&self->spool, error);
}

static void open_consumer(Outlet *outlet, const Details *details) {
    if (outlet->consumer)
        outlet->consumer->free(outlet->consumer);
    outlet->consumer = outlet->division->open(outlet->selection, outlet->variant);
    outlet->consumer->window = details->window;
    outlet->consumer->is_filtered = details->is_filtered;
}

static bool begin_source(SourceTurns *turns, const Source *source) {
    OwnReading *self = (OwnReading *)turns;
    if (!turns_begin(turns, source))
        return false;
    for (size_t i = 0; i < self->details.outlet_count; i++) {
        Outlet *outlet = &self->turns.task->outlets[i];
        if (outlet->division->pool)
            open_consumer(outlet, &self->details);
        if (outlet->division->begin_source)
            outlet->division->begin_source(outlet->consumer, self->starts[source->id]);
        outlet->consumer->records = outlet->untimed = 0;
    }
    return true;
}

static bool end_source(SourceTurns *turns, const Source *source, Error *error) {
    OwnReading *self = (OwnReading *)turns;
    Yield yield = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->details.outlet_count; i++) {
        Outlet *outlet = &self->turns.task->outlets[i];
        Buf last = {0};
        if (outlet->division->end_source)
            yield.count = outlet->division->end_source(outlet->consumer, &last) - self->starts[source->id];
        if (outlet->output)
            ok = output_put(outlet->output, buf_str(&last), error) && spool_piece(outlet->output, STR(""), 0, 0, error);
        if (outlet->division->pool)
            ok = outlet->division->pool(outlet->consumer, source, &self->spool.wire, error);
        buf_free(&last);
        yield.records[i] = outlet->consumer->records;
        yield.untimed[i] = outlet->untimed;
    }
    WIRE(&self->yields, yield);
    return ok && spool_is_sound(&self->spool, error) && turns_end(turns, source, error);
}

/* A selection that is not the plan's is one for looking ahead, and is made in `room`, which only the receiver gives. */
static void wire_outlet(Wire *wire, Plan *plan, Outlet *outlet, Selection *room) {
    const Selection *own = outlet->selection;
    size_t table = 0;
    while (table < TABLE_COUNT && own != &plan->tables[table])
        table++;
    table = wire_number(wire, table);
    bool is_main = wire_number(wire, own == &plan->main);
    TableSet reads = (TableSet)wire_number(wire, wire->receives ? 0 : own->reads);
    WIRE_FIXED(wire, outlet->division);
    WIRE(wire, outlet->variant);
    if (!room)
        return;
    outlet->selection = is_main ? &plan->main : table < TABLE_COUNT ? &plan->tables[table] : room;
    if (outlet->selection == room)
        *room = selection_for_looking(plan, reads, false);
}

static void read_own(Task *task, Wire *order, Wire *answer) {
    Merge *merge = &task->merge;
    OwnReading self = {.spool = {.wire.turn = write_spool, .spill = &task->spool}};
    const Details *details = &self.details;
    Selection rooms[MOST_DESTINATIONS];
    turns_open(&self.turns, task, order);
    self.turns.turns = (SourceTurns){begin_source, end_source};
    WIRE(order, self.details);
    self.starts = wire_array(order, NULL, merge->plan.sources.len * sizeof *self.starts);
    self.output =
        (Output){.compression = details->compression, .is_terminal = details->is_terminal, .divert = spool_piece};
    for (size_t i = 0; i < details->outlet_count; i++) {
        wire_outlet(order, &merge->plan, &task->outlets[i], &rooms[i]);
        task->outlets[i].output = details->encodes ? &self.output : NULL;
        if (!details->is_repeat)
            open_consumer(&task->outlets[i], details);
    }
    VEC_EACH (source, merge->filter.sources)
        source->arrows.last = (LastSlice){0};
    merge->joins_by_sorting = details->joins_by_sorting;
    spill_free(&task->spool);
    bool ok = pipeline_run(&merge->run, &(Reading){"", task->outlets, details->outlet_count,
                                                   details->is_filtered ? &merge->filter : NULL,
                                                   details->joins ? &merge->joins_by_sorting : NULL});
    write_spool(&self.spool.wire);
    /* A spool that has never been written stays in memory. */
    ok = ok && spool_is_sound(&self.spool, &merge->run.error) &&
         (!task->spool.open || spill_flush(&task->spool, &merge->run.error));
    turns_close(&self.turns, ok, answer);
    Location spool = {NULL, task->spool.size, &task->spool, .site = site_of_task(team_task())};
    WIRE(answer, spool);
    wire_bytes(answer, self.yields.bytes.at, self.yields.bytes.len);
    buf_free(&self.yields.bytes);
    buf_free(&self.spool.wire.bytes);
    free(self.starts);
}

/* One task's spool, as task 0 reads it. */
typedef struct {
    Wire wire;
    Location location;
    uint64_t offset;
} Fetcher;

static void fetch_spool(Wire *wire) {
    Fetcher *self = (Fetcher *)wire;
    size_t most = MIN(MAX(FETCHED_BYTES / team_size(), LEAST_FETCHED), MOST_FETCHED);
    Error error = {0};
    wire->bytes.len = wire->used = 0;
    if (!far_files_fetch(&self->location, self->offset, MIN(self->location.size - self->offset, most), &wire->bytes,
                         &error))
        team_fail(error.text);
    self->offset += wire->bytes.len;
}

typedef struct {
    Leader *leader;
    Run *run;
    const Reading *reading;
    const Plan *plan;
    uint64_t *starts;
    Fetcher *fetchers; /* by task */
    Yield total;
} Collection;

/* Has the tasks read their sources, and leaves the results in their spools. */
static bool order_reading(Collection *self, bool encodes, bool is_repeat) {
    const Reading *reading = self->reading;
    const Outlet *first = &reading->outlets[0];
    Leader *leader = self->leader;
    Details details = {reading->outlet_count,
                       is_repeat,
                       reading->filter != NULL,
                       reading->joins_by_sorting != NULL,
                       reading->joins_by_sorting && *reading->joins_by_sorting,
                       encodes,
                       encodes && first->output->is_terminal,
                       encodes ? first->output->compression : COMPRESSION_NONE,
                       first->consumer->window};
    Wire order = reading_order_new(leader, read_own, self->plan, !is_repeat);
    WIRE(&order, details);
    wire_array(&order, self->starts, self->plan->sources.len * sizeof *self->starts);
    for (size_t i = 0; i < reading->outlet_count; i++)
        wire_outlet(&order, (Plan *)self->plan, &reading->outlets[i], NULL);
    order_give(leader, &order);
    if (!answers_take_news(leader, self->run, self->plan, reading->joins_by_sorting))
        return false;
    for (uint32_t task = 0; task < team_size(); task++) {
        self->fetchers[task] = (Fetcher){.wire = {.receives = true, .texts = &leader->texts, .turn = fetch_spool}};
        WIRE(&leader->answers[task], self->fetchers[task].location);
        self->fetchers[task].location.path = "";
    }
    self->total = (Yield){0};
    if (first->division->shown && !leader->counts)
        leader->counts = mem_new(self->plan->sources.len, sizeof *leader->counts);
    FOR_EACH (source, self->plan->sources) {
        Yield yield = {0};
        if (source->selected)
            WIRE(&leader->answers[leader->readers[source->id]], yield);
        if (first->division->shown)
            leader->counts[source->id] = yield.count;
        for (size_t i = 0; i < reading->outlet_count; i++) {
            self->total.records[i] += yield.records[i];
            self->total.untimed[i] += yield.untimed[i];
        }
    }
    return true;
}

/* Sets the count before each source from what the last reading showed, or else guesses that each adds one. Returns
 * whether that changes any byte of the output. */
static bool update_starts(Collection *self) {
    const Outlet *outlet = &self->reading->outlets[0];
    uint64_t count = 0;
    bool changes = false;
    FOR_EACH (source, self->plan->sources) {
        bool streams = false;
        FOR_EACH (part, source->parts)
            streams |= selection_use(outlet->selection, part)->streams != 0;
        changes |= streams && outlet->division->shown(outlet->consumer, count) !=
                                  outlet->division->shown(outlet->consumer, self->starts[source->id]);
        self->starts[source->id] = count;
        count += self->leader->counts ? self->leader->counts[source->id] : streams;
    }
    return changes;
}

/* Where rows are numbered, no guess will do, so a reading without output counts them first. */
static bool order_encoding(Collection *self) {
    const Outlet *outlet = &self->reading->outlets[0];
    bool is_repeat = false;
    update_starts(self);
    if (!self->leader->counts && plan_count_selected(self->plan) > 1 &&
        outlet->division->shown(outlet->consumer, 1) != outlet->division->shown(outlet->consumer, 2)) {
        run_say(self->run, RM_INFO, "each task counts its rows first, since they are numbered across sources");
        if (!order_reading(self, false, false))
            return false;
        update_starts(self);
        is_repeat = true;
    }
    for (int tries = 0; tries < 3; tries++, is_repeat = true) {
        if (!order_reading(self, true, is_repeat))
            return false;
        if (!update_starts(self))
            return true;
        run_say(self->run, RM_INFO, "encoding again, since the first source has no records");
    }
    return fail(&self->run->error, "the input changed while it was read");
}

static bool write_source(Wire *wire, Output *output, Buf *packed, Error *error) {
    for (;;) {
        PieceHead head;
        WIRE(wire, head);
        if (!head.length)
            return true;
        wire_bytes(wire, buf_reserve(packed, head.packed), head.packed);
        if (!output_write_packed(output, (Str){packed->at, head.packed}, head.length, head.crc, error))
            return false;
    }
}

static bool collect(Collection *self) {
    const Reading *reading = self->reading;
    Error *error = &self->run->error;
    Buf packed = {0};
    bool ok = true;
    FOR_EACH (source, self->plan->sources) {
        Wire *wire = &self->fetchers[self->leader->readers[source->id]].wire;
        for (size_t i = 0; ok && source->selected && i < reading->outlet_count; i++) {
            const Outlet *outlet = &reading->outlets[i];
            ok = run_may_go_on(self->run, error) &&
                 (!outlet->output || write_source(wire, outlet->output, &packed, error)) &&
                 (!outlet->division->pool || outlet->division->pool(outlet->consumer, source, wire, error));
        }
    }
    for (size_t i = 0; i < reading->outlet_count; i++) {
        reading->outlets[i].consumer->records = self->total.records[i];
        reading->outlets[i].untimed = self->total.untimed[i];
    }
    buf_free(&packed);
    return ok;
}

bool tasks_read(Run *run, const Reading *reading) {
    const Plan *plan = reading->outlets[0].selection->plan;
    Collection self = {leader_of(run),
                       run,
                       reading,
                       plan,
                       mem_new(plan->sources.len, sizeof(uint64_t)),
                       .fetchers = mem_new(team_size(), sizeof(Fetcher))};
    bool ok =
        (reading->outlets[0].output ? order_encoding(&self) : order_reading(&self, false, false)) && collect(&self);
    for (uint32_t task = 0; task < team_size(); task++)
        buf_free(&self.fetchers[task].wire.bytes);
    free(self.fetchers);
    free(self.starts);
    return ok;
}
