/* Writes one Perfetto trace. Its times are absolute, unless some are negative, which Perfetto cannot hold: then they
 * count from the base time in its head. */
#include "formats/common/timeline.h"
#include "formats/perfetto/write_chunk.h"
#include "formats/registry.h"
#include "syntax/json_text.h"

typedef struct {
    Consumer consumer;
    Timeline timeline;
    View holder;
    Chunk held; /* arrows that may have come before their slices; it writes to `holder` */
} PerfettoWriter;

static void begin(Consumer *consumer, Buf *out) {
    Buf head = {0};
    buf_add_char(&head, '{');
    timeline_add_head(&((PerfettoWriter *)consumer)->timeline, &head);
    buf_add_char(&head, '}');
    describe_sources(buf_str(&head), out);
    buf_free(&head);
}

static void write_lane(const Source *source, Str title, const LaneInfo *lane, Buf *out) {
    Arena arena = {0};
    LaneInfo plain = *lane;
    plain.name = json_unescape(lane->name, &arena);
    describe_lane(source, json_unescape(title, &arena), &plain, out);
    arena_free(&arena);
}

typedef struct {
    const Source *source;
    Buf *out;
} Declaring;

static void declare_lane(void *context, const LaneInfo *lane) {
    const Declaring *declaring = context;
    describe_lane(declaring->source, STR(""), lane, declaring->out);
}

static void release_arrows(PerfettoWriter *writer, bool all, Buf *out) {
    if (all)
        chunk_flush(&writer->held);
    buf_add_str(out, buf_str(&writer->holder.out.text));
    writer->holder.out.text.len = 0;
    arena_reset(&writer->holder.arena);
}

static void hold_arrows(PerfettoWriter *writer, View *view) {
    VEC_EACH (event, view->events) {
        if (timeline_arrow_must_wait(&writer->timeline, event)) {
            writer->held.source = event->part->plan.source;
            chunk_add_event(&writer->held, event);
            event->dropped = true;
        }
    }
}

static bool take(Consumer *consumer, View *view) {
    PerfettoWriter *writer = (PerfettoWriter *)consumer;
    bool begins_source = view->events.len && view->events.at[0].part->plan.source != writer->timeline.source;
    if (begins_source || (view->events.len && writer->holder.out.text.len > MOST_HELD))
        release_arrows(writer, begins_source, &view->out.text);
    if (!timeline_place(&writer->timeline, view, &consumer->records))
        return false;
    Timeline *timeline = &writer->timeline;
    for (size_t i = 0; view->events.len && i < COUNT_OF(timeline->lanes); i++)
        lanes_declare(timeline->lanes[i], declare_lane, &(Declaring){timeline->source, &view->out.text});
    hold_arrows(writer, view);
    return true;
}

/* Perfetto pairs begins with ends in order of time, and where times are equal, in the file's order. So a slice must
 * come before one that starts with it and is shorter, and before one that starts where it ends. */
static bool has_misleading_tie(View *view) {
    size_t mask = 15;
    while (mask < 2 * view->events.len)
        mask = mask * 2 + 1;
    /* By lane and start: the shortest slice so far. */
    const Event **slots = arena_new(&view->arena, mask + 1, sizeof(const Event *));
    VEC_EACH (event, view->events) {
        if (event->dropped || event->phase != 'X')
            continue;
        for (int at_start = 0; at_start < 2; at_start++) {
            int64_t time = at_start ? event->time : event_end(event);
            size_t i = hash_mix(event->out_tid, (uint64_t)time) & mask;
            while (slots[i] && (slots[i]->time != time || slots[i]->out_tid != event->out_tid ||
                                slots[i]->out_pid != event->out_pid))
                i = (i + 1) & mask;
            bool misplaced = slots[i] && (at_start ? slots[i]->duration < event->duration : event->duration > 0);
            if (misplaced && (slice_is_paired(event) || slice_is_paired(slots[i])))
                return true;
            if (at_start)
                slots[i] = event;
        }
    }
    return false;
}

typedef struct {
    int64_t time, duration;
    const Event *event;
} Turn;

static int compare_turns(const void *left, const void *right) {
    const Turn *a = left, *b = right;
    return a->time != b->time           ? ORDER(a->time, b->time)
           : a->duration != b->duration ? ORDER(b->duration, a->duration)
                                        : ORDER(a->event, b->event);
}

/* By start, the longest first. An arrow stays behind the slice that it follows. */
static void add_sorted(Chunk *chunk, View *view) {
    Turn *turns = arena_new(&view->arena, view->events.len, sizeof *turns);
    for (size_t i = 0; i < view->events.len; i++) {
        const Event *event = &view->events.at[i];
        bool follows = i && event->kind == RECORD_FLOW && event->time == turns[i - 1].time;
        turns[i] = (Turn){event->time, follows ? turns[i - 1].duration : event->duration, event};
    }
    qsort(turns, view->events.len, sizeof *turns, compare_turns);
    for (size_t i = 0; i < view->events.len; i++)
        chunk_add_event(chunk, turns[i].event);
}

static void encode(const Consumer *consumer, View *view) {
    if (!view->events.len)
        return;
    Chunk chunk = {.view = view,
                   .source = view->events.at[0].part->plan.source,
                   .base_ns = ((const PerfettoWriter *)consumer)->timeline.base_ns};
    view->scratch.len = 0;
    if (has_misleading_tie(view))
        add_sorted(&chunk, view);
    else
        VEC_EACH (event, view->events)
            chunk_add_event(&chunk, event);
    chunk_flush(&chunk);
}

static void end(Consumer *consumer, Buf *out) {
    release_arrows((PerfettoWriter *)consumer, true, out);
    timeline_end_source(&((PerfettoWriter *)consumer)->timeline, out);
}

static void free_writer(Consumer *consumer) {
    PerfettoWriter *writer = (PerfettoWriter *)consumer;
    chunk_flush(&writer->held);
    view_free(&writer->holder);
    timeline_free(&writer->timeline);
    free(writer);
}

Consumer *perfetto_writer_new(const Selection *selection) {
    PerfettoWriter *writer = mem_new(1, sizeof *writer);
    writer->consumer = (Consumer){.takes = TAKES_EVENTS,
                                  .takes_members = true,
                                  .begin = begin,
                                  .prepare = timeline_prepare,
                                  .take = take,
                                  .encode = encode,
                                  .end = end,
                                  .free = free_writer};
    timeline_init(&writer->timeline, selection, write_lane);
    writer->timeline.base_ns = MIN(writer->timeline.base_ns, 0);
    writer->held = (Chunk){.view = &writer->holder, .base_ns = writer->timeline.base_ns};
    return &writer->consumer;
}
