/* All that a run sums up, for the writers. */
#pragma once

#include "model/sheet.h"
#include "model/waiting.h"

/* In the order of RM_SUMMARIES. */
typedef enum { SUMMARY_KERNELS, SUMMARY_OPS, SUMMARY_RANKS, SUMMARY_COUNTERS, SUMMARY_COUNT } SummaryKind;

#define SUMMARY_BIT(kind) (1U << (kind))

/* What a moment counts as: the first of these that is going on, or else idle. */
typedef enum { ACTIVITY_COMPUTE, ACTIVITY_COLLECTIVE, ACTIVITY_COPY, ACTIVITY_COUNT } Activity;

#define OVERVIEW_BINS 400
#define OVERVIEW_LEVELS 25
#define MOST_DRAWN 256

/* One source's time. */
typedef struct {
    uint32_t source;
    Identity who;
    int64_t start;
    uint64_t span, spent[ACTIVITY_COUNT];
    bool has_gpu_records, straggles;
    /* For each activity and bin, a letter from 'a': the share of the bin that it and those before it fill. NULL for
     * the sources after the first MOST_DRAWN. */
    const char *levels;
} Usage;

typedef struct {
    Sheet sheets[SUMMARY_COUNT];
    VEC(Usage) usages;      /* come with the ranks sheet, in whose arena they lie */
    bool one_clock;         /* the usages' starts can be compared */
    const Waiting *waiting; /* by Source_ID; likewise */
    uint64_t untimed;       /* dispatches that have no duration, and so are in no sum */
} Summaries;

static inline void summaries_free(Summaries *summaries) {
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        sheet_free(&summaries->sheets[kind]);
    vec_free(&summaries->usages);
}
