#include "formats/chrome/probe.h"

#include "formats/chrome/jax.h"
#include "formats/chrome/labels.h"
#include "formats/common/trace_metadata.h"
#include "model/file_names.h"
#include "syntax/json_repair.h"
#include "syntax/json_walk.h"

/* A longer trailer is met while streaming, at the price of starting again. */
#define TAIL_BYTES ((size_t)128 << 10)

/* PyTorch: WORKER.NS.pt.trace.json, where the worker is HOST_PID by default. */
static void parse_pytorch(Str base, FileName *name) {
    const char *dot = memrchr(base.at, '.', base.len);
    if (dot && str_all_digits(str_between(dot + 1, base.at + base.len)))
        base = str_between(base.at, dot);
    str_strip_suffix(&base, ".async_llm");
    name->stem = base;
    name->is_profile = true;
    parse_host_and_pid(base, name);
}

bool chrome_parse_name(Str base, FileName *name) {
    if (!str_strip_suffix(&base, ".json"))
        return false;
    name->stem = base;
    if (str_strip_suffix(&base, ".pt.trace"))
        parse_pytorch(base, name);
    else
        name->may_be_profile =
            str_contains(base, "trace") || str_contains(base, "rank") || str_contains(base, "result");
    /* JAX: HOST.trace.json */
    if (!name->is_profile && str_strip_suffix(&base, ".trace"))
        name->host = base;
    return true;
}

static const char *text_end(Head *head) {
    return buf_text(&head->text) + head->text.len;
}
static bool can_grow(Head *head) {
    return head->text.len <= MAX_RECORD_BYTES && head_grow(head);
}

/* The offset of the first byte from `offset` on that is no whitespace. */
static size_t skip_space(Head *head, size_t offset) {
    do
        offset = (size_t)(json_skip_space(buf_text(&head->text) + offset) - head->text.at);
    while (offset == head->text.len && can_grow(head));
    return offset;
}

/* The object at `offset`, mended and minified; empty if there is none. Returns the offset after it. */
static size_t read_object(Head *head, size_t offset, Buf *object) {
    JsonStatus status = JSON_UNFINISHED;
    size_t after = offset;
    for (bool more = true; more && status == JSON_UNFINISHED;) {
        const char *end = text_end(head), *at = head->text.at + offset;
        object->len = 0;
        status = *at == '{' ? json_repair(&at, end, head->stream.ended, object) : JSON_INVALID;
        after = (size_t)(at - head->text.at);
        more = status == JSON_UNFINISHED && can_grow(head);
    }
    return after;
}

/* Looks at the metadata events that the trace starts with, and at the first other one. */
static void choose_reader(Input *input, Head *head, Buf *event, size_t after) {
    TraceFacts *trace = trace_learning(input);
    while (str_is(json_find(buf_str(event), "ph"), "\"M\"")) {
        jax_learn_lane(trace, buf_str(event));
        after = skip_space(head, after);
        if (head->text.at[after] != ',')
            break;
        after = read_object(head, skip_space(head, after + 1), event);
    }
    if (trace->lacks_pid) {
        input->learning.reader = &jax_reader;
    } else if (labels_are_on(buf_str(event))) {
        input->learning.reader = &labelled_reader;
        trace_holds_several(trace);
    }
}

static void read_tail(const Input *input, Buf *tail) {
    Stream stream;
    Error ignored;
    stream_init(&stream, input->location);
    bool ok = !input->facts.seekable ||
              stream_skip_to(&stream, input->location.size - MIN(input->location.size, TAIL_BYTES), &ignored);
    Buf next = {0};
    while (ok && !stream.ended) {
        next.len = 0;
        ok = stream_read(&stream, &next, TAIL_BYTES, &ignored);
        if (stream.ended) {
            buf_add_str(tail, buf_str(&next));
        } else {
            Buf older = *tail;
            *tail = next;
            next = older;
        }
    }
    buf_free(&next);
    stream_close(&stream);
}

/* Many builds of PyTorch write the base time and the rank after the events. A gzipped file is inflated to its end for
 * them only if its head lacks one. */
static void learn_trailer(Input *input, Learning *learning) {
    if (input->facts.trace->merged_sources ||
        (!input->facts.seekable && input->facts.trace->has_base && input->facts.trace->has_rank))
        return;
    Buf tail = {0};
    read_tail(input, &tail);
    input->learning.probed_to_end = !input->facts.seekable;
    const char *end = buf_text(&tail) + tail.len, *trailer = trace_find_trailer(buf_str(&tail));
    if (trailer)
        trace_read_members(&trailer, end, learning);
    buf_free(&tail);
}

static Verdict accept(Input *input, Head *head, size_t events, Learning *learning, Error *error) {
    Buf first = {0};
    input->learning.data_offset = skip_space(head, events);
    size_t after = read_object(head, input->facts.data_offset, &first);
    bool has_phase = str_contains(buf_str(&first), "\"ph\":");
    /* rocprof starts with an empty event, so that each real one can start with a comma. */
    trace_learning(input)->from_rocprof = str_is(buf_str(&first), "{}");
    if (!input->facts.trace->merged_sources)
        choose_reader(input, head, &first, after);
    buf_free(&first);
    if (input->facts.trace->bare && !has_phase && !input->facts.trace->from_rocprof)
        return PROBE_OTHER;
    if (!input->facts.trace->bare && !input->facts.trace->lacks_pid)
        learn_trailer(input, learning);
    input->learning.rocmerge_wrote = input->facts.trace->merged_sources != NULL;
    input->learning.dialect = input->facts.rocmerge_wrote        ? "merged trace"
                              : input->facts.trace->from_rocprof ? "rocprof v1 trace"
                              : input->facts.trace->lacks_pid    ? "JAX trace"
                                                                 : "Chrome trace";
    input->learning.head_is_unclear = input->facts.trace->from_rocprof || input->facts.trace->holds_several;
    if (!learning->problem)
        return PROBE_MINE;
    input_error(input, 0, learning->problem, false, error);
    return PROBE_FAILED;
}

static Verdict skip(Input *input, const char *reason, bool loud) {
    input_skip(input, reason, loud);
    return PROBE_MINE;
}

static Verdict probe_object(Input *input, Head *head, size_t offset, Error *error) {
    Learning learning = {.facts = trace_learning(input), .lost_records = &input->learning.lost_records};
    MembersStatus status = MEMBERS_UNFINISHED;
    do {
        const char *end = text_end(head), *at = head->text.at + offset;
        status = trace_read_members(&at, end, &learning);
        if (status == MEMBERS_AT_EVENTS)
            return accept(input, head, (size_t)(at - head->text.at), &learning, error);
    } while (status == MEMBERS_UNFINISHED && can_grow(head));
    /* Metadata that only a trace has, and then no events. */
    bool torn = status != MEMBERS_CLOSED && (input->facts.trace->merged_sources ||
                                             names_find(&input->facts.trace->keys, STR("schemaVersion")) != NOT_FOUND);
    const char *what = status == MEMBERS_TOO_DEEP          ? METADATA_TOO_DEEP
                       : head->text.len > MAX_RECORD_BYTES ? "the metadata is over 64 MiB, which is the limit"
                                                           : "the trace is cut off or corrupt before its first event";
    if (torn)
        return input_unreadable(input, head, what, error) ? PROBE_MINE : PROBE_FAILED;
    FileName name = file_name_parse(input->name);
    if (!name.is_profile && status == MEMBERS_UNFINISHED && head->text.len > MAX_RECORD_BYTES)
        return skip(input, "JSON with no events in its first 64 MiB, which is the limit", name.may_be_profile);
    return name.is_profile || status != MEMBERS_CLOSED ? PROBE_OTHER : skip(input, "JSON, but not a trace", false);
}

Verdict chrome_probe(Input *input, Head *head, Error *error) {
    size_t offset = skip_space(head, head->text.len - head_text(head).len);
    Str start = str_from(buf_str(&head->text), offset);
    if (str_starts(start, ",{") && str_contains(start, "\"process_name\""))
        return skip(input, "rocprof's trace, without events", false);
    if (str_starts(start, "[")) {
        trace_learning(input)->bare = true;
        return accept(input, head, offset + 1, &(Learning){0}, error);
    }
    return str_starts(start, "{") ? probe_object(input, head, offset + 1, error) : PROBE_OTHER;
}
