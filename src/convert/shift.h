/* Moves records to the output's clock, in two steps: the offset before anyone sees them, and drift only in what writers
 * get. See model/clock.h. */
#pragma once

#include "model/batch.h"

/* Moves each record by its source's offset. Fails if a time leaves the range of 64 bits. */
bool shift_batch(Batch *batch);

/* Adds drift to spelled rows. GPU work moves as a whole, and so keeps its duration. Other records may nest, so each of
 * their ends moves by itself. */
void drift_rows(Rows *rows, Arena *arena);
/* Gives the view its own events, with drift. Each end moves by itself, since a viewer needs slices to nest, and
 * neighbours not to overlap. */
void drift_events(View *view);
