/* Writes one Chrome trace, an event a line. */
#include "formats/common/timeline.h"
#include "formats/registry.h"
#include "model/hints.h"
#include "model/ids.h"
#include "syntax/json_text.h"

#include <inttypes.h>

typedef struct {
    Consumer consumer;
    Timeline timeline;
    uint64_t written; /* events, but for those that were held */
    Buf held;         /* arrows that may have come before their slices */
} ChromeWriter;

static void begin(Consumer *consumer, Buf *out) {
    buf_add_char(out, '{');
    timeline_add_head(&((ChromeWriter *)consumer)->timeline, out);
    buf_add_text(out, ",\n\"traceEvents\":[");
}

static void write_lane(const Source *source, Str title, const LaneInfo *lane, Buf *out) {
    const char *kind = lane->tid ? "thread" : "process";
    buf_printf(out, ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"", kind,
               lane->pid, lane->tid);
    if (lane->tid)
        buf_printf(out, "%.*s\"}}", STR_ARG(lane->name));
    else
        buf_printf(out, "%.*s %.*s\",\"source\":%u,\"lane\":\"%.*s\"}}", STR_ARG(title), STR_ARG(lane->name),
                   source->id, STR_ARG(lane->name));
    buf_printf(
        out, ",\n{\"ph\":\"M\",\"name\":\"%s_sort_index\",\"pid\":%u,\"tid\":%u,\"args\":{\"sort_index\":%" PRId64 "}}",
        kind, lane->pid, lane->tid, lane->sort_index);
}

static char *put_edit(char *to, const Event *event, const Edit *edit, int64_t base_ns) {
    switch (edit->kind) {
    case EDIT_PID: return put_uint(to, event->out_pid);
    case EDIT_TID: return put_uint(to, event->out_tid);
    case EDIT_TIME:
        return json_put_micros(to, event->time < base_ns ? 0 : (int64_t)((uint64_t)event->time - (uint64_t)base_ns));
    case EDIT_DURATION: return json_put_micros(to, event->duration);
    default: return put_int(to, edit_scoped(event, edit));
    }
}

static char *put_hint(char *to, const Event *event, Hint hint) {
    Str key = hint_key(hint), text = hint_text(event, hint);
    to = mempcpy(mempcpy(mempcpy(to, ",\"", 2), key.at, key.len), "\":", 2);
    if (hint == HINT_GPU)
        return put_int(to, event->gpu);
    *to++ = '"';
    /* A tid that was recorded as an object or an array has quotes that are not escaped yet. */
    size_t plain = text.len && !memchr(text.at, '"', text.len) ? text.len : 0;
    to = plain ? mempcpy(to, text.at, plain) : to;
    for (size_t i = plain; i < text.len; i++) {
        if (text.at[i] == '"' || text.at[i] == '\\') {
            *to++ = '\\';
            i += text.at[i] == '\\';
        }
        *to++ = text.at[i];
    }
    *to = '"';
    return to + 1;
}

static char *put_event(char *to, const Event *event, int64_t base_ns) {
    uint32_t done = 0;
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; done = edit++->end)
        to = put_edit(copy_padded(to, event->text.at + done, edit->begin - done), event, edit, base_ns);
    to = copy_padded(to, event->text.at + done, event->text.len - done - 1);
    if (UNLIKELY(!event->pid.at))
        to = put_uint(mempcpy(to, ",\"pid\":", 7), event->out_pid);
    if (UNLIKELY(!event->tid.at))
        to = put_uint(mempcpy(to, ",\"tid\":", 7), event->out_tid);
    for (unsigned hints = event->hints & ~event->spelled_hints; UNLIKELY(hints); hints &= hints - 1)
        to = put_hint(to, event, (Hint)__builtin_ctz(hints));
    *to = '}';
    return to + 1;
}

static void add_event(const ChromeWriter *writer, const Event *event, bool first, Buf *out) {
    size_t for_hints = event->hints ? 2 * event_recorded_tid(event).len + (size_t)2 * HINT_COUNT * INT_CHARS : 0;
    char *to = buf_reserve(out, event->text.len + ((size_t)event->edit_count + 3) * INT_CHARS + for_hints);
    *to = ',';
    to += !first;
    *to++ = '\n';
    buf_commit(out, put_event(to, event, writer->timeline.base_ns));
}

static void release_arrows(ChromeWriter *writer, Buf *out) {
    buf_add_str(out, buf_str(&writer->held));
    writer->held.len = 0;
}

static bool take(Consumer *consumer, View *view) {
    ChromeWriter *writer = (ChromeWriter *)consumer;
    if (view->events.len &&
        (view->events.at[0].part->plan.source != writer->timeline.source || writer->held.len > MOST_HELD))
        release_arrows(writer, &view->out.text);
    view->opens_list = !writer->written;
    if (!timeline_place(&writer->timeline, view, &consumer->records))
        return false;
    VEC_EACH (event, view->events) {
        /* The first event has no comma before it, so it cannot wait. */
        if (timeline_arrow_must_wait(&writer->timeline, event) && writer->written) {
            add_event(writer, event, false, &writer->held);
            event->dropped = true;
        }
        writer->written += !event->dropped;
    }
    return true;
}

static void encode(const Consumer *consumer, View *view) {
    bool first = view->opens_list;
    VEC_EACH (event, view->events) {
        if (!event->dropped)
            add_event((const ChromeWriter *)consumer, event, first, &view->out.text);
        first = first && event->dropped;
    }
}

static uint64_t end_source(Consumer *consumer, Buf *out) {
    ChromeWriter *writer = (ChromeWriter *)consumer;
    release_arrows(writer, out);
    timeline_end_source(&writer->timeline, out);
    writer->timeline.source = NULL;
    return writer->written;
}

static void end(Consumer *consumer, Buf *out) {
    end_source(consumer, out);
    buf_add_text(out, "\n]}\n");
}

static void free_writer(Consumer *consumer) {
    timeline_free(&((ChromeWriter *)consumer)->timeline);
    buf_free(&((ChromeWriter *)consumer)->held);
    free(consumer);
}

Consumer *chrome_writer_new(const Selection *selection) {
    ChromeWriter *writer = mem_new(1, sizeof *writer);
    writer->consumer = (Consumer){.takes = TAKES_EVENTS,
                                  .begin = begin,
                                  .prepare = timeline_prepare,
                                  .take = take,
                                  .encode = encode,
                                  .end = end,
                                  .free = free_writer};
    timeline_init(&writer->timeline, selection, write_lane);
    return &writer->consumer;
}

static Consumer *open_own(const Selection *selection, unsigned variant) {
    (void)variant;
    return chrome_writer_new(selection);
}

/* Only the first event of all has no comma before it. */
static uint64_t shown(const Consumer *consumer, uint64_t written) {
    (void)consumer;
    return written > 0;
}

static void begin_source(Consumer *consumer, uint64_t written) {
    ((ChromeWriter *)consumer)->written = written;
}

const Division chrome_division = {open_own, shown, begin_source, .end_source = end_source};
