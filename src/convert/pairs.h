/* Joins begin and end events into complete ones, for tables and filters, which need a slice's duration. */
#pragma once

#include "model/batch.h"

typedef struct {
    Buf text; /* of the begin event */
    uint64_t offset;
    int64_t time;
    size_t below; /* the one that it lies in, plus 1; or the next free one */
} OpenSlice;

/* All zeros has nothing open. */
typedef struct {
    VEC(OpenSlice) slices;
    IntMap tops; /* by thread: the innermost open slice, plus 2; or 1 */
    size_t first_free;
} Pairs;

/* In order. A slice takes its end's place; what is still open at the end of the file follows as it was.
 * With `keeps_unpaired`, a batch whose events change keeps a copy of them as they were. */
void pairs_join(Pairs *pairs, Batch *batch, Part *part, bool keeps_unpaired);
void pairs_free(Pairs *pairs);
