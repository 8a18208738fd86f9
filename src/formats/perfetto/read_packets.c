#include "formats/perfetto/read_packets.h"

#include "formats/common/trace_metadata.h"
#include "formats/perfetto/read_events.h"
#include "io/zlib_stream.h"
#include "model/input.h"

#include <inttypes.h>

#define CHUNK ((size_t)64 << 10)
/* A tag and a length, both padded. */
#define LONGEST_HEADER 20

typedef struct {
    Buf bytes;
    size_t taken;    /* of `bytes` */
    uint64_t offset; /* of the file's packet that is being read */
    Error *held;     /* why the file ends early */
    Buf inflated;
    Str inner; /* what is left of `inflated` */

    Sequences sequences;
    EventReader events;
    bool opened;     /* the text's head is written */
    bool has_events; /* in this trace of the file */
    uint64_t unread, first_unread;
} Translation;

/* The fields of a TracePacket. A message's `at` is NULL if it is absent. */
typedef struct {
    ProtoField time;
    uint64_t sequence, clock;
    Str snapshot, defaults, interned, track, event, deflated;
    bool clears, has_config, has_other;
} Packet;

static bool parse_packet(Str rest, Packet *packet) {
    *packet = (Packet){0};
    for (ProtoField field; proto_next(&rest, &field);) {
        switch (field.number) {
        case PACKET_TIME: packet->time = field; break;
        case PACKET_SEQUENCE: packet->sequence = field.value; break;
        case PACKET_CLOCK: packet->clock = field.value; break;
        case PACKET_CLOCK_SNAPSHOT: packet->snapshot = field.bytes; break;
        case PACKET_DEFAULTS: packet->defaults = field.bytes; break;
        case PACKET_INTERNED: packet->interned = field.bytes; break;
        case PACKET_TRACK: packet->track = field.bytes; break;
        case PACKET_EVENT: packet->event = field.bytes; break;
        case PACKET_DEFLATED: packet->deflated = field.bytes; break;
        case PACKET_FLAGS: packet->clears |= field.value & FLAG_STATE_CLEARED; break;
        case PACKET_STATE_CLEARED: packet->clears |= field.value != 0; break;
        case PACKET_CONFIG: packet->has_config = true; break;
        /* The tracing service's own bookkeeping. */
        case PACKET_UID:
        case PACKET_PID:
        case PACKET_MACHINE:
        case PACKET_FIRST:
        case PACKET_PREVIOUS_DROPPED:
        case PACKET_STATS:
        case PACKET_SYNC_MARKER:
        case PACKET_SYSTEM_INFO:
        case PACKET_SERVICE_EVENT:
        case PACKET_TRACE_UUID: break;
        default: packet->has_other = true;
        }
    }
    return !rest.len;
}

static bool corrupt(const Translation *translation, Error *error) {
    return fail_as(error, ERROR_DAMAGED, "the trace is corrupt at byte %" PRIu64, translation->offset);
}

/* The JSON head in the first packet of rocmerge's own output; its `at` is NULL in any other packet. */
static Str merged_head(const Packet *packet) {
    Str head = proto_find(packet->track, TRACK_DESCRIPTION).bytes;
    return str_starts(head, "{\"rocmerge\":") && str_is(proto_find(packet->track, TRACK_NAME).bytes, SOURCES_TRACK)
               ? head
               : (Str){0};
}

static void open_text(Translation *translation, Str merged, Buf *out) {
    buf_add_str(out, merged.len ? str_head(merged, merged.len - 1) : STR("{"));
    int64_t wall_offset = sequences_wall_offset(&translation->sequences);
    if (wall_offset && !merged.len)
        buf_printf(out, "\"" WALL_OFFSET_KEY "\":%" PRId64 ",", wall_offset);
    buf_add_text(out, merged.len ? ",\"traceEvents\":[\n" : "\"traceEvents\":[\n");
    translation->events.tracks.merged = translation->events.args.merged = merged.len > 0;
    translation->opened = true;
}

/* Takes what tells where a trace begins. Where `cat` joined traces, each has a configuration before its events. */
static bool take_start(Translation *translation, const Packet *packet, Buf *out, Error *error) {
    EventReader *events = &translation->events;
    Str head = merged_head(packet);
    if (translation->opened && (head.at || (packet->has_config && events->tracks.merged)))
        return fail_as(error, ERROR_DAMAGED,
                       "at byte %" PRIu64 ", a trace is appended to another, and rocmerge wrote one of them; name "
                       "each as a PATH instead",
                       translation->offset);
    if (head.at && !args_check_json(&events->args, head))
        return corrupt(translation, error);
    /* The head waits for the first packet that gives text, by when the clocks are known. */
    if (!translation->opened && (packet->track.at || packet->event.at))
        open_text(translation, head.at ? buf_str(&events->args.copy) : head, out);
    if (packet->has_config && translation->has_events) {
        events_end_trace(events, out);
        sequences_forget(&translation->sequences);
        translation->has_events = false;
    }
    return true;
}

static bool take_packet(Translation *translation, Str bytes, bool was_deflated, Buf *out, Error *error) {
    Packet packet;
    if (!parse_packet(bytes, &packet))
        return corrupt(translation, error);
    if (packet.deflated.at) {
        translation->inflated.len = 0;
        if (was_deflated || !zlib_unpack(packet.deflated, MAX_RECORD_BYTES, &translation->inflated))
            return corrupt(translation, error);
        translation->inner = buf_str(&translation->inflated);
        return true;
    }
    if (!take_start(translation, &packet, out, error))
        return false;
    Sequences *sequences = &translation->sequences;
    Sequence *sequence = sequences_get(sequences, packet.sequence);
    if (packet.clears)
        sequence_clear(sequence);
    if ((packet.defaults.at && !sequence_take_defaults(sequence, packet.defaults)) ||
        (packet.interned.at && !sequence_take_interned(sequences, sequence, packet.interned)) ||
        (packet.snapshot.at && !sequence_take_snapshot(sequences, sequence, packet.snapshot)) ||
        (packet.track.at && !tracks_describe(&translation->events.tracks, packet.track, out)))
        return corrupt(translation, error);
    /* A snapshot's own timestamp moves no clock. */
    int64_t time = 0;
    bool timed = packet.time.number && !packet.snapshot.at &&
                 sequence_time(sequences, sequence, packet.clock, packet.time.value, &time);
    Taking taking = packet.has_other && !packet.track.at ? NOT_UNDERSTOOD : TAKEN;
    if (packet.event.at) {
        translation->has_events = true;
        taking = timed ? events_take(&translation->events, sequence, time, packet.event, out) : NOT_UNDERSTOOD;
    }
    if (taking == NOT_UNDERSTOOD && !translation->unread++)
        translation->first_unread = translation->offset;
    return taking != MALFORMED || corrupt(translation, error);
}

static void read_on(Translation *translation, Stream *raw) {
    Error error;
    buf_drop(&translation->bytes, translation->taken);
    translation->taken = 0;
    if (!stream_read(raw, &translation->bytes, CHUNK, &error))
        translation->held = memcpy(mem_new(1, sizeof error), &error, sizeof error);
}

/* What is left of the file's bytes, read on until there are `want` or the file ends. */
static inline Str fill(Translation *translation, Stream *raw, size_t want) {
    while (UNLIKELY(translation->bytes.len - translation->taken < want) && !raw->ended && !translation->held)
        read_on(translation, raw);
    return str_from(buf_str(&translation->bytes), translation->taken);
}

/* The file's next packet; its `at` is NULL at the end. */
static bool next_packet(Translation *translation, Stream *raw, Str *packet, Error *error) {
    Str rest = {0};
    /* omnitrace leaves a NUL between packets. */
    while ((rest = fill(translation, raw, LONGEST_HEADER)).len && !rest.at[0])
        translation->taken++;
    translation->offset = raw->offset - rest.len;
    Str body = rest;
    uint64_t tag = 0, length = 0;
    bool has_header = proto_take_varint(&body, &tag) && proto_take_varint(&body, &length);
    size_t header = rest.len - body.len;
    if (rest.len && (tag != (TRACE_PACKET << 3 | WIRE_BYTES) || (!has_header && rest.len >= LONGEST_HEADER)))
        return corrupt(translation, error);
    if (length > MAX_RECORD_BYTES)
        return fail_as(error, ERROR_DAMAGED, "the packet at byte %" PRIu64 " is over 64 MiB, which is the limit",
                       translation->offset);
    rest = fill(translation, raw, header + (size_t)length);
    *packet = (Str){0};
    if (has_header && rest.len >= header + length) {
        *packet = (Str){rest.at + header, (size_t)length};
        translation->taken += header + (size_t)length;
        return true;
    }
    if (translation->held && translation->held->kind == ERROR_DAMAGED)
        return fail_as(error, ERROR_DAMAGED, "%.200s, at byte %" PRIu64 " of the trace", translation->held->text,
                       raw->offset);
    if (translation->held) {
        *error = *translation->held;
        return false;
    }
    return !rest.len ||
           fail_as(error, ERROR_DAMAGED,
                   "the trace is cut off in the packet at byte %" PRIu64 ", as when a job is killed or a disk fills",
                   translation->offset);
}

static bool translate(void *state, Stream *raw, Buf *out, bool *ended, Error *error) {
    Translation *translation = state;
    bool was_deflated = translation->inner.len > 0, ok = true;
    ProtoField inner = {0};
    if (was_deflated)
        ok = (proto_next(&translation->inner, &inner) && inner.number == TRACE_PACKET) || corrupt(translation, error);
    else
        ok = next_packet(translation, raw, &inner.bytes, error);
    ok = ok && (!inner.bytes.at || take_packet(translation, inner.bytes, was_deflated, out, error));
    *ended = !ok || !inner.bytes.at;
    if (!*ended)
        return true;
    if (!translation->opened)
        open_text(translation, (Str){0}, out);
    events_end_trace(&translation->events, out);
    /* The decoder passes over an empty event, which saves knowing which is the last. */
    if (ok)
        buf_printf(out, "{}]" UNREAD_TRAILER "%" PRIu64 ",%" PRIu64 "]}", translation->unread,
                   translation->first_unread);
    return ok;
}

static void *new_translation(void) {
    return mem_new(1, sizeof(Translation));
}

static void free_translation(void *state) {
    Translation *translation = state;
    buf_free(&translation->bytes);
    buf_free(&translation->inflated);
    sequences_free(&translation->sequences);
    event_reader_free(&translation->events);
    free(translation->held);
    free(translation);
}

const Translator perfetto_translator = {.create = new_translation, .step = translate, .free = free_translation};
