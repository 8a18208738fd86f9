/* Traces that a script joined end to end, with or without changing their pids. A GPU's events do not say which process
 * they are of, so their place in the file must. A process begins where operators and calls get another pid, or after
 * PyTorch's mark for the end of a recording if another such mark follows.
 *
 * A full scan finds these seams, and then the file is read again as one part for each stretch. */
#pragma once

#include "model/batch.h"

void seams_begin(Input *input);
/* For each event of a scan, in order. */
void seams_learn(Input *input, const Event *event);
void seams_end(Input *input);

/* The number of the stretch that holds this offset. */
int64_t seams_stretch(const Input *input, uint64_t offset);
/* For a batch of a file that is streamed as one process's. Another pid surprises it. Counts its `window_ends`. */
void seams_check(const Part *part, Batch *batch);
