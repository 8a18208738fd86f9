/* Turns a Chrome trace event into Perfetto's track events. */
#pragma once

#include "formats/perfetto/write_chunk.h"

/* Perfetto's complete event counts whole microseconds. Any other slice is written as a begin and an end. */
static inline bool slice_is_paired(const Event *event) {
    return event->phase == 'X' && event->duration > 0 && event->duration % 1000;
}

/* Adds a placed event, unless it is dropped or metadata. Flushes the chunk when that is full. */
void chunk_add_event(Chunk *chunk, const Event *event);
