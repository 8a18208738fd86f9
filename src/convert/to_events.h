/* Turns rows of any timed table into events. */
#pragma once

#include "model/batch.h"

/* The category and the name of an arrow from a launch to its work, as PyTorch has them. */
#define LAUNCH_ARROW "ac2g"

/* The cells that no other member of an event holds, as a JSON object. Ids are as recorded. */
void row_add_args(const Row *row, Arena *arena, Buf *out);

/* Appends the event of a row that has a start, and its end of a launch arrow. Fails with the batch's error. */
bool row_to_events(const Row *row, Batch *batch, Events *events);
