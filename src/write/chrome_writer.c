#include "write/chrome_writer.h"

#include "model/ids.h"
#include "syntax/json_text.h"
#include "syntax/json_tree.h"
#include "write/lanes.h"

#include <inttypes.h>

#define SECOND_NS INT64_C(1000000000)

typedef struct {
    Sink sink;
    const Plan *plan;
    int64_t base_ns;
    Names titles;
    VEC(uint32_t) title_uses;
    const Source *source; /* being written */
    Lanes *lanes;
    bool begun;
} ChromeWriter;

static int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum = 0;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN + SECOND_NS;
}

static int64_t whole_second(int64_t time) {
    return saturating_add(time, -((time % SECOND_NS + SECOND_NS) % SECOND_NS));
}

/* Viewers read `ts` as a double and drop negative ones, so the base lies shortly before the events. It is an hour
 * before the earliest of the files' first records, which a probe knows, unless some record is earlier still. */
static int64_t choose_base(const Plan *plan) {
    int64_t first = INT64_MAX, earliest = INT64_MAX;
    VEC_EACH (each, plan->parts) {
        const Part *part = *each;
        if (!part->source || !part->source->selected || !(part->gives & plan->reads))
            continue;
        if (part->first_time != NO_TIME)
            first = MIN(first, saturating_add(part->first_time, part->source->offset_ns));
        if (part->tally.timed)
            earliest = MIN(earliest, saturating_add(part->tally.first, part->source->offset_ns));
    }
    int64_t guess = first > 3600 * SECOND_NS && first < INT64_MAX ? whole_second(first - 3600 * SECOND_NS) : 0;
    return earliest < guess ? whole_second(earliest) : guess;
}

static void add_title(const Source *source, Buf *out) {
    const Identity *who = &source->who;
    if (who->rank >= 0) {
        buf_printf(out, "rank %" PRId64 "%s", who->rank, who->host.len ? " (" : "");
        json_add_escaped(out, who->host);
        buf_add(out, ")", who->host.len > 0);
        return;
    }
    json_add_escaped(out, who->host);
    buf_add(out, " ", who->host.len > 0);
    buf_printf(out, who->pid >= 0 ? "pid %" PRId64 : "source %" PRId64, who->pid >= 0 ? who->pid : (int64_t)source->id);
}

static void add_files(const Source *source, Buf *out) {
    Names files = {0};
    VEC_EACH (part, source->parts) {
        const json_t *earlier = json_object_get((*part)->merged_entry, "files");
        for (size_t i = 0; i < json_array_size(earlier); i++)
            names_add(&files,
                      str_of(json_is_string(json_array_get(earlier, i)) ? json_string_value(json_array_get(earlier, i))
                                                                        : ""));
        if ((*part)->gives & TIMED_TABLES)
            names_add(&files, (*part)->file);
    }
    VEC_EACH (file, files.list) {
        buf_add(out, ",", file != files.list.at);
        json_add_string(out, *file);
    }
    names_free(&files);
}

/* That of the source's first trace that has any. */
static void add_metadata(const Source *source, Buf *out) {
    json_t *metadata = NULL;
    VEC_EACH (part, source->parts) {
        Buf text = {0};
        buf_printf(&text, "{%.*s}", STR_ARG(buf_str(&(*part)->input->trace.metadata)));
        if (!json_object_size(metadata)) {
            json_decref(metadata);
            metadata = (*part)->merged_entry ? json_incref(json_object_get((*part)->merged_entry, "metadata"))
                                             : json_loadb(text.at, text.len, 0, NULL);
        }
        buf_free(&text);
    }
    tree_dump(metadata ? metadata : json_object(), false, out);
}

static void begin(Sink *sink, Buf *out) {
    ChromeWriter *writer = (ChromeWriter *)sink;
    const char *joint = "";
    Buf title = {0};
    buf_printf(out, "{\"rocmerge\":{\"format\":%d,\"sources\":[", TRACE_FORMAT);
    VEC_EACH (each, writer->plan->sources) {
        const Source *source = *each;
        title.len = 0;
        add_title(source, &title);
        uint32_t number = names_add(&writer->titles, buf_str(&title));
        if (number == writer->title_uses.len)
            vec_push(&writer->title_uses, 0);
        writer->title_uses.at[number]++;
        if (!source->selected)
            continue;
        int64_t earlier = json_integer_value(json_object_get(source->parts.at[0]->merged_entry, "offset_ns"));
        buf_printf(out, "%s\n{\"id\":%u,\"host\":", joint, source->id);
        json_add_string(out, host_or_unknown(source->who.host));
        buf_printf(out, ",\"rank\":%" PRId64 ",\"pid\":%" PRId64 ",\"offset_ns\":%" PRId64 ",\"files\":[",
                   source->who.rank, source->who.pid, saturating_add(source->offset_ns, earlier));
        add_files(source, out);
        buf_add_text(out, "],\"metadata\":");
        add_metadata(source, out);
        buf_add_char(out, '}');
        joint = ",";
    }
    buf_printf(out, "\n]},\n\"baseTimeNanoseconds\":%" PRId64 ",\n\"traceEvents\":[", writer->base_ns);
    buf_free(&title);
}

typedef struct {
    const Source *source;
    Buf title;
    Buf *out;
} Naming;

static void add_lane(void *context, const LaneInfo *lane) {
    const Naming *naming = context;
    const char *kind = lane->tid ? "thread" : "process";
    buf_printf(naming->out, ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"", kind,
               lane->pid, lane->tid);
    if (lane->tid)
        buf_printf(naming->out, "%.*s\"}}", STR_ARG(lane->name));
    else
        buf_printf(naming->out, "%.*s %.*s\",\"source\":%u,\"lane\":\"%.*s\"}}", STR_ARG(buf_str(&naming->title)),
                   STR_ARG(lane->name), naming->source->id, STR_ARG(lane->name));
    buf_printf(naming->out,
               ",\n{\"ph\":\"M\",\"name\":\"%s_sort_index\",\"pid\":%u,\"tid\":%u,\"args\":{\"sort_index\":%" PRId64
               "}}",
               kind, lane->pid, lane->tid, lane->sort_index);
}

/* Names the lanes of the source that has just ended. */
static void end_source(ChromeWriter *writer, Buf *out) {
    if (!writer->lanes)
        return;
    Naming naming = {.source = writer->source, .out = out};
    add_title(writer->source, &naming.title);
    if (writer->title_uses.at[names_find(&writer->titles, buf_str(&naming.title))] > 1)
        buf_printf(&naming.title, " source %u", writer->source->id);
    lanes_each(writer->lanes, add_lane, &naming);
    buf_free(&naming.title);
    lanes_free(writer->lanes);
    writer->lanes = NULL;
}

static bool order(Sink *sink, Batch *batch) {
    ChromeWriter *writer = (ChromeWriter *)sink;
    const Source *source = batch->events.len ? batch->events.at[0].part->source : writer->source;
    if (source != writer->source) {
        end_source(writer, &batch->out.text);
        writer->source = source;
        writer->lanes = lanes_new(source);
    }
    batch->opens_list = !writer->begun;
    VEC_EACH (event, batch->events) {
        if (!lanes_place(writer->lanes, event, batch))
            return fail(&batch->error, "%s: it has over 999 pids, which is the limit for one source",
                        event->part->input->location.path);
        if (UNLIKELY(event->time < writer->base_ns && event->kind != EVENT_METADATA))
            return fail_as(&batch->error, ERROR_REPLAN, "%s has a record long before its first",
                           event->part->input->location.path);
        sink->records += event_is_record(event) && !event->dropped;
        writer->begun |= !event->dropped;
    }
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
        buf_commit(out, put_event(to, event, writer->base_ns));
        first = false;
    }
}

static void end(Sink *sink, Buf *out) {
    end_source((ChromeWriter *)sink, out);
    buf_add_text(out, "\n]}\n");
}

static void free_writer(Sink *sink) {
    ChromeWriter *writer = (ChromeWriter *)sink;
    lanes_free(writer->lanes);
    names_free(&writer->titles);
    vec_free(&writer->title_uses);
    free(writer);
}

Sink *chrome_writer_new(const Plan *plan) {
    ChromeWriter *writer = mem_new(1, sizeof *writer);
    writer->sink =
        (Sink){.takes_events = true, .begin = begin, .order = order, .encode = encode, .end = end, .free = free_writer};
    writer->plan = plan;
    writer->base_ns = choose_base(plan);
    return &writer->sink;
}
