/* Moves the sources onto one clock, by adding to their offsets: as --align asks, or else as their files allow. */
#pragma once

#include "model/consumer.h"
#include "model/plan.h"

/* What one source can be aligned by. */
typedef struct {
    int64_t anchor; /* its first record or its marker; or NO_TIME */
    Collectives collectives;
} Landmarks;

typedef struct {
    Consumer consumer;
    Plan *plan;
    size_t most;        /* collectives that are kept of each source */
    Landmarks *sources; /* by Source_ID */
} Aligner;

/* Returns the tables whose records the aligner's consumer must be shown before aligner_finish(); perhaps none. */
TableSet aligner_open(Aligner *aligner, Plan *plan);
/* Moves the sources. The first that can be aligned stays where it is. */
bool aligner_finish(Aligner *aligner, Error *error);
void aligner_free(Aligner *aligner);

/* The time of a selected source's earliest record, with its offset; or NO_TIME. Its files must be fully read. */
int64_t source_first_time(const Source *source);

/* Where the sources are on different clocks, and files record how each boot clock stands to the wall clock, moves
 * those sources to the wall clock. */
void clocks_use_recorded(Plan *plan);
