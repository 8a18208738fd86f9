#pragma once

#include "model/batch.h"

/* Moves each record by its source's offset. Fails if a time leaves the range of 64 bits. */
bool shift_batch(Batch *batch);
