/* Goes through a source's CPU slices in order of time, with a stack of the open ones for each thread. */
#include "activity/attribution.h"

/* This many ranges of one thread may overlap others without nesting. Further ones end where they are outlasted. */
#define MOST_OUTLASTED 64

/* A slice that has begun and not ended. */
typedef struct {
    TimeSpan span;
    Call call;
    uint64_t launched_before; /* its thread's `launched_ns` when it began */
    uint64_t all_before;      /* likewise its `all_ns` */
    size_t owner;             /* how deep the innermost operator or range is, itself included, or 0 */
    size_t children;
    Stay stay; /* where the thread is while this is the innermost slice */
    bool is_wanted, is_in_graph;
    bool is_first_kept; /* it is a range that is kept, and lies in no other such of its name */
} Frame;

typedef VEC(Frame) Frames;

typedef struct {
    Frames frames;
    Frames modules;       /* these are no operators, so they take nothing from the frames around them */
    Frames outlasted;     /* ranges that are still open, though a later one that outlasts them has taken their place */
    uint64_t launched_ns; /* the GPU time that it, and the threads that borrow its ranges, have launched so far */
    uint64_t all_ns;      /* the same with all that only --name dropped */
    IntMap open_kept;     /* for each name, 2 while a frame that `is_first_kept` is open */
    IntMap open;          /* for each name, how many of its calls are open, plus 1 */
    uint32_t lender;
    Stays *stays; /* or NULL */
    Stay stay;    /* the last of those */
} Thread;

static Frame *top_of(const Frames *frames) {
    return frames->len ? &frames->at[frames->len - 1] : NULL;
}

static void note_stay(Thread *thread, int64_t time) {
    const Frame *frame = top_of(&thread->frames), *module = top_of(&thread->modules);
    Stay stay = frame ? frame->stay : (Stay){.label = NO_LABEL};
    if (module && (stay.standing != IN_RANGE || stay.start < module->span.start))
        stay = module->stay;
    if (!thread->stays || (stay.label == thread->stay.label && stay.standing == thread->stay.standing))
        return;
    stay.start = MAX(time, thread->stay.start);
    paged_push(thread->stays, &stay);
    thread->stay = stay;
}

static void count_open(Thread *thread, Call *call) {
    uint64_t open = intmap_get(&thread->open, call->name);
    call->is_outermost = open <= 1;
    intmap_put(&thread->open, call->name, MAX(open, 1) + 1);
}

static void open_range(Thread *thread, const Thread *lender, Frame *frame) {
    uint32_t name = frame->call.name;
    frame->all_before = thread->all_ns;
    frame->is_first_kept =
        intmap_get(&thread->open_kept, name) != 2 && (!lender || intmap_get(&lender->open_kept, name) != 2);
    if (frame->is_first_kept)
        intmap_put(&thread->open_kept, name, 2);
}

static void finish(const Attribution *self, Thread *thread, Frame *frame) {
    Call *call = &frame->call;
    if (call->kind != HOST_OPERATOR)
        call->total_gpu = MAX(call->total_gpu, thread->launched_ns - frame->launched_before);
    intmap_put(&thread->open, call->name, intmap_get(&thread->open, call->name) - 1);
    if (frame->is_first_kept) {
        call->range_gpu = thread->all_ns - frame->all_before;
        intmap_put(&thread->open_kept, call->name, 1);
    }
    self->visit(self->context, call);
}

static void pop(const Attribution *self, Thread *thread, Frames *frames, int64_t now) {
    Frame *frame = &frames->at[--frames->len], *parent = top_of(frames);
    Call *call = &frame->call;
    note_stay(thread, MIN(frame->span.end, now));
    if (!self->visit)
        return;
    call->total_gpu += call->self_gpu;
    if (parent)
        parent->call.total_gpu += call->total_gpu;
    if (call->kind == HOST_RANGE && frame->span.end > now && thread->outlasted.len < MOST_OUTLASTED)
        vec_push(&thread->outlasted, *frame);
    else if (call->kind != HOST_CALL)
        finish(self, thread, frame);
}

/* A range also ends where one of its name outlasts it, since that one then counts what is launched. */
static void finish_outlasted(const Attribution *self, Thread *thread, TimeSpan next, uint32_t name) {
    size_t kept = 0;
    VEC_EACH (frame, thread->outlasted) {
        if (frame->span.end <= next.start || (frame->call.name == name && frame->span.end < next.end))
            finish(self, thread, frame);
        else
            thread->outlasted.at[kept++] = *frame;
    }
    thread->outlasted.len = kept;
}

/* An operator that outlasts another is not inside it. A launch may seem to outlast its operator, because of rounding,
 * and is still inside it. */
static bool has_ended(const Frame *frame, TimeSpan next, bool is_operator) {
    if (!frame)
        return false;
    bool is_same_instant = frame->span.start == next.start && frame->span.end >= next.end;
    return (frame->span.end <= next.start && !is_same_instant) ||
           (is_operator && (frame->span.end < next.end || frame->call.kind == HOST_CALL));
}

/* Closes what has ended before the next slice, in order of time. */
static void advance(const Attribution *self, Thread *thread, TimeSpan next, bool is_operator) {
    for (;;) {
        const Frame *frame = top_of(&thread->frames), *module = top_of(&thread->modules);
        bool frame_ended = has_ended(frame, next, is_operator), module_ended = has_ended(module, next, false);
        if (!frame_ended && !module_ended)
            return;
        bool module_is_first = module_ended && (!frame_ended || module->span.end < frame->span.end);
        pop(self, thread, module_is_first ? &thread->modules : &thread->frames, next.start);
    }
}

static bool is_wanted(const Thread *thread) {
    return thread && thread->frames.len && top_of(&thread->frames)->is_wanted;
}

static Stay stay_in(const Attribution *self, const HostSlice *slice, const Frame *parent) {
    Stay outer = parent ? parent->stay : (Stay){.label = NO_LABEL};
    Standing standing = slice->kind == HOST_CALL ? IN_CALL : slice->kind == HOST_OPERATOR ? IN_OPERATOR : IN_RANGE;
    bool is_step = slice->step_kind && slice->step_kind == self->steps.kind;
    bool tells_more = standing == IN_RANGE ? !is_step : standing > outer.standing;
    return tells_more ? (Stay){slice->span.start, slice->label, standing} : outer;
}

static Frame *push(const Attribution *self, Thread *thread, const Thread *lender, const HostSlice *slice) {
    Frames *frames = slice->kind == HOST_MODULE ? &thread->modules : &thread->frames;
    vec_reserve(frames, 1);
    Frame *parent = top_of(frames), *frame = &frames->at[frames->len++];
    bool is_call = slice->kind == HOST_CALL;
    TimeSpan span = slice->span;
    span.end = parent ? MAX(MIN(span.end, parent->span.end), span.start) : span.end;
    *frame = (Frame){.span = span,
                     .call = {.name = slice->label,
                              .shapes = slice->shapes,
                              .kind = slice->kind,
                              .is_range = slice->is_range,
                              .is_kept = slice->is_kept,
                              .elapsed = span_length(slice->span),
                              .self_cpu = span_length(span)},
                     .launched_before = thread->launched_ns,
                     .owner = !is_call ? frames->len
                              : parent ? parent->owner
                                       : 0,
                     .stay = stay_in(self, slice, parent),
                     .is_wanted = (parent && parent->is_wanted) || (!is_call && slice->is_kept) || is_wanted(lender),
                     .is_in_graph = is_call && (self->labels->list.at[slice->label].launches_graph ||
                                                (parent && parent->is_in_graph))};
    if (parent) {
        parent->call.self_cpu -= MIN(frame->call.self_cpu, parent->call.self_cpu);
        parent->call.only_recurses = !parent->children++ && !is_call && slice->label == parent->call.name;
    }
    if (!is_call && self->visit)
        count_open(thread, &frame->call);
    if (slice->is_range && slice->is_kept && self->visit)
        open_range(thread, lender, frame);
    note_stay(thread, span.start);
    return frame;
}

/* The work of a graph is no one operator's own, but is in the totals of all around its launch. */
static void charge(Attribution *self, Thread *thread, Frame *frame, Charge charge) {
    if (frame->is_in_graph || !frame->owner) {
        orphans_add(&self->facts.orphans[frame->is_in_graph ? ORPHAN_OF_GRAPH : ORPHAN_UNATTRIBUTED], charge);
        frame->call.total_gpu += charge.ns;
        return;
    }
    Frame *owner = &thread->frames.at[frame->owner - 1];
    uint64_t counted = charge.ns + (owner->is_wanted ? charge.unnamed_ns : 0);
    owner->call.self_gpu += counted;
    owner->call.ahead_gpu += charge.ahead_ns + (owner->is_wanted ? charge.unnamed_ahead_ns : 0);
    owner->call.collective_gpu += MIN(charge.collective_ns, counted);
}

static void take_slice(Attribution *self, Thread *threads, const HostSlice *slice) {
    Thread *thread = &threads[slice->thread], *lender = thread->lender == NO_THREAD ? NULL : &threads[thread->lender];
    advance(self, thread, slice->span, slice->kind == HOST_RANGE || slice->kind == HOST_OPERATOR);
    finish_outlasted(self, thread, slice->span, slice->label);
    if (lender) {
        advance(self, lender, slice->span, false);
        finish_outlasted(self, lender, slice->span, NO_LABEL);
    }
    Frame *frame = push(self, thread, lender, slice);
    if (!slice->charges || !self->visit)
        return;
    Charges charges = *paged_at(&self->charges, slice->charges - 1);
    uint64_t launched =
        charges.launched_ns + (frame->is_wanted && !frame->is_in_graph ? charges.launched_unnamed_ns : 0);
    thread->launched_ns += launched;
    thread->all_ns += charges.launched_ns + charges.launched_unnamed_ns;
    if (lender) {
        lender->launched_ns += launched;
        lender->all_ns += charges.launched_ns + charges.launched_unnamed_ns;
    }
    charge(self, thread, frame, charges.own);
}

/* Of those that start together, the longer is the outer, but a call is never around an operator. */
static SortKey slice_key(const void *item) {
    const HostSlice *slice = item;
    return (SortKey){{sort_signed(slice->span.start), slice->kind == HOST_CALL, ~span_length(slice->span)}};
}

void attribution_nest(Attribution *self, bool with_stays) {
    size_t count = self->threads.list.len;
    Thread *threads = mem_new(count, sizeof *threads);
    while (with_stays && self->stays.len < count)
        vec_push(&self->stays, (Stays){.pages.pager = self->slices.pages.pager});
    for (uint32_t i = 0; i < count; i++)
        threads[i] = (Thread){.lender = host_threads_lender(&self->threads, i),
                              .stays = with_stays ? &self->stays.at[i] : NULL,
                              .stay = {INT64_MIN, NO_LABEL, IN_NOTHING}};
    paged_sort(&self->slices, slice_key);
    for (size_t i = 0; i < self->slices.len; i++) {
        HostSlice slice = *paged_at(&self->slices, i);
        take_slice(self, threads, &slice);
    }
    for (Thread *thread = threads; thread < threads + count; thread++) {
        advance(self, thread, (TimeSpan){INT64_MAX, INT64_MAX}, false);
        finish_outlasted(self, thread, (TimeSpan){INT64_MAX, INT64_MAX}, NO_LABEL);
        vec_free(&thread->outlasted);
        vec_free(&thread->frames);
        vec_free(&thread->modules);
        intmap_free(&thread->open);
        intmap_free(&thread->open_kept);
    }
    free(threads);
}

static Stay own_stay(const Stays *stays, int64_t time, int64_t *until) {
    size_t next = 0;
    PAGED_SEARCH(next, stays->len, stays, start, time);
    if (next < stays->len)
        *until = MIN(*until, paged_at(stays, next)->start);
    return next ? *paged_at(stays, next - 1) : (Stay){.label = NO_LABEL};
}

Stay attribution_stay(const Attribution *self, uint32_t thread, int64_t time, int64_t *until) {
    if (thread == NO_THREAD)
        return (Stay){.label = NO_LABEL};
    Stay own = own_stay(&self->stays.at[thread], time, until);
    uint32_t lender = own.standing == IN_RANGE ? NO_THREAD : host_threads_lender(&self->threads, thread);
    Stay borrowed = lender == NO_THREAD ? own : own_stay(&self->stays.at[lender], time, until);
    return borrowed.standing > own.standing ? borrowed : own;
}
