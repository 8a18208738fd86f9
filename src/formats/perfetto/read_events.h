/* Perfetto's track events as Chrome trace events, each followed by a comma. A begin and its end, paired in the file's
 * order, become one complete event. */
#pragma once

#include "formats/perfetto/read_args.h"
#include "formats/perfetto/tracks.h"

/* All zeros is the start of a file. */
typedef struct {
    PerfettoTracks tracks;
    ArgReader args;
    IntMap flows; /* a bit for each that is running */
    Buf text, arrows;
} EventReader;

typedef enum { TAKEN, NOT_UNDERSTOOD, MALFORMED } Taking;

/* Appends the events that this TrackEvent completes. They are all whole, whatever the result. */
Taking events_take(EventReader *reader, const Sequence *sequence, int64_t time, Str message, Buf *out);

/* Appends the slices that never ended, as begin events, and forgets the trace's tracks and flows. */
void events_end_trace(EventReader *reader, Buf *out);
void event_reader_free(EventReader *reader);
