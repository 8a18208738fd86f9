/* Gives each process, GPU, thread and stream of one source its own pid and tid, and names them. */
#pragma once

#include "model/consumer.h"

typedef struct Lanes Lanes;

typedef struct {
    uint32_t pid, tid; /* `tid` is 0 for a process */
    Str name;          /* JSON-escaped; for a process, without the source's title */
    int64_t sort_index;
    int64_t early_index; /* orders the lanes likewise, but by what was known when lanes_declare() gave this one */
} LaneInfo;

/* The metadata by which a reader tells a merged process's `early_index`, as the arg "index", before its events. */
#define EARLY_INDEX "process_early_index"

Lanes *lanes_new(const Source *source, uint32_t first_pid, uint32_t most_pids);

/* Sets the event's `out_pid` and `out_tid`. Metadata that names or orders lanes is taken in, and marked `dropped`.
 * False if it needs one pid too many. */
bool lanes_place(Lanes *lanes, Event *event);

/* Calls `visit` for each lane that is new since the last call, a process before its threads. It has no name yet. */
void lanes_declare(Lanes *lanes, void (*visit)(void *context, const LaneInfo *lane), void *context);
/* Calls `visit` for each process that has events, and after it for each of its threads. */
void lanes_each(Lanes *lanes, void (*visit)(void *context, const LaneInfo *lane), void *context);
void lanes_free(Lanes *lanes);
