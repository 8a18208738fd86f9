/* Keeps each part's first collectives while it is read, so that a run without the full analysis can still name a
 * straggler. Both functions take the batch's events, or else its first `rows` rows, each of which must have its part.
 */
#pragma once

#include "model/batch.h"

/* Notes which records may be collectives. On any thread. */
void collective_sample_find(Batch *batch, size_t rows);
/* Adds those to their parts, up to the batch's `most_collectives`. In the order of the file. */
void collective_sample_keep(Batch *batch, size_t rows);
