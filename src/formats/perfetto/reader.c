/* Recognises Perfetto traces, and knows the habits of the profilers that write them. */
#include "formats/common/trace_metadata.h"
#include "formats/perfetto/read.h"
#include "formats/registry.h"

static bool is_binary(Str bytes) {
    for (size_t i = 0; i < bytes.len; i++)
        if ((unsigned char)bytes.at[i] < ' ' && !is_space(bytes.at[i]))
            return true;
    return false;
}

/* A trace has no magic number, and its first byte is a line feed. Text has no control characters, though. So it is a
 * trace if it has some, and is named like one or starts with a packet that belongs to a sequence or is compressed. */
static bool is_trace(Head *head, bool by_name) {
    Str rest = buf_str(&head->text);
    uint64_t length = 0;
    if (!str_strip_prefix(&rest, "\n") || !is_binary(rest) || head->stream.encoding != ENCODING_BYTES)
        return false;
    if (by_name || !proto_take_varint(&rest, &length) || length > MAX_RECORD_BYTES)
        return by_name;
    size_t header = head->text.len - rest.len;
    while (head->text.len < header + length)
        if (!head_grow(head))
            return false;
    Str packet = {buf_str(&head->text).at + header, (size_t)length};
    return proto_is_message(packet) &&
           (proto_find(packet, PACKET_SEQUENCE).value || proto_find(packet, PACKET_DEFLATED).bytes.len ||
            proto_find(packet, PACKET_ZSTD).bytes.len || proto_find(packet, PACKET_TRACK).bytes.len);
}

/* A file of Protocol Buffers' definitions ends in .proto too. */
static bool is_named_as_only_traces_are(Str path) {
    return str_contains(path_base(path), ".pftrace") || str_starts(path_base(path), "perfetto-trace") ||
           str_starts(path_base(path), "worker_process_");
}

static Verdict probe(Input *input, Head *head, Error *error) {
    bool by_name = file_name_parse(input->name).is_perfetto;
    if (!is_trace(head, by_name)) {
        Str text = str_trim(head_text(head));
        if (!by_name || !is_named_as_only_traces_are(input->name) || !text.len || str_starts(text, "{") ||
            str_starts(text, "["))
            return PROBE_OTHER;
        return input_unreadable(input, head, "it is named like a Perfetto trace, but does not start like one", error)
                   ? PROBE_MINE
                   : PROBE_FAILED;
    }
    TraceFacts *trace = trace_learning(input);
    input->learning.is_binary = true;
    input->learning.seekable = false;
    trace->has_base = trace->has_rank = true;
    trace->rank = -1;
    Buf json = {0};
    stream_close(&head->stream);
    trace->wall_minus_boot_ns = packets_read_start(&head->stream, &json, &head->error);
    stream_close(&head->stream);
    Learning learning = {.facts = trace};
    const char *members = buf_text(&json) + 1;
    if (json.len)
        trace_read_members(&members, json.at + json.len, &learning);
    buf_free(&json);
    input->learning.rocmerge_wrote = trace->merged_sources != NULL;
    input->learning.dialect = input->facts.rocmerge_wrote ? "merged Perfetto trace" : "Perfetto trace";
    if (learning.problem)
        input_error(input, 0, learning.problem, false, error);
    return learning.problem ? PROBE_FAILED : PROBE_MINE;
}

static bool learn_trailer(Input *input, Str trailer, Error *error) {
    (void)error;
    const PacketTotals *totals = (const void *)trailer.at;
    trace_learning(input)->unread_packets = totals->unread;
    trace_learning(input)->first_unread = totals->first_unread;
    input->learning.lost_records = totals->lost_records;
    return false;
}

/* The start of an event's pid tells its process; see tracks.h. */
static Str perfetto_process(const Event *event) {
    const char *space = event->pid.len ? memchr(event->pid.at, ' ', event->pid.len) : NULL;
    return space ? str_between(event->pid.at, space) : event->pid;
}

/* Fills in the pid of a part whose key came from perfetto_process(). */
static void describe_process(Part *part) {
    Str rest = part->key, pid = {0};
    str_split(&rest, '#', &pid);
    part->learning.recorded.pid = MAX(int_or(pid, -1), -1);
    /* Two of a file's traces with one pid are still two processes. */
    if (pid.len < part->key.len)
        part_learning(part)->guid = part->key;
}

/* Skips a merged.proto that `cat` made of the traces beside it, as their sizes show. */
static void skip_joined(const Inputs *inputs) {
    FOR_EACH (joined, *inputs) {
        if (joined->facts.reader != &perfetto_reader || !str_is(file_base(joined->name), "merged.proto"))
            continue;
        uint64_t size = 0;
        FOR_EACH (other, *inputs)
            if (other != joined && other->facts.reader == &perfetto_reader && !other->facts.rocmerge_wrote &&
                str_eq(path_folder(other->name), path_folder(joined->name)))
                size += location_content_size(other->location);
        if (size && size == location_content_size(joined->location))
            input_skip(joined, "the traces beside it, joined", false);
    }
}

static bool parse_name(Str base, FileName *name) {
    name->is_perfetto = str_strip_suffix(&base, ".proto") || str_strip_suffix(&base, ".pftrace");
    name->stem = base;
    return name->is_perfetto;
}

const Reader perfetto_reader = {.probe = probe,
                                .cut = perfetto_cut,
                                .decode = perfetto_decode,
                                .learn_trailer = learn_trailer,
                                .parse_name = parse_name,
                                .skip_after_probing = skip_joined,
                                .process_key = perfetto_process,
                                .describe_process = describe_process,
                                .describe_merged = trace_describe_part,
                                .prefers_dispatches = true};
