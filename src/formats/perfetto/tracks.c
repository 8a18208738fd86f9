#include "formats/perfetto/tracks.h"

#include "formats/common/lanes.h"
#include "formats/perfetto/fields.h"
#include "syntax/json_text.h"

#include <inttypes.h>

/* Ends the search where tracks are each other's parents. */
#define MOST_ANCESTORS 64

PerfettoTrack *tracks_get(PerfettoTracks *tracks, uint64_t uuid) {
    if (tracks->latest && tracks->latest->uuid == uuid)
        return tracks->latest;
    uint64_t number = intmap_get(&tracks->numbers, uuid);
    if (number)
        return tracks->latest = tracks->list.at[number - 1];
    PerfettoTrack *track = mem_new(1, sizeof *track);
    track->uuid = uuid;
    track->meaning = NO_TRACK_MEANING;
    vec_push(&tracks->list, track);
    intmap_put(&tracks->numbers, uuid, tracks->list.len);
    return track;
}

static void set_name(PerfettoTrack *track, ProtoField name) {
    if (!name.bytes.len)
        return;
    track->name.len = 0;
    json_add_escaped(&track->name, name.bytes);
    track->meaning = track->kind == TRACK_IS_PLAIN ? rocm_track_meaning(name.bytes) : NO_TRACK_MEANING;
}

/* Appends a metadata event with one arg, which is a number or else a text. */
static void add_metadata(const PackedLane *lane, Str name, Str key, Holds type, ProtoField value, Buf *out) {
    size_t start = out->len;
    pack_begin(out, 'M', name, STR(""), lane);
    if (type == HOLDS_INT)
        pack_number(out, IN_ARGS, key, type, value.value);
    else
        pack_text(out, IN_ARGS, key, type, value.bytes);
    pack_end(out, start);
}

static void describe_merged_lane(const PerfettoTrack *track, Str descriptor, Str owner, Buf *out) {
    bool is_thread = track->kind == TRACK_IS_THREAD;
    ProtoField name = is_thread ? proto_find(owner, THREAD_NAME) : proto_find(descriptor, TRACK_DESCRIPTION);
    ProtoField rank = proto_find(descriptor, TRACK_ORDER_RANK);
    char pid[INT_CHARS] = "", tid[INT_CHARS] = "";
    PackedLane lane = {str_between(pid, put_int(pid, track->pid)), str_between(tid, put_int(tid, track->tid)), 0};
    /* A lane is declared before its events, and named after them. */
    if (!name.number && rank.number)
        add_metadata(&lane, is_thread ? PADDED("thread_sort_index") : PADDED(EARLY_INDEX),
                     is_thread ? PADDED("sort_index") : PADDED("index"), HOLDS_INT, rank, out);
    if (!name.number)
        return;
    if (!is_thread) {
        add_metadata(&lane, PADDED("process_name"), PADDED("lane"), HOLDS_STRING, name, out);
        return;
    }
    add_metadata(&lane, PADDED("thread_name"), PADDED("name"), HOLDS_STRING, name, out);
    add_metadata(&lane, PADDED("thread_sort_index"), PADDED("sort_index"), HOLDS_INT,
                 proto_find(owner, THREAD_SORT_INDEX), out);
}

bool tracks_describe(PerfettoTracks *tracks, Str descriptor, Buf *out) {
    PerfettoTrack *track = tracks_get(tracks, proto_find(descriptor, TRACK_UUID).value);
    uint64_t hash = str_hash(descriptor, 0);
    if (hash == track->descriptor_hash)
        return true;
    ProtoField process = proto_find(descriptor, TRACK_PROCESS), thread = proto_find(descriptor, TRACK_THREAD),
               counter = proto_find(descriptor, TRACK_COUNTER), parent = proto_find(descriptor, TRACK_PARENT);
    Str owner = thread.number ? thread.bytes : process.bytes;
    if (!proto_is_message(descriptor) || !proto_is_message(owner) || !proto_is_message(counter.bytes))
        return false;
    track->descriptor_hash = hash;
    tracks->generation++;
    /* A track may be described again with fewer fields. It then keeps the others. */
    if (parent.number)
        track->parent = parent.value;
    if (thread.number || process.number) {
        track->kind = thread.number ? TRACK_IS_THREAD : TRACK_IS_PROCESS;
        tracks->last_pid = track->pid = (int32_t)proto_find(owner, thread.number ? THREAD_PID : PROCESS_PID).value;
        tracks->has_pid = true;
        track->tid = (int64_t)proto_find(thread.bytes, THREAD_TID).value;
        set_name(track, proto_find(thread.bytes, THREAD_NAME));
        if (tracks->merged)
            describe_merged_lane(track, descriptor, owner, out);
    }
    if (track->kind != TRACK_IS_PROCESS) {
        set_name(track, proto_find(descriptor, TRACK_NAME));
        set_name(track, proto_find(descriptor, TRACK_STATIC_NAME));
    }
    if (counter.number) {
        track->unit = (double)(int64_t)proto_find(counter.bytes, COUNTER_MULTIPLIER).value;
        track->incremental = proto_find(counter.bytes, COUNTER_INCREMENTAL).value;
    }
    return true;
}

static const PerfettoTrack *ancestor(const PerfettoTracks *tracks, const PerfettoTrack *track, bool may_be_thread) {
    for (int steps = 0; steps < MOST_ANCESTORS; steps++) {
        if (track->kind == TRACK_IS_PROCESS || (may_be_thread && track->kind == TRACK_IS_THREAD))
            return track;
        uint64_t number = track->parent ? intmap_get(&tracks->numbers, track->parent) : 0;
        if (!number)
            break;
        track = tracks->list.at[number - 1];
    }
    return NULL;
}

/* Appends the pid of a lane, and returns whether an earlier trace had that pid. */
static bool add_pid(PerfettoTracks *tracks, int64_t pid, const PerfettoTrack *gpu_track, Buf *out) {
    if (!intmap_get(&tracks->first_trace, (uint64_t)pid))
        intmap_put(&tracks->first_trace, (uint64_t)pid, tracks->trace + 1);
    bool repeated = intmap_get(&tracks->first_trace, (uint64_t)pid) != tracks->trace + 1;
    buf_printf(out, "%" PRId64, pid);
    if (repeated)
        buf_printf(out, "#%" PRIu64, tracks->trace);
    if (gpu_track)
        buf_printf(out, " GPU %" PRId64, gpu_track->gpu);
    return repeated;
}

/* A track that is no thread goes by its name, which is numbered if another of its process has it too. */
static void choose_label(PerfettoTracks *tracks, PerfettoTrack *track, int64_t pid) {
    Buf key = {0};
    buf_add_str(&track->label, track->name.len                   ? buf_str(&track->name)
                               : track->kind == TRACK_IS_PROCESS ? STR("process")
                                                                 : STR(UNNAMED_TRACK));
    buf_printf(&key, "%" PRId64 " %.*s", pid, STR_ARG(buf_str(&track->label)));
    if (!names_add_new(&tracks->labels, buf_str(&key)) || is_number(buf_str(&track->label)))
        buf_printf(&track->label, " #%" PRIu64, intmap_get(&tracks->numbers, track->uuid));
    buf_free(&key);
}

void track_place(PerfettoTracks *tracks, PerfettoTrack *track, bool on_gpu, int64_t gpu, Buf *out) {
    PackedLane *lane = &track->lane;
    if (LIKELY(lane->pid.len && track->generation == tracks->generation && track->on_gpu == on_gpu &&
               track->gpu == gpu))
        return;
    track->generation = tracks->generation;
    track->on_gpu = on_gpu;
    track->gpu = gpu;
    track->process = ancestor(tracks, track, false);
    const PerfettoTrack *owner = ancestor(tracks, track, true);
    int64_t pid = owner ? owner->pid : tracks->has_pid ? tracks->last_pid : -1;
    track->pid_text.len = track->tid_text.len = 0;
    bool repeated = add_pid(tracks, pid, on_gpu ? track : NULL, &track->pid_text);
    /* In a merged trace, Python frames lie on a track beside their thread's. They go back to that thread. */
    if (owner && owner->kind == TRACK_IS_THREAD && (owner == track || tracks->merged))
        buf_add_int(&track->tid_text, owner->tid);
    else if (track->meaning.tid >= 0)
        buf_add_int(&track->tid_text, track->meaning.tid);
    else if (!track->label.len)
        choose_label(tracks, track, pid);
    lane->pid = buf_str(&track->pid_text);
    lane->tid = buf_str(track->tid_text.len ? &track->tid_text : &track->label);
    lane->thread = thread_key(lane->pid, lane->tid);
    uint64_t hash = str_hash(buf_str(&track->name), lane->thread);
    if (hash == track->named_hash || tracks->merged || intmap_get(&tracks->gpu_lanes, hash))
        return;
    track->named_hash = hash;
    if (on_gpu)
        intmap_put(&tracks->gpu_lanes, hash, 1);
    ProtoField thread = {.bytes = buf_str(&track->name)}, process = {.bytes = on_gpu ? PADDED("GPU") : PADDED("CPU")};
    if (track->name.len && !str_eq(buf_str(&track->name), buf_str(&track->label)))
        add_metadata(lane, PADDED("thread_name"), PADDED("name"), HOLDS_ESCAPED, thread, out);
    if (repeated || on_gpu)
        add_metadata(lane, PADDED("process_name"), PADDED("name"), HOLDS_ESCAPED, process, out);
}

void tracks_forget(PerfettoTracks *tracks) {
    FOR_EACH (track, tracks->list) {
        VEC_EACH (slice, track->begun) {
            buf_free(&slice->packed);
            buf_free(&slice->followers);
        }
        vec_free(&track->begun);
        buf_free(&track->name);
        buf_free(&track->label);
        buf_free(&track->pid_text);
        buf_free(&track->tid_text);
        free(track);
    }
    vec_free(&tracks->list);
    intmap_free(&tracks->numbers);
    names_free(&tracks->labels);
    intmap_free(&tracks->gpu_lanes);
    tracks->latest = NULL;
    tracks->has_pid = false;
    tracks->trace++;
}

void tracks_free(PerfettoTracks *tracks) {
    tracks_forget(tracks);
    intmap_free(&tracks->first_trace);
}
