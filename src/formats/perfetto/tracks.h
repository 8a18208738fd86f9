/* Perfetto's tracks, and the pids and tids that their events get.
 *
 * A pid is the process's own. Where an earlier trace in the file had it too, it is "PID#N", and a GPU's lane is either
 * of those and then " GPU N". So a pid's text up to its first space tells the process: see perfetto_process(). */
#pragma once

#include "base/intmap.h"
#include "base/names.h"
#include "formats/perfetto/packed.h"
#include "formats/perfetto/protobuf.h"
#include "formats/perfetto/rocm.h"

/* The label of a process's first track without a name. */
#define UNNAMED_TRACK "track"

typedef enum { TRACK_IS_PLAIN, TRACK_IS_PROCESS, TRACK_IS_THREAD } TrackKind;

/* A slice that has begun. */
typedef struct {
    Buf packed;    /* its event, to which the args of its end will be added */
    Buf followers; /* events that must come after it: its arrows, and slices that began with it and have ended */
    int64_t time;
    uint64_t sequence;
} BegunSlice;

typedef struct PerfettoTrack PerfettoTrack;
struct PerfettoTrack {
    uint64_t uuid, parent, descriptor_hash;
    TrackKind kind;
    int64_t pid, tid;
    Buf name;         /* JSON-escaped */
    Buf label;        /* its name as a tid, which no other track has */
    double unit;      /* of a counter; 0 for 1 */
    bool incremental; /* a counter's values add up */
    double total;
    TrackMeaning meaning; /* of its name */

    /* track_place() sets these. */
    PackedLane lane;
    Buf pid_text, tid_text;       /* what `lane` points to */
    const PerfettoTrack *process; /* the track of the process that it lies in, or NULL */
    uint64_t generation;          /* that of all tracks at the time */
    bool on_gpu;
    int64_t gpu;         /* of the lane, or -1 */
    uint64_t named_hash; /* of the lane and the name in its last thread_name event */

    VEC(BegunSlice) begun;
    size_t depth; /* how many of `begun` are open; the rest keep their memory */
};

/* All zeros is the start of a file. */
typedef struct {
    VEC(PerfettoTrack *) list;
    IntMap numbers;
    Names labels;
    IntMap gpu_lanes;      /* the `named_hash` of each that has been named */
    uint64_t generation;   /* counts the descriptors that changed a track */
    PerfettoTrack *latest; /* the last one that tracks_get() gave */
    bool has_pid;
    int64_t last_pid;   /* for tracks that belong to no process */
    uint64_t trace;     /* how many came before this one in the file */
    IntMap first_trace; /* by pid: the first trace that had it, plus 1 */
    bool merged;        /* rocmerge wrote them */
} PerfettoTracks;

/* The track with this uuid, added if it is new. */
PerfettoTrack *tracks_get(PerfettoTracks *tracks, uint64_t uuid);

/* Takes in a TrackDescriptor, and for a merged trace appends the events that name its lane. A process's name and
 * command line are never read. False if it is malformed. */
bool tracks_describe(PerfettoTracks *tracks, Str descriptor, Buf *out);

/* Brings the track's `lane` and `process` up to date. If the lane is new, appends the events that name it. A
 * stream's track can hold the work of several GPUs, and then has a lane on each. `gpu` is -1 if it is unknown. */
void track_place(PerfettoTracks *tracks, PerfettoTrack *track, bool on_gpu, int64_t gpu, Buf *out);

/* Forgets every track, where another trace begins. */
void tracks_forget(PerfettoTracks *tracks);
void tracks_free(PerfettoTracks *tracks);
