/* Whatever takes the merged records: a writer, a sorter, a summary. */
#pragma once

#include "model/batch.h"

typedef struct Consumer Consumer;

struct Consumer {
    bool takes_events;  /* or else rows */
    bool takes_all;     /* rows and events as they were read, even those that the filters dropped */
    bool takes_members; /* it takes each event apart, so it wants what the reader's scan found */
    /* Any of these may be NULL. `order` sees one batch at a time, in order; `encode` runs on any thread after it, and
     * writes to the batch's `out`. */
    void (*begin)(Consumer *consumer, Buf *out);
    bool (*order)(Consumer *consumer, Batch *batch);
    void (*encode)(const Consumer *consumer, Batch *batch);
    void (*end)(Consumer *consumer, Buf *out);
    void (*free)(Consumer *consumer);

    /* Set for it before the first record. */
    TimeSpan window; /* of --time; records that overlap it come whole */
    bool is_filtered;

    uint64_t records; /* taken so far */
    uint32_t columns;
};
