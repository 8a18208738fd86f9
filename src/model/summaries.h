/* All that a run sums up, for the writers. */
#pragma once

#include "model/record.h"
#include "model/sheet.h"
#include "model/waiting.h"

/* The registry of summaries, in the order in which --summary lists them. Each is one file in summaries/. */
#define EACH_SUMMARY(ADD)                                                                                              \
    ADD(SUMMARY_KERNELS, kernels_summary)                                                                              \
    ADD(SUMMARY_OPS, operators_summary)                                                                                \
    ADD(SUMMARY_RANKS, ranks_summary)                                                                                  \
    ADD(SUMMARY_COUNTERS, counters_summary)

#define AS_CONSTANT(constant, definition) constant,
typedef enum { EACH_SUMMARY(AS_CONSTANT) SUMMARY_COUNT } SummaryKind;
#define SUMMARY_BIT(kind) (1U << (kind))

typedef struct Summariser Summariser;
typedef struct Summaries Summaries;

/* What a summary is, and how it is made. summaries/summariser.h describes the functions. */
typedef struct {
    const char *name;        /* for --summary */
    const char *cost_column; /* the time that --baseline compares, or NULL if it cannot be compared */
    bool is_on_pages;        /* reports show it without being asked */
    bool is_by_source;       /* it has one row for each source, so --by and --top do not apply */
    bool takes_dispatches;   /* it needs the rows of that table, with their counters, not the records of all tables */
    unsigned fields;         /* the RecordFields that it needs */
    size_t sorters;          /* how many it holds at a time, for sharing out --memory */
    size_t size;             /* of its state, which starts with a Summariser and is otherwise zeroed */
    void (*begin)(Summariser *summariser);
    bool (*take)(Summariser *summariser, const Record *record);
    bool (*end_source)(Summariser *summariser, const Source *source);
    bool (*finish)(Summariser *summariser, Sheet *sheet, Summaries *summaries);
    void (*free)(Summariser *summariser);
} SummaryDefinition;
extern const SummaryDefinition *const summary_kinds[SUMMARY_COUNT];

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

struct Summaries {
    Sheet sheets[SUMMARY_COUNT];
    VEC(Usage) usages;      /* come with the ranks sheet, in whose arena they lie */
    bool one_clock;         /* the usages' starts can be compared */
    const Waiting *waiting; /* by Source_ID; likewise */
    uint64_t untimed;       /* dispatches that have no duration, and so are in no sum */
};

static inline void summaries_free(Summaries *summaries) {
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        sheet_free(&summaries->sheets[kind]);
    vec_free(&summaries->usages);
}
