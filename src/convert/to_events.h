/* Turns rows of any timed table into events. */
#pragma once

#include "model/batch.h"

/* The category and the name of an arrow from a launch to its work, as PyTorch has them. */
#define LAUNCH_ARROW "ac2g"

/* The keys that a layout's columns have in args, spelled once for all rows of a batch. All zeros is empty. */
typedef struct {
    const Layout *layout;
    struct ArgKey *at; /* of the columns that args have */
    uint32_t count;
    size_t room; /* for all keys, and a number after each */
} ArgKeys;

/* Makes an event that has only the row's args, with their ids as recorded. False if an Args cell is not JSON. */
bool row_to_args(const Row *row, Batch *batch, ArgKeys *keys, Event *event);

/* Fills in the view's `converted` from the batch's rows of the `wanted` tables: an event for each row that has a start,
 * and after it the row's end of a launch arrow. Fails with the batch's error. */
bool rows_to_events(Batch *batch, TableSet wanted, View *view);
