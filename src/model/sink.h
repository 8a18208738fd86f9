/* Whatever takes the merged records: a writer, a sorter, a summary. */
#pragma once

#include "model/batch.h"

typedef struct Sink Sink;

struct Sink {
    bool takes_events;  /* or else rows */
    bool takes_all;     /* rows and events as they were read, even those that the filters dropped */
    bool takes_members; /* it takes each event apart, so it wants what the reader's scan found */
    /* Any of these may be NULL. `order` sees one batch at a time, in order; `encode` runs on any thread after it, and
     * writes to the batch's `out`. */
    void (*begin)(Sink *sink, Buf *out);
    bool (*order)(Sink *sink, Batch *batch);
    void (*encode)(const Sink *sink, Batch *batch);
    void (*end)(Sink *sink, Buf *out);
    void (*free)(Sink *sink);

    /* Set for it before the first record. */
    TimeSpan window; /* of --time; records that overlap it come whole */
    bool is_filtered;

    uint64_t records; /* taken so far */
    uint32_t columns;
};
