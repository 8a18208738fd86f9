/* Joins what several files say of each dispatch into one wide row. Rows are first folded into fragments (fragment.c).
 * A streaming join or a sorting join then brings each dispatch's fragments together, and those are combined. */
#pragma once

#include "io/sorter.h"
#include "model/batch.h"
#include "options/run.h"
#include "plan/joins.h"

/* What adjacent rows of one input say of one dispatch: the first row, and the counter of each row of a long file. It is
 * one run of bytes, so it can wait in a queue or a sorter. */
typedef struct {
    uint32_t size;          /* of the whole fragment, a multiple of 8 */
    uint32_t input;         /* its index among the join's inputs */
    uint32_t values;        /* how many counter values follow the row */
    uint32_t ends_dispatch; /* set on the last fragment of a dispatch */
    int64_t id;             /* the dispatch id as recorded, or the row's offset where there is none */
    uint64_t identity;      /* hashes the kernel's name and GPU, to keep apart dispatches that share an id */
    uint64_t kernel;        /* hashes the kernel's name and grid size, which match across passes */
    int64_t gpu;
    /* A packed Row follows, then for each value a uint32_t counter, a uint32_t length and the cell. */
} Fragment;

static inline Fragment *fragment_at(const char *bytes) {
    return (Fragment *)(void *)bytes;
}
static inline Str fragment_bytes(const Fragment *fragment) {
    return (Str){(const char *)fragment, fragment->size};
}

/* Turns the batch's dispatch rows into its `fragments`. A counter that the plan lacks sets `surprised`. */
void fragments_fold(const JoinPlan *join, uint32_t input, Batch *batch);

/* Turns the batch's `fragments`, in order of their inputs within each dispatch, into rows. A counter that a dispatch
 * has more often than the plan allows is left in `repeats`. */
void fragments_combine(const JoinPlan *join, Batch *batch);

/* Notes the batch's `repeats`, so that the next plan has columns for them. True if there were any. Call it in order. */
bool fragments_learn_repeats(const JoinPlan *join, const Batch *batch);

/* The streaming join needs all inputs to have the same dispatches in the same order, and then gives exactly what the
 * sorting join would. This queues the batch's fragments, and replaces them with those of the dispatches that are now
 * whole. False if the inputs are out of step, or if one is too far ahead for queues of `window` bytes. */
bool streaming_join_take(JoinPlan *join, uint32_t input, Batch *batch, size_t window);
void streaming_join_free(JoinPlan *join);

/* What a sorting join has been given so far. */
typedef struct {
    Sorter *fragments;
    Names gpus; /* each is a group's number and a GPU that the group used, as two int64_t */
} Gathered;

/* The sorting join takes rows in any order, and inputs may lack dispatches. This adds the batch's fragments. */
bool sorting_join_add(const JoinPlan *plan, Gathered *gathered, Batch *batch);
void gathered_free(Gathered *gathered);
/* Uses up `gathered`, and returns a sorter whose entries are each one dispatch's fragments, in the output's order. NULL
 * on failure. Two sorters of `budget` bytes are alive at a time. */
Sorter *sorting_join_finish(Run *run, JoinPlan *plan, Gathered *gathered, size_t budget);
