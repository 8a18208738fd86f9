/* How several tasks can do one consumer's work, source by source. Each task shows its own sources to a consumer of its
 * own, and task 0 puts the results together in the order of the sources. A consumer without a Division runs on task 0
 * alone, which then fetches the files from the others. */
#pragma once

#include "base/wire.h"
#include "model/consumer.h"
#include "model/plan.h"

/* Only `open` is required. */
typedef struct Division {
    /* Makes a task's own consumer, which has a `free`. `variant` is that of the Outlet. */
    Consumer *(*open)(const Selection *selection, unsigned variant);

    /* A writer's bytes for one source may depend on the earlier sources through one count, such as that of the rows.
     * `shown` tells how much of a count the bytes show. `begin_source` gets the count so far. `end_source` writes what
     * was held back, and returns the new count. */
    uint64_t (*shown)(const Consumer *consumer, uint64_t count);
    void (*begin_source)(Consumer *consumer, uint64_t count);
    uint64_t (*end_source)(Consumer *consumer, Buf *out);

    /* For a consumer of totals, which is opened anew for each source: sends what it has made of that source, or on
     * task 0, adds that to what it has. */
    bool (*pool)(Consumer *consumer, const Source *source, Wire *wire, Error *error);
} Division;
