#include "write/chrome_writer.h"

#include "model/ids.h"
#include "syntax/json_text.h"
#include "write/timeline.h"

#include <inttypes.h>

typedef struct {
    Sink sink;
    Timeline timeline;
    bool begun;
} ChromeWriter;

static void begin(Sink *sink, Buf *out) {
    buf_add_char(out, '{');
    timeline_add_head(&((ChromeWriter *)sink)->timeline, out);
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

static bool order(Sink *sink, Batch *batch) {
    ChromeWriter *writer = (ChromeWriter *)sink;
    batch->opens_list = !writer->begun;
    if (!timeline_place(&writer->timeline, batch, &sink->records))
        return false;
    for (size_t i = 0; i < batch->events.len && !writer->begun; i++)
        writer->begun = !batch->events.at[i].dropped;
    return true;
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

static char *put_event(char *to, const Event *event, int64_t base_ns) {
    uint32_t done = 0;
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; done = edit++->end)
        to = put_edit(copy_padded(to, event->text.at + done, edit->begin - done), event, edit, base_ns);
    to = copy_padded(to, event->text.at + done, event->text.len - done - 1);
    if (UNLIKELY(!event->pid.at))
        to = put_uint(mempcpy(to, ",\"pid\":", 7), event->out_pid);
    if (UNLIKELY(!event->tid.at))
        to = put_uint(mempcpy(to, ",\"tid\":", 7), event->out_tid);
    *to = '}';
    return to + 1;
}

static void encode(const Sink *sink, Batch *batch) {
    const ChromeWriter *writer = (const ChromeWriter *)sink;
    Buf *out = &batch->out.text;
    bool first = batch->opens_list;
    VEC_EACH (event, batch->events) {
        if (event->dropped)
            continue;
        char *to = buf_reserve(out, event->text.len + ((size_t)event->edit_count + 2) * INT_CHARS);
        *to = ',';
        to += !first;
        *to++ = '\n';
        buf_commit(out, put_event(to, event, writer->timeline.base_ns));
        first = false;
    }
}

static void end(Sink *sink, Buf *out) {
    timeline_end_source(&((ChromeWriter *)sink)->timeline, out);
    buf_add_text(out, "\n]}\n");
}

static void free_writer(Sink *sink) {
    timeline_free(&((ChromeWriter *)sink)->timeline);
    free(sink);
}

Sink *chrome_writer_new(const Plan *plan) {
    ChromeWriter *writer = mem_new(1, sizeof *writer);
    writer->sink =
        (Sink){.takes_events = true, .begin = begin, .order = order, .encode = encode, .end = end, .free = free_writer};
    timeline_init(&writer->timeline, plan, write_lane);
    return &writer->sink;
}
