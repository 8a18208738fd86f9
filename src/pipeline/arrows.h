/* Keeps a source's arrow only if a filter keeps the slices at both of its ends. */
#pragma once

#include "model/batch.h"

/* An end that does not directly follow its slice, as PyTorch's and rocmerge's own do. */
typedef struct {
    uint64_t thread;
    int64_t time, arrow;
    bool starts, kept;
} LooseEnd;

/* All zeros knows of no arrow. */
typedef struct {
    IntSet starts, finishes; /* the arrows with such an end on a slice that is kept */
    VEC(LooseEnd) loose;
    /* The last slice of the batch before. */
    uint64_t last_thread;
    int64_t last_time;
    bool last_kept;
} Arrows;

/* Each of these takes all of the source's batches in order, after filter_apply(). */

/* A first reading finds which ends are kept. */
void arrows_gather(Arrows *arrows, const Batch *batch);
/* If there are loose ends, a second, after arrows_sort_loose(), finds the slices around them. */
void arrows_sort_loose(Arrows *arrows);
void arrows_bind_loose(Arrows *arrows, const Batch *batch);
/* The last reading marks the other arrows' ends `dropped`. */
void arrows_prune(Arrows *arrows, Batch *batch);

void arrows_free(Arrows *arrows);
