#include "activity/attribution.h"

#include "activity/launches.h"
#include "activity/ranges.h"

/* Ids repeat where a source is several recordings. This many launches or operators with one id are told apart. */
#define MOST_HOLDERS 4096

typedef enum { IS_OPERATOR, IS_LAUNCH, IS_GPU_WORK } Kind;

typedef struct {
    TimeSpan span; /* of GPU work: its launch's, once that is found */
    uint64_t thread;
    int64_t external_id;
    Charge charge; /* of GPU work: its own time; of an operator: that of the work that names it */
    uint32_t name;
    uint8_t kind;
    uint8_t orphan; /* the Orphan row that GPU work goes to if no operator has it */
    bool is_kept;
    bool is_launched; /* of GPU work: by a call that an operator may lie around */
} Tuple;

typedef VEC(Tuple) Tuples;

/* A launch or an operator sorts before the GPU work that refers to its id. */
static bool add_by_id(Attribution *self, Sorter **sorter, int64_t id, const Tuple *tuple) {
    *sorter = *sorter ? *sorter : sorter_new(self->budget);
    return sorter_add(*sorter, (SortKey){{(uint64_t)id, tuple->kind, sort_signed(tuple->span.start)}}, BYTES_OF(*tuple),
                      self->error);
}

/* Of those that start together, the longer is the outer. */
static bool add_by_time(Attribution *self, const Tuple *tuple) {
    uint64_t length = span_length(tuple->span);
    uint64_t order = tuple->kind == IS_GPU_WORK ? UINT64_MAX : ~length >> 2 | (uint64_t)tuple->kind << 62;
    self->by_time = self->by_time ? self->by_time : sorter_new(self->budget);
    return sorter_add(self->by_time, (SortKey){{tuple->thread, sort_signed(tuple->span.start), order}},
                      BYTES_OF(*tuple), self->error);
}

static void add_orphan(Attribution *self, Orphan orphan, Charge charge, bool is_kept) {
    self->orphans[orphan].records += is_kept;
    self->orphans[orphan].ns += charge.ns;
    self->orphans[orphan].collective_ns += MIN(charge.collective_ns, charge.ns);
}

bool attribution_take(Attribution *self, const Record *record, Error *error) {
    Tuple tuple;
    memset(&tuple, 0, sizeof tuple); /* its padding may be spilled */
    tuple.span = record->span;
    tuple.is_kept = !record->dropped;
    self->error = error;
    if (record_is_gpu_time(record)) {
        int64_t launch = launched_id(record->kind, record->correlation);
        tuple.kind = IS_GPU_WORK;
        tuple.external_id = record->external_id;
        *(record->dropped ? &tuple.charge.unnamed_ns : &tuple.charge.ns) = record_duration(record);
        if (record->kind == RECORD_KERNEL && labels_of(self->labels, record)->is_collective)
            tuple.charge.collective_ns = record_duration(record);
        self->has_gpu_records = true;
        self->has_external_ids |= tuple.external_id && tuple.external_id != launch;
        return record->dropped == DROPPED || add_by_id(self, &self->by_correlation, launch, &tuple);
    }
    bool is_call = record->kind == RECORD_API_CALL && record->is_placed;
    if (!is_call && !record_is_operator(record))
        return true;
    tuple.thread = record->thread;
    tuple.name = labels_add_record(self->labels, record);
    if (!is_call)
        return record->external_id ? add_by_id(self, &self->by_external_id, record->external_id, &tuple)
                                   : add_by_time(self, &tuple);
    int64_t launch = launching_id(record->kind, record->correlation);
    tuple.kind = IS_LAUNCH;
    self->has_launches |= launch != 0;
    return add_by_time(self, &tuple) && (!launch || add_by_id(self, &self->by_correlation, launch, &tuple));
}

/* What to do with the tuples of one id. `holder` is the launch or operator that has the id, or NULL. */
typedef struct {
    bool (*match)(Attribution *self, Tuple *work, Tuple *holder, uint64_t id);
    bool (*release)(Attribution *self, const Tuple *holder); /* may be NULL */
} Join;

static bool release_all(Attribution *self, const Join *join, Tuples *holders) {
    VEC_EACH (holder, *holders)
        if (join->release && !join->release(self, holder))
            return false;
    holders->len = 0;
    return true;
}

/* Work goes to the last holder of its id that started before it, or else to the first. Frees the sorter. */
static bool join_by_id(Attribution *self, Sorter **sorter, const Join *join) {
    Error *error = self->error;
    Tuples holders = {0};
    size_t latest = 0;
    uint64_t id = 0;
    bool ok = !*sorter || sorter_start(*sorter, error);
    for (const Sorted *record = NULL; ok && *sorter && (record = sorter_peek(*sorter));) {
        Tuple tuple = *(const Tuple *)record->bytes.at;
        if (record->key.part[0] != id) {
            ok = release_all(self, join, &holders);
            id = record->key.part[0];
            latest = 0;
        }
        if (tuple.kind == IS_GPU_WORK) {
            while (latest + 1 < holders.len && holders.at[latest + 1].span.start <= tuple.span.start)
                latest++;
            ok = ok && join->match(self, &tuple, holders.len ? &holders.at[latest] : NULL, id);
        } else if (holders.len < MOST_HOLDERS) {
            vec_push(&holders, tuple);
        } else {
            ok = ok && (!join->release || join->release(self, &tuple));
        }
        ok = ok && sorter_next(*sorter, error);
    }
    ok = ok && release_all(self, join, &holders);
    vec_free(&holders);
    sorter_free(*sorter);
    *sorter = NULL;
    return ok;
}

static bool match_operator(Attribution *self, Tuple *work, Tuple *holder, uint64_t id) {
    (void)id;
    if (holder) {
        holder->charge.ns += work->charge.ns;
        holder->charge.collective_ns += work->charge.collective_ns;
        holder->charge.unnamed_ns += work->charge.unnamed_ns;
        return true;
    }
    if (work->is_launched)
        return add_by_time(self, work);
    add_orphan(self, (Orphan)work->orphan, work->charge, work->is_kept);
    return true;
}

static bool match_launch(Attribution *self, Tuple *work, Tuple *launch, uint64_t id) {
    if (launch) {
        work->span = launch->span;
        work->thread = launch->thread;
        work->is_launched = !self->labels->list.at[launch->name].launches_graph;
        work->orphan = ORPHAN_OF_GRAPH;
    } else {
        work->orphan = id && self->has_launches ? ORPHAN_BEFORE_WINDOW : ORPHAN_UNATTRIBUTED;
    }
    /* In old traces the external id only repeats the correlation id, and names no operator. */
    bool follows_id = work->external_id && self->has_external_ids;
    return follows_id ? add_by_id(self, &self->by_external_id, work->external_id, work)
                      : match_operator(self, work, NULL, 0);
}

/* An operator or a call of the runtime that has begun and not ended. */
typedef struct {
    TimeSpan span;
    Call call;
    size_t owner; /* how deep the innermost operator is, itself included, or 0 */
    size_t children;
    bool is_operator, is_wanted;
} Frame;

typedef struct {
    VEC(Frame) frames;
    IntMap open; /* for each name, how many of its calls are open, plus 1 */
    void (*visit)(void *context, const Call *call);
    void *context;
} Stack;

static Frame *top_of(const Stack *stack) {
    return stack->frames.len ? &stack->frames.at[stack->frames.len - 1] : NULL;
}

static void pop(Stack *stack) {
    Frame frame = stack->frames.at[--stack->frames.len], *parent = top_of(stack);
    frame.call.total_gpu += frame.call.self_gpu;
    if (parent)
        parent->call.total_gpu += frame.call.total_gpu;
    if (!frame.is_operator)
        return;
    intmap_put(&stack->open, frame.call.name, intmap_get(&stack->open, frame.call.name) - 1);
    stack->visit(stack->context, &frame.call);
}

static void charge(Frame *frame, Charge charge) {
    uint64_t counted = charge.ns + (frame->is_wanted ? charge.unnamed_ns : 0);
    frame->call.self_gpu += counted;
    frame->call.collective_gpu += MIN(charge.collective_ns, counted);
}

/* An operator that outlasts another is not inside it. A launch may seem to outlast its operator, because of rounding,
 * and is still inside it. */
static bool has_ended(const Frame *frame, const Tuple *next) {
    bool is_same_instant = frame->span.start == next->span.start && frame->span.end >= next->span.end;
    return (frame->span.end <= next->span.start && !is_same_instant) ||
           (next->kind == IS_OPERATOR && (frame->span.end < next->span.end || !frame->is_operator));
}

static void push(Stack *stack, const Tuple *tuple) {
    Frame *parent = top_of(stack);
    Frame frame = {.span = tuple->span, .is_operator = tuple->kind == IS_OPERATOR};
    frame.span.end = parent ? MAX(MIN(frame.span.end, parent->span.end), frame.span.start) : frame.span.end;
    frame.call = (Call){.name = tuple->name, .is_kept = tuple->is_kept, .self_cpu = span_length(frame.span)};
    frame.owner = frame.is_operator ? stack->frames.len + 1 : parent ? parent->owner : 0;
    frame.is_wanted = (parent && parent->is_wanted) || (frame.is_operator && tuple->is_kept);
    if (parent) {
        parent->call.self_cpu -= MIN(frame.call.self_cpu, parent->call.self_cpu);
        parent->call.only_recurses = !parent->children++ && frame.is_operator && tuple->name == parent->call.name;
    }
    if (frame.is_operator) {
        uint64_t open = intmap_get(&stack->open, tuple->name);
        frame.call.is_outermost = open <= 1;
        intmap_put(&stack->open, tuple->name, MAX(open, 1) + 1);
        charge(&frame, tuple->charge);
    }
    vec_push(&stack->frames, frame);
}

static bool nest(Attribution *self, Stack *stack) {
    Sorter *sorter = self->by_time;
    uint64_t thread = 0;
    bool ok = !sorter || sorter_start(sorter, self->error);
    for (const Sorted *record = NULL; ok && sorter && (record = sorter_peek(sorter));) {
        const Tuple *tuple = (const Tuple *)record->bytes.at;
        while (stack->frames.len && (tuple->thread != thread || has_ended(top_of(stack), tuple)))
            pop(stack);
        thread = tuple->thread;
        if (tuple->kind != IS_GPU_WORK)
            push(stack, tuple);
        else if (stack->frames.len && top_of(stack)->owner)
            charge(&stack->frames.at[top_of(stack)->owner - 1], tuple->charge);
        else
            add_orphan(self, ORPHAN_UNATTRIBUTED, tuple->charge, tuple->is_kept);
        ok = sorter_next(sorter, self->error);
    }
    while (stack->frames.len)
        pop(stack);
    return ok;
}

bool attribution_settle(Attribution *self, void (*visit)(void *context, const Call *call), void *context,
                        Error *error) {
    self->error = error;
    Stack stack = {.visit = visit, .context = context};
    bool ok = join_by_id(self, &self->by_correlation, &(Join){match_launch, NULL}) &&
              join_by_id(self, &self->by_external_id, &(Join){match_operator, add_by_time}) && nest(self, &stack);
    vec_free(&stack.frames);
    intmap_free(&stack.open);
    return ok;
}

void attribution_free(Attribution *self) {
    sorter_free(self->by_correlation);
    sorter_free(self->by_external_id);
    sorter_free(self->by_time);
    *self = (Attribution){.labels = self->labels, .budget = self->budget};
}
