/* Finds kernels whose end was recorded far too late. A stream runs its kernels in order, so one that outlasts many
 * later ones is a suspect. It may still be a persistent kernel, so its other calls decide.
 *
 * The first reading looks only at long kernels and at those within them, and so costs next to nothing. Only a file that
 * has a suspect is read once more, to count the calls of that name. */
#pragma once

#include "model/batch.h"

void overlong_begin(Input *input);
/* Takes the batch's events and its first `rows` rows, in the order of the file. Each must have its part. */
void overlong_watch(const Batch *batch, size_t rows);
void overlong_end(Input *input);
