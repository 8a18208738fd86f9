/* A run of Perfetto packets that stands alone: it interns its own names, and describes its own tracks except for the
 * lanes, so that chunks can be made on any thread. Each becomes one deflated packet. */
#pragma once

#include "formats/common/lanes.h"
#include "formats/perfetto/fields.h"
#include "formats/perfetto/protobuf.h"

#define SHORT_NAME 32
#define RECENT_BITS 8

/* A short name that was interned, filled up with zeros. */
typedef struct {
    uint64_t words[SHORT_NAME / 8];
    uint32_t kind, id; /* `kind` is 0 while there is none */
} RecentName;

typedef struct {
    View *view; /* its `scratch` holds the events' packets, and its `out` takes the result */
    const Source *source;
    int64_t base_ns;
    Names interned[INTERNED_ARG_NAMES + 1]; /* by field of InternedData; JSON-escaped */
    RecentName recent[1 << RECENT_BITS];
    IntMap described;
    Buf tracks;
} Chunk;

/* Sequence 1 is the tracing service's. */
static inline uint32_t source_sequence(const Source *source) {
    return source->id + 2;
}

/* The uuid of a thread's track, or with `tid` 0, of a process's. */
static inline uint64_t lane_uuid(uint32_t pid, uint32_t tid) {
    return (uint64_t)pid << 32 | tid;
}
/* The uuid of the track beside a thread's that holds its Python frames. */
uint64_t chunk_python_track(Chunk *chunk, uint32_t pid, uint32_t tid);
/* The uuid of a process's counter. */
uint64_t chunk_counter_track(Chunk *chunk, uint32_t pid, Str name);

/* Perfetto's complete event counts whole microseconds. Any other slice is written as a begin and an end. */
static inline bool slice_is_paired(const Event *event) {
    return event->phase == 'X' && event->duration > 0 && event->duration % 1000;
}

/* Adds an event that has its lane, unless it is dropped or metadata. Flushes the chunk when that is full. */
void chunk_add_event(Chunk *chunk, const Event *event);
/* Writes what was added, frees it, and begins the next chunk. */
void chunk_flush(Chunk *chunk);

/* The packet that names a lane. A process's name starts with `title`. Neither is escaped. */
void describe_lane(const Source *source, Str title, const LaneInfo *lane, Buf *out);
/* The first packets of a trace: one holds the JSON object `head`, and one has Perfetto order lanes by their ranks. */
void describe_sources(Str head, Buf *out);
