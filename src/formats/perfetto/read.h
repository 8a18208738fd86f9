/* The parts of the Perfetto reader. All but perfetto_decode() belong to the ordered stage; see packed.h. */
#pragma once

#include "formats/perfetto/sequence.h"
#include "formats/perfetto/tracks.h"
#include "model/reader.h"

/* What turns TrackEvents into packed events. All zeros is the start of a file. */
typedef struct {
    PerfettoTracks tracks;
    const Sequence *sequence; /* of the packet that is being read */
    uint64_t byte;            /* where that packet lies in the file */
    IntMap flows;             /* a bit for each flow that has started and not ended */
    const char *limit;        /* the one that made an event MALFORMED, or NULL */
    Buf event, arrows, gpu_args, scratch;

    /* Of the event that is being packed. */
    unsigned told;                   /* a bit for each Tells among its annotations */
    ProtoField tellers[TELLS_COUNT]; /* their values */
    uint64_t first_flow;             /* or 0 */
} EventReader;

/* Packs the debug annotations among a TrackEvent's `fields` as args. One that is named like an environment or a command
 * line is left out, at any depth. False if one is malformed, or `out` has grown too large for a record. */
bool args_pack(EventReader *reader, Str fields, Buf *out);

/* The GPU in one of the annotations that args_pack() has met, or -1. */
int64_t args_gpu(const EventReader *reader, Tells which);

typedef enum { TAKEN, NOT_UNDERSTOOD, MALFORMED } Taking;

/* Appends the packed events that this TrackEvent completes. They are all whole, whatever the result. A begin and its
 * end, paired in the file's order, become one event. */
Taking events_take(EventReader *reader, int64_t time, Str message, Buf *out);
/* Appends the slices that never ended, as begin events, and forgets the trace's tracks and flows. */
void events_end_trace(EventReader *reader, Buf *out);
void event_reader_free(EventReader *reader);

/* Reads the packets before the first track or event. Gives the JSON head of a trace that rocmerge wrote, in `head`, and
 * for any other trace returns what to add to its times to get the wall clock's, or 0. */
int64_t packets_read_start(Stream *stream, Buf *head, Error *error);

/* The Reader's `cut` and `decode`. Damage is reported with its byte in the file, once any gzip is inflated. */
void perfetto_cut(Batch *batch, Cursor *cursor, size_t block_size);
void perfetto_decode(Batch *batch);

#define TRACE_IS_CORRUPT "the trace is corrupt at byte %" PRIu64
