/* Turns rows of any timed table into events. */
#pragma once

#include "model/batch.h"

/* The cells that no other member of an event holds, as a JSON object. Ids are as recorded. */
void row_add_args(const Row *row, Arena *arena, Buf *out);

/* Replaces the batch's rows with events, with an arrow from each launch to its work. Rows without a time are counted in
 * the batch's `untimed`. */
bool rows_to_events(Batch *batch);
