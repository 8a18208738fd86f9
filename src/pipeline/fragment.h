/* A fragment is what adjacent rows of one input say of one dispatch: the first row, and each long row's counter. It is
 * one run of bytes, so it can wait in a queue or a sorter. A dispatch's fragments combine into one wide row. */
#pragma once

#include "model/batch.h"
#include "plan/joins.h"

typedef struct {
    uint32_t size; /* of all of it, a multiple of 8 */
    uint32_t input;
    uint32_t values;
    uint32_t ends_dispatch; /* set on the last of those that combine */
    int64_t id;             /* as recorded, or the row's offset where there is none */
    uint64_t identity; /* of its kernel's name and GPU: an id that two processes share does not fuse their dispatches */
    uint64_t kernel;   /* of its kernel's name and grid size, which match across passes */
    /* A packed Row follows, then for each value a uint32_t counter, a uint32_t length and the cell. */
} Fragment;

static inline Fragment *fragment_at(const char *bytes) {
    return (Fragment *)(void *)bytes;
}
static inline Str fragment_bytes(const Fragment *fragment) {
    return (Str){(const char *)fragment, fragment->size};
}

static inline Row fragment_row(const Fragment *fragment) {
    const char *cursor = (const char *)(fragment + 1);
    return row_unpack(&cursor);
}

/* Turns the batch's dispatch rows into its `fragments`. A counter that the plan lacks sets `surprised`. */
void fragments_fold(const JoinPlan *join, uint32_t input, Batch *batch);

/* Turns the batch's `fragments`, in order of their inputs within each dispatch, into rows. A counter that a dispatch
 * has more often than the plan allows is left in `repeats`. */
void fragments_combine(const JoinPlan *join, Batch *batch);

/* In order, after fragments_combine(): makes room for such counters in the next plan. True if there were any. */
bool fragments_learn_repeats(const JoinPlan *join, const Batch *batch);
