/* Turns events into rows of their own tables, and events and other tables' rows into rows of `events`. */
#pragma once

#include "model/batch.h"

const Layout *events_layout(Layouts *layouts);

/* Adds the columns that this kernel has to the part's `kernel_columns`. */
void kernel_learn_columns(Part *part, const Event *event, Batch *batch);
/* The layout of the rows that the part's kernels become. */
const Layout *kernel_layout(Layouts *layouts, const Part *part);

/* The same for its calls, markers or copies. */
const Layout *calls_layout(Layouts *layouts, Table table);

/* Each replaces the batch's events with rows. */
void events_to_calls(Batch *batch, Table table);
void events_to_dispatches(Batch *batch);
bool records_to_event_rows(Batch *batch, const Layout *layout);
