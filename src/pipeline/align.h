/* Moves the sources onto one clock, by adding to their offsets: as --align asks, or else as their files allow. */
#pragma once

#include "activity/arrivals.h"
#include "activity/labels.h"
#include "model/division.h"

typedef struct {
    Consumer consumer;
    Plan *plan;
    int64_t *anchors; /* by Source_ID: its first record or its marker; or NO_TIME */
    Labels labels;
    Pager pager;
    Arrivals arrivals;
} Aligner;

/* Returns the tables whose records the aligner's consumer must be shown before aligner_finish(); perhaps none. */
TableSet aligner_open(Aligner *aligner, Plan *plan);
/* Moves the sources. The first that can be aligned stays where it is. */
bool aligner_finish(Aligner *aligner, Error *error);
void aligner_free(Aligner *aligner);
extern const Division aligner_division;

/* Moves the sources, and gives them a drift, so that matched collectives end together. `reference` stays. */
void align_collectives(Plan *plan, const Arrivals *arrivals, const Source *reference);
void source_move(Source *source, int64_t shift);

/* The time of a selected source's earliest record, with its offset; or NO_TIME. Its files must be fully read. */
int64_t source_first_time(const Source *source);

/* Where the sources are on different clocks, and files record how each boot clock stands to the wall clock, moves
 * those sources to the wall clock. */
void clocks_use_recorded(Plan *plan);
