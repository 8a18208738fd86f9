#include "reading/overlong.h"

#include "activity/collectives.h"

#define SHORTEST_NS 1000000
#define FEWEST_OUTLASTED 8
#define FAR_LONGER 20

/* One of `row` and `event` is NULL. */
typedef struct {
    TimeSpan span;
    const Row *row;
    const Event *event;
} Kernel;

static uint64_t value_key(const Row *row, Role role) {
    Value value = row_value(row, role);
    return value.form == VALUE_INT ? (uint64_t)value.number : lane_key(value_inside(value));
}

static Str name_of(const Kernel *kernel) {
    return kernel->row ? value_inside(row_name(kernel->row)) : kernel->event->name;
}

static bool has_stream(const Kernel *kernel) {
    return kernel->row ? !value_is_empty(row_value(kernel->row, ROLE_STREAM)) : kernel->event->stream.len > 0;
}

static uint64_t stream_of(const Kernel *kernel) {
    const Row *row = kernel->row;
    return row ? hash_mix(hash_mix(value_key(row, ROLE_GPU), value_key(row, ROLE_AGENT)), value_key(row, ROLE_STREAM))
               : hash_mix((uint64_t)kernel->event->gpu, lane_key(kernel->event->stream));
}

/* What else tells streams apart, and is slower to find: the hardware's queue, and the stream from which PyTorch moved a
 * graph's kernel for display. */
static uint64_t queue_of(const Kernel *kernel) {
    static const char *const keys[] = {"Queue_ID", "queue-id", "queue", "hsa_queue", "original_stream"};
    if (kernel->row)
        return value_key(kernel->row, ROLE_QUEUE);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        Str queue = event_arg(kernel->event, keys[i]);
        if (queue.len)
            return lane_key(queue);
    }
    return has_stream(kernel) ? 0 : event_thread(kernel->event);
}

/* 0 if unknown. */
static uint64_t launch_of(const Kernel *kernel) {
    if (kernel->event)
        return kernel->event->correlation.len ? lane_key(kernel->event->correlation) : 0;
    return value_is_empty(row_value(kernel->row, ROLE_CORRELATION)) ? 0 : value_key(kernel->row, ROLE_CORRELATION);
}

static void suspect(Overlong *watch, const LongKernel *kernel) {
    LongKernel *place = watch->suspects, *end = place + watch->suspect_count;
    while (place < end && place->name_hash != kernel->name_hash)
        place++;
    if (place == end ? watch->suspect_count < MOST_WATCHED : span_length(kernel->span) >= span_length(place->span)) {
        *place = *kernel;
        watch->suspect_count += place == end;
    }
}

/* Counts the kernel against the long one of its stream, if it lies within that. */
static bool is_outlasted(Overlong *watch, const Kernel *kernel, uint64_t stream) {
    for (LongKernel *other = watch->running; other < watch->running + watch->running_count; other++) {
        if (other->stream != stream || kernel->span.start <= other->span.start || kernel->span.end >= other->span.end ||
            other->queue != queue_of(kernel))
            continue;
        /* The branches of a graph run side by side, and may all be recorded on the stream that launched it. */
        if ((!other->launch || other->launch != launch_of(kernel)) && ++other->outlasted >= FEWEST_OUTLASTED)
            suspect(watch, other);
        return true;
    }
    return false;
}

static void seek(Overlong *watch, const Kernel *kernel) {
    uint64_t stream = stream_of(kernel);
    if (is_outlasted(watch, kernel, stream) || span_length(kernel->span) < SHORTEST_NS)
        return;
    Str name = name_of(kernel);
    /* Several streams can share a queue, and there a collective rightly waits while the others go on. */
    if (!has_stream(kernel) && kernel_is_collective(name))
        return;
    LongKernel next = {kernel->span, stream, queue_of(kernel), launch_of(kernel), .name_hash = str_hash(name, 0)};
    memcpy(next.name, name.len ? name.at : "", MIN(name.len, sizeof next.name - 1));
    LongKernel *place = watch->running, *first_to_end = place, *end = place + watch->running_count;
    for (; place < end && (place->stream != stream || place->queue != next.queue); place++)
        first_to_end = place->span.end < first_to_end->span.end ? place : first_to_end;
    if (place == watch->running + MOST_WATCHED)
        place = first_to_end;
    watch->running_count += place == end;
    *place = next;
    watch->latest_end = MAX(watch->latest_end, next.span.end);
}

static void count(Overlong *watch, const Kernel *kernel) {
    uint64_t hash = watch->suspect_count ? str_hash(name_of(kernel), 0) : 0;
    for (LongKernel *other = watch->suspects; other < watch->suspects + watch->suspect_count; other++) {
        other->calls += other->name_hash == hash;
        other->short_calls +=
            other->name_hash == hash && span_length(kernel->span) <= span_length(other->span) / FAR_LONGER;
    }
}

static void take(Part *part, const Kernel *kernel) {
    /* Other findings tell of a start that was lost. */
    if (kernel->span.start <= 0 || kernel->span.start == part->input->facts.trace->base_ns ||
        kernel->span.end < kernel->span.start)
        return;
    if (!part->totals.rare->overlong)
        part_counting(part)->overlong = mem_new(1, sizeof(Overlong));
    Overlong *watch = part_counting(part)->overlong;
    if (kernel->span.start != watch->last.start || kernel->span.end != watch->last.end)
        (watch->is_counting ? count : seek)(watch, kernel);
    watch->last = kernel->span;
}

static inline bool matters(const Part *part, TimeSpan span) {
    const Overlong *watch = part->totals.rare->overlong;
    return span_length(span) >= SHORTEST_NS || (watch && span.end < watch->latest_end);
}

static bool is_kernel_on_known_stream(const Row *row) {
    return row_kind(row) == RECORD_KERNEL &&
           (!value_is_empty(row_value(row, ROLE_STREAM)) || !value_is_empty(row_value(row, ROLE_QUEUE)));
}

void overlong_watch(const Batch *batch, size_t rows) {
    for (size_t i = 0; i < rows; i++) {
        const Row *row = &batch->rows.at[i];
        TimeSpan span = {row->start, row->end};
        if (UNLIKELY(matters(row->part, span)) && !row->continues &&
            (row->table == TABLE_DISPATCHES || row->table == TABLE_EVENTS) && is_kernel_on_known_stream(row))
            take(row->part, &(Kernel){span, .row = row});
    }
    VEC_EACH (event, batch->events)
        if (event->kind == RECORD_KERNEL && UNLIKELY(matters(event->part, (TimeSpan){event->time, event_end(event)})))
            take(event->part, &(Kernel){{event->time, event_end(event)}, .event = event});
}

void overlong_begin(Input *input) {
    FOR_EACH (part, input->parts) {
        Overlong *watch = part->totals.rare->overlong;
        if (watch && !watch->is_counting)
            *watch = (Overlong){0};
        for (uint32_t i = 0; watch && i < watch->suspect_count; i++)
            watch->suspects[i].calls = watch->suspects[i].short_calls = 0;
    }
}

void overlong_end(Input *input) {
    input->counting.has_new_suspects = false;
    FOR_EACH (part, input->parts) {
        Overlong *watch = part->totals.rare->overlong;
        if (!watch || watch->is_counting)
            continue;
        input->counting.has_new_suspects |= watch->suspect_count > 0;
        watch->latest_end = watch->suspect_count ? INT64_MAX : 0;
        watch->last = (TimeSpan){0};
        watch->is_counting = true;
    }
}
