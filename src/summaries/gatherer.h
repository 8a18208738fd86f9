/* The consumer that shows a run's records to its summarisers. */
#pragma once

#include "model/consumer.h"
#include "summaries/summariser.h"

/* All zeros is closed. */
typedef struct {
    Consumer consumer;
    Context context;
    VEC(Summariser *) summarisers;
    const Source *source; /* of the last record */
    uint64_t untimed;     /* dispatches that have no duration */
} Gatherer;

typedef struct {
    unsigned
        kinds; /* SUMMARY_BITs. Counters go alone: they need the table of dispatches, and the others all records. */
    bool by_source;
    size_t top, memory;
} GatherOptions;

/* Starts afresh. */
void gatherer_open(Gatherer *gatherer, const Plan *plan, GatherOptions options);
bool gatherer_finish(Gatherer *gatherer, Summaries *summaries, Error *error);
void gatherer_close(Gatherer *gatherer);
