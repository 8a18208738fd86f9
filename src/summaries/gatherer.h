/* The consumer that shows a run's records to its summaries. */
#pragma once

#include "summaries/summariser.h"

/* All zeros but for `kinds` is closed. */
typedef struct {
    Consumer consumer;
    unsigned kinds; /* a SUMMARY_BIT for each. Either all of them take dispatches, or none does. */
    SummaryContext context;
    VEC(Summariser *) summarisers;
    const Source *source; /* of the last record */
    uint64_t untimed;     /* dispatches that have no duration */
} Gatherer;

/* Starts the gatherer, which is `context`, afresh, and returns its consumer. It suits Destination.new_consumer. */
Consumer *gatherer_open(const Selection *selection, void *context);
/* Call it once after a source's last record; gatherer_finish() does. */
bool gatherer_end_source(Gatherer *gatherer);
bool gatherer_finish(Gatherer *gatherer, Summaries *summaries, Error *error);
void gatherer_close(Gatherer *gatherer);
