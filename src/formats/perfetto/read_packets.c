/* Finds the packets of a Perfetto trace, and passes their messages on in order. */
#include "formats/perfetto/read.h"
#include "io/zlib_stream.h"
#include "io/zstd_frames.h"

#include <inttypes.h>

#define CHUNK ((size_t)64 << 10)
/* A tag and a length, both padded. */
#define LONGEST_HEADER 20
/* omnitrace leaves a NUL between packets. This many in a row stand where data was never written. */
#define HOLE "\0\0\0\0\0\0\0\0"
#define HOLE_BYTES (sizeof HOLE - 1)

typedef struct {
    Buf bytes;
    size_t taken; /* of `bytes` */
    Error held;   /* why the file ends early, if it does */
    Buf inflated;
    Str inner; /* the packets of `inflated` that are still to be read */

    Sequences sequences;
    EventReader events;
    bool has_begun;  /* a track or an event was met */
    bool has_events; /* in this trace of the file */
    Buf head;        /* the JSON that starts a trace that rocmerge wrote */
    int64_t wall_offset;
    PacketTotals totals;
} PacketReader;

/* The fields of a TracePacket. A message's `at` is NULL if it is absent. */
typedef struct {
    ProtoField time;
    uint64_t sequence, clock;
    Str snapshot, defaults, interned, track, event, stats;
    ProtoField compressed;
    bool clears, has_config, has_other, is_first, follows_gap;
} Packet;

static bool parse_packet(Str rest, Packet *packet) {
    static const Packet blank;
    *packet = blank;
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
        case PACKET_DEFLATED:
        case PACKET_ZSTD: packet->compressed = field; break;
        case PACKET_STATS: packet->stats = field.bytes; break;
        case PACKET_FIRST: packet->is_first = field.value; break;
        case PACKET_PREVIOUS_DROPPED: packet->follows_gap = field.value; break;
        case PACKET_FLAGS: packet->clears |= field.value & FLAG_STATE_CLEARED; break;
        case PACKET_STATE_CLEARED: packet->clears |= field.value != 0; break;
        case PACKET_CONFIG: packet->has_config = true; break;
        /* The tracing service's own bookkeeping. */
        case PACKET_UID:
        case PACKET_PID:
        case PACKET_MACHINE:
        case PACKET_SYNC_MARKER:
        case PACKET_SYSTEM_INFO:
        case PACKET_SERVICE_EVENT:
        case PACKET_TRACE_UUID: break;
        default: packet->has_other = true;
        }
    }
    return !rest.len;
}

static bool corrupt(const PacketReader *reader, Error *error) {
    if (reader->events.limit)
        return fail_as(error, ERROR_DAMAGED, TRACE_IS_CORRUPT ", where %s, which is the limit", reader->events.byte,
                       reader->events.limit);
    return fail_as(error, ERROR_DAMAGED, TRACE_IS_CORRUPT, reader->events.byte);
}

/* The JSON head in the first packet of rocmerge's own output; its `at` is NULL in any other packet. */
static Str merged_head(const Packet *packet) {
    Str head = proto_find(packet->track, TRACK_DESCRIPTION).bytes;
    return str_starts(head, "{\"rocmerge\":") && str_is(proto_find(packet->track, TRACK_NAME).bytes, SOURCES_TRACK)
               ? head
               : (Str){0};
}

static bool is_json(Str text) {
    Arena arena = {0};
    JsonScan scan = {0};
    bool valid = json_minified(&scan, text, &arena).len;
    vec_free(&scan.members);
    arena_free(&arena);
    return valid;
}

/* Notices where a trace begins. Where `cat` joined traces, each has a configuration before its events. */
static bool take_start(PacketReader *reader, const Packet *packet, Buf *out, Error *error) {
    EventReader *events = &reader->events;
    Str head = packet->track.at ? merged_head(packet) : (Str){0};
    if (reader->has_begun && (head.at || (packet->has_config && events->tracks.merged)))
        return fail_as(error, ERROR_DAMAGED,
                       "at byte %" PRIu64 ", a trace is appended to another, and rocmerge wrote one of them; name "
                       "each as a PATH instead",
                       reader->events.byte);
    if (head.at && !is_json(head))
        return corrupt(reader, error);
    if (!reader->has_begun) {
        reader->wall_offset = head.at ? 0 : sequences_wall_offset(&reader->sequences);
        reader->has_begun = packet->track.at || packet->event.at;
        events->tracks.merged = head.at;
        if (head.at)
            buf_add_str(&reader->head, head);
    }
    if (packet->has_config && reader->has_events) {
        events_end_trace(events, out);
        sequences_forget(&reader->sequences);
        reader->has_events = false;
    } else if (packet->has_config) {
        FOR_EACH (sequence, reader->sequences.list)
            sequence->has_packets = false;
    }
    return true;
}

/* Notes what the tracing service says of data that it dropped. Its statistics say more than a gap does. */
static void note_losses(PacketTotals *totals, const Packet *packet, const Sequence *sequence) {
    static const char gap[] = "the profiler dropped packets";
    /* The service cannot know what came before a sequence's first packet, and so always marks that one. */
    if (packet->follows_gap && sequence->has_packets && !packet->is_first && !totals->lost_records)
        totals->lost_records = gap;
    Str rest = packet->stats;
    for (ProtoField buffer; proto_next(&rest, &buffer);) {
        Str stats = buffer.number == STATS_BUFFER ? buffer.bytes : STR("");
        if (proto_find(stats, BUFFER_CHUNKS_DISCARDED).value)
            totals->lost_records = "the profiler's buffer filled, and later records were discarded";
        else if (proto_find(stats, BUFFER_CHUNKS_OVERWRITTEN).value ||
                 proto_find(stats, BUFFER_BYTES_OVERWRITTEN).value)
            totals->lost_records = "the profiler's buffer filled, and earlier records were overwritten";
        else if (proto_find(stats, BUFFER_WRITER_LOSSES).value && !totals->lost_records)
            totals->lost_records = gap;
    }
}

static bool decompress(PacketReader *reader, ProtoField packets, Error *error) {
    reader->inflated.len = 0;
    if ((packets.number == PACKET_ZSTD ? zstd_unpack : zlib_unpack)(packets.bytes, MAX_RECORD_BYTES,
                                                                    &reader->inflated)) {
        reader->inner = buf_str(&reader->inflated);
        return true;
    }
    return reader->inflated.len <= MAX_RECORD_BYTES
               ? corrupt(reader, error)
               : fail_as(error, ERROR_DAMAGED,
                         TRACE_IS_CORRUPT ", where a packet expands to over 64 MiB, which is the limit",
                         reader->events.byte);
}

static bool take_packet(PacketReader *reader, Str bytes, bool was_compressed, Buf *out, Error *error) {
    Packet packet;
    if (!parse_packet(bytes, &packet))
        return corrupt(reader, error);
    if (packet.compressed.number)
        return was_compressed ? corrupt(reader, error) : decompress(reader, packet.compressed, error);
    if (!take_start(reader, &packet, out, error))
        return false;
    Sequences *sequences = &reader->sequences;
    Sequence *sequence = sequences_get(sequences, packet.sequence);
    if (UNLIKELY(packet.follows_gap || packet.stats.len))
        note_losses(&reader->totals, &packet, sequence);
    sequence->has_packets = true;
    if (packet.clears)
        sequence_clear(sequence);
    if ((packet.defaults.at && !sequence_take_defaults(sequence, packet.defaults)) ||
        (packet.interned.at && !sequence_take_interned(sequences, sequence, packet.interned)) ||
        (packet.snapshot.at && !sequence_take_snapshot(sequences, sequence, packet.snapshot)) ||
        (packet.track.at && !tracks_describe(&reader->events.tracks, packet.track, out)))
        return corrupt(reader, error);
    /* A snapshot's own timestamp moves no clock. */
    int64_t time = 0;
    bool timed = packet.time.number && !packet.snapshot.at &&
                 sequence_time(sequences, sequence, packet.clock, packet.time.value, &time);
    Taking taking = packet.has_other && !packet.track.at ? NOT_UNDERSTOOD : TAKEN;
    if (packet.event.at) {
        reader->has_events = true;
        reader->events.sequence = sequence;
        taking = timed ? events_take(&reader->events, time, packet.event, out) : NOT_UNDERSTOOD;
    }
    if (taking == NOT_UNDERSTOOD && !reader->totals.unread++)
        reader->totals.first_unread = reader->events.byte;
    return taking != MALFORMED || corrupt(reader, error);
}

static void read_on(PacketReader *reader, Stream *raw) {
    buf_drop(&reader->bytes, reader->taken);
    reader->taken = 0;
    stream_read(raw, &reader->bytes, CHUNK, &reader->held);
}

/* What is left of the file's bytes, read on until there are `want` or the file ends. */
static inline Str fill(PacketReader *reader, Stream *raw, size_t want) {
    while (UNLIKELY(reader->bytes.len - reader->taken < want) && !raw->ended && !reader->held.kind)
        read_on(reader, raw);
    return str_from(buf_str(&reader->bytes), reader->taken);
}

static inline bool starts_hole(Str bytes) {
    return bytes.len >= HOLE_BYTES && !memcmp(bytes.at, HOLE, HOLE_BYTES);
}

static bool has_hole(const PacketReader *reader, Error *error) {
    return fail_as(error, ERROR_DAMAGED,
                   "the trace turns into NUL bytes in the packet at byte %" PRIu64
                   ", as when a node crashes or a copy is interrupted",
                   reader->events.byte);
}

/* The file's next packet; its `at` is NULL at the end. */
static ALWAYS_INLINE bool next_packet(PacketReader *reader, Stream *raw, Str *packet, Error *error) {
    Str rest = {0};
    while ((rest = fill(reader, raw, LONGEST_HEADER)).len && !rest.at[0] && !starts_hole(rest))
        reader->taken++;
    reader->events.byte = raw->offset - rest.len;
    if (UNLIKELY(rest.len && !rest.at[0]))
        return has_hole(reader, error);
    Str body = rest;
    uint64_t tag = 0, length = 0;
    bool has_header = proto_take_varint(&body, &tag) && proto_take_varint(&body, &length);
    size_t header = rest.len - body.len;
    if (rest.len && (tag != (TRACE_PACKET << 3 | WIRE_BYTES) || (!has_header && rest.len >= LONGEST_HEADER)))
        return corrupt(reader, error);
    if (length > MAX_RECORD_BYTES)
        return fail_as(error, ERROR_DAMAGED, "the packet at byte %" PRIu64 " is over 64 MiB, which is the limit",
                       reader->events.byte);
    rest = fill(reader, raw, header + (size_t)length + HOLE_BYTES);
    *packet = (Str){0};
    if (has_header && rest.len >= header + length) {
        /* A hole that starts inside a packet may leave it well-formed, with wrong values. */
        if (UNLIKELY(starts_hole(str_from(rest, header + (size_t)length - 1))))
            return has_hole(reader, error);
        *packet = (Str){rest.at + header, (size_t)length};
        reader->taken += header + (size_t)length;
        return true;
    }
    if (reader->held.kind == ERROR_DAMAGED)
        return fail_as(error, ERROR_DAMAGED, "%.200s, at byte %" PRIu64 " of the trace", reader->held.text,
                       raw->offset);
    if (reader->held.kind) {
        *error = reader->held;
        return false;
    }
    return !rest.len ||
           fail_as(error, ERROR_DAMAGED,
                   "the trace is cut off in the packet at byte %" PRIu64 ", as when a job is killed or a disk fills",
                   reader->events.byte);
}

/* Takes one packet, of the file or of the last compressed packet, and says what follows it. */
static inline Follows take_next(PacketReader *reader, Stream *raw, Buf *out, Error *error) {
    bool was_compressed = reader->inner.len > 0, ok = true;
    ProtoField inner = {0};
    if (was_compressed)
        ok = (proto_next(&reader->inner, &inner) && inner.number == TRACE_PACKET) || corrupt(reader, error);
    else
        ok = next_packet(reader, raw, &inner.bytes, error);
    if (ok && !inner.bytes.at)
        return FOLLOWS_NOTHING;
    return ok && take_packet(reader, inner.bytes, was_compressed, out, error) ? FOLLOWS_MORE : FOLLOWS_DAMAGE;
}

static void free_reader(void *state) {
    PacketReader *reader = state;
    buf_free(&reader->bytes);
    buf_free(&reader->inflated);
    buf_free(&reader->head);
    sequences_free(&reader->sequences);
    event_reader_free(&reader->events);
    free(reader);
}

int64_t packets_read_start(Stream *stream, Buf *head, Error *error) {
    PacketReader *reader = mem_new(1, sizeof *reader);
    Buf unused = {0};
    while (!reader->has_begun && take_next(reader, stream, &unused, error) == FOLLOWS_MORE) {
    }
    int64_t wall_offset = reader->wall_offset;
    buf_add_str(head, buf_str(&reader->head));
    buf_free(&unused);
    free_reader(reader);
    return wall_offset;
}

/* A regrouped part holds packed events already, so they only have to be kept whole. */
static Follows cut_packed(Batch *batch, Stream *stream, size_t block_size) {
    Buf *in = &batch->in;
    bool ok = stream_read(stream, in, block_size, &batch->error);
    for (size_t start = 0, end = 0; ok && start < in->len; start = end) {
        end = start + sizeof(PackedEvent);
        ok = end <= in->len || stream_read(stream, in, end - in->len, &batch->error);
        end = ok ? start + ((const PackedEvent *)(in->at + start))->size : 0;
        ok = ok && (end <= in->len || stream_read(stream, in, end - in->len, &batch->error));
    }
    return !ok ? FOLLOWS_DAMAGE : stream->ended ? FOLLOWS_NOTHING : FOLLOWS_MORE;
}

void perfetto_cut(Batch *batch, Cursor *cursor, size_t block_size) {
    Buf *out = &batch->in;
    if (cursor->is_regrouped) {
        batch->follows = cut_packed(batch, cursor->stream, block_size);
        return;
    }
    if (!cursor->state)
        cursor->state = mem_new(1, sizeof(PacketReader));
    cursor->free_state = free_reader;
    PacketReader *reader = cursor->state;
    do
        batch->follows = take_next(reader, cursor->stream, out, &batch->error);
    while (batch->follows == FOLLOWS_MORE && out->len < block_size);
    if (batch->follows != FOLLOWS_MORE)
        events_end_trace(&reader->events, out);
    if (batch->follows == FOLLOWS_NOTHING) {
        PackedEvent last = {.size = sizeof last + sizeof reader->totals, .type = PACKED_TOTALS};
        buf_add_str(out, BYTES_OF(last));
        buf_add_str(out, BYTES_OF(reader->totals));
    }
}
