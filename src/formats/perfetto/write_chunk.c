#include "formats/perfetto/write_chunk.h"

#include "io/zlib_stream.h"
#include "syntax/json_text.h"

/* A lane's uuid has its pid, which is at least 1, in the upper half. It leaves the top two bits to other tracks. */
#define ROOT_UUID 0
#define SOURCES_UUID 1
#define COUNTER_BIT ((uint64_t)1 << 63)
#define PYTHON_BIT ((uint64_t)1 << 62)
#define DESCRIPTOR_ROOM (16 * PROTO_FIELD_ROOM)

typedef struct {
    char *packet, *track;
} Descriptor;

static char *open_track(Descriptor *open, Buf *out, size_t room, uint32_t sequence, uint64_t uuid) {
    open->packet = proto_open(buf_reserve(out, room + DESCRIPTOR_ROOM), TRACE_PACKET);
    open->track = proto_open(proto_put_int(open->packet, PACKET_SEQUENCE, sequence), PACKET_TRACK);
    return proto_put_int(open->track, TRACK_UUID, uuid);
}

static void close_track(const Descriptor *open, Buf *out, char *to) {
    buf_commit(out, proto_close(open->packet, proto_close(open->track, to)));
}

void describe_sources(Str head, Buf *out) {
    Descriptor open;
    char *to = open_track(&open, out, head.len, 1, SOURCES_UUID);
    close_track(&open, out,
                proto_put_bytes(proto_put_bytes(to, TRACK_NAME, STR(SOURCES_TRACK)), TRACK_DESCRIPTION, head));
    to = proto_put_int(open_track(&open, out, 0, 1, ROOT_UUID), TRACK_PROCESS_ORDERING, ORDERING_EXPLICIT);
    close_track(&open, out, proto_put_int(to, TRACK_THREAD_ORDERING, ORDERING_EXPLICIT));
}

static uint64_t as_int32(int64_t value) {
    return (uint64_t)MAX(MIN(value, INT32_MAX), INT32_MIN);
}

/* A lane whose name's `at` is NULL is only declared. Perfetto takes the rank from a lane's first descriptor alone. */
void describe_lane(const Source *source, Str title, const LaneInfo *lane, Buf *out) {
    Descriptor open;
    char *to = open_track(&open, out, title.len + 2 * lane->name.len, source_sequence(source),
                          lane_uuid(lane->pid, lane->tid));
    uint64_t sort_index = as_int32(lane->sort_index);
    to = proto_put_int(to, TRACK_ORDER_RANK, as_int32(lane->early_index));
    if (lane->tid) {
        char *thread = proto_open(proto_put_int(to, TRACK_PARENT, lane_uuid(lane->pid, 0)), TRACK_THREAD);
        to = proto_put_int(proto_put_int(thread, THREAD_PID, lane->pid), THREAD_TID, lane->tid);
        if (lane->name.at)
            to = proto_put_bytes(proto_put_int(to, THREAD_SORT_INDEX, sort_index), THREAD_NAME, lane->name);
        close_track(&open, out, proto_close(thread, to));
        return;
    }
    char *process = proto_open(lane->name.at ? proto_put_bytes(to, TRACK_DESCRIPTION, lane->name) : to, TRACK_PROCESS);
    to = proto_put_int(process, PROCESS_PID, lane->pid);
    if (lane->name.at) {
        char *name = proto_open(proto_put_int(to, PROCESS_SORT_INDEX, sort_index), PROCESS_NAME);
        to = mempcpy(mempcpy(name, title.at, title.len), " ", 1);
        to = proto_close(name, mempcpy(to, lane->name.at, lane->name.len));
    }
    close_track(&open, out, proto_close(process, to));
}

static bool is_new(Chunk *chunk, uint64_t uuid) {
    if (intmap_get(&chunk->described, uuid))
        return false;
    intmap_put(&chunk->described, uuid, 1);
    return true;
}

uint64_t chunk_python_track(Chunk *chunk, uint32_t pid, uint32_t tid) {
    uint64_t thread = lane_uuid(pid, tid), uuid = thread | PYTHON_BIT;
    if (is_new(chunk, uuid)) {
        Descriptor open;
        char *to = open_track(&open, &chunk->tracks, 0, source_sequence(chunk->source), uuid);
        close_track(&open, &chunk->tracks,
                    proto_put_bytes(proto_put_int(to, TRACK_PARENT, thread), TRACK_NAME, STR("Python")));
    }
    return uuid;
}

uint64_t chunk_counter_track(Chunk *chunk, uint32_t pid, Str name) {
    uint64_t uuid = pid;
    for (size_t i = 0; i < name.len; i++)
        uuid = hash_mix(uuid, (unsigned char)name.at[i]);
    uuid |= COUNTER_BIT;
    if (is_new(chunk, uuid)) {
        Descriptor open;
        char *to = open_track(&open, &chunk->tracks, name.len, source_sequence(chunk->source), uuid);
        to = proto_put_bytes(proto_put_int(to, TRACK_PARENT, lane_uuid(pid, 0)), TRACK_NAME, name);
        close_track(&open, &chunk->tracks, proto_put_bytes(to, TRACK_COUNTER, STR("")));
    }
    return uuid;
}

/* The packet that forgets the last chunk's names, and gives this one's. */
static void add_interned(Chunk *chunk, Buf *out) {
    size_t room = DESCRIPTOR_ROOM;
    for (uint32_t kind = INTERNED_CATEGORIES; kind <= INTERNED_ARG_NAMES; kind++)
        VEC_EACH (name, chunk->interned[kind].list)
            room += name->len + 3 * PROTO_FIELD_ROOM;
    char *packet = proto_open(buf_reserve(out, room), TRACE_PACKET);
    char *to = proto_put_int(packet, PACKET_SEQUENCE, source_sequence(chunk->source));
    char *interned = to = proto_open(proto_put_int(to, PACKET_FLAGS, FLAG_STATE_CLEARED), PACKET_INTERNED);
    for (uint32_t kind = INTERNED_CATEGORIES; kind <= INTERNED_ARG_NAMES; kind++) {
        for (uint32_t i = 0; i < names_count(&chunk->interned[kind]); i++) {
            Str name = json_unescape(names_get(&chunk->interned[kind], i), &chunk->view->arena);
            char *entry = proto_open(to, kind);
            to = proto_close(entry, proto_put_bytes(proto_put_int(entry, ENTRY_ID, i + 1), ENTRY_TEXT, name));
        }
        names_free(&chunk->interned[kind]);
    }
    memset(chunk->recent, 0, sizeof chunk->recent);
    buf_commit(out, proto_close(packet, proto_close(interned, to)));
}

void chunk_flush(Chunk *chunk) {
    Buf *events = &chunk->view->scratch;
    Piece *out = &chunk->view->out;
    if (events->len) {
        add_interned(chunk, &chunk->tracks);
        /* `packed` is free until the piece is whole. */
        out->packed.len = 0;
        zlib_pack((Str[]){buf_str(&chunk->tracks), buf_str(events)}, 2, &out->packed);
        char *packet = proto_open(buf_reserve(&out->text, out->packed.len + 2 * PROTO_FIELD_ROOM), TRACE_PACKET);
        buf_commit(&out->text, proto_close(packet, proto_put_bytes(packet, PACKET_DEFLATED, buf_str(&out->packed))));
    }
    events->len = out->packed.len = 0;
    intmap_free(&chunk->described);
    buf_free(&chunk->tracks);
}
