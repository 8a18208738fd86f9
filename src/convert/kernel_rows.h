/* Turns a trace's kernels into rows of `dispatches`. Their args decide the columns. */
#pragma once

#include "model/batch.h"

/* Adds the columns that this kernel has to the part's `kernel_columns`. */
void kernel_learn_columns(Part *part, const Event *event, Batch *batch);
/* The layout of the rows that the part's kernels become. */
const Layout *kernel_layout(Layouts *layouts, const Part *part);

/* Replaces the batch's events with rows. */
void events_to_dispatches(Batch *batch);
