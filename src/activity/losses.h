/* A source's timeline with its waits laid over it. */
#pragma once

#include "activity/analysis.h"

/* The place of a root whose recording began too late to tell. */
#define UNRECORDED_PLACE "(before the recording)"

typedef struct {
    Cause cause;
    uint32_t name; /* a label */
    uint32_t late; /* the Source_ID of the root, for CAUSE_WAITING; or 0 */
} Loss;

/* Calls `visit` with each stretch of the window, in order. Those in which the GPU computed have CAUSE_NONE, and are
 * named after where the work was launched. */
void losses_each(const Analysis *self, uint32_t source, TimeSpan window,
                 void (*visit)(void *context, Loss loss, uint64_t ns), void *context);

/* The index of the source's segment that holds this time, or of its first. */
size_t segment_at(const Analysis *self, const SourceActivity *source, int64_t time);

/* Appends a phrase such as "waiting for rank 3, which is in load_batch". */
void loss_describe(const Analysis *self, Loss loss, Buf *out);
