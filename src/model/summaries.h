/* The kinds of summary, and the finished summaries of a run. */
#pragma once

#include "base/wire.h"
#include "model/overview.h"
#include "model/record.h"
#include "model/sheet.h"
#include "model/waiting.h"

/* The registry of summaries, in the order in which --summary lists them. Each is one file in summaries/. */
#define EACH_SUMMARY(ADD)                                                                                              \
    ADD(SUMMARY_KERNELS, kernels_summary)                                                                              \
    ADD(SUMMARY_OPS, operators_summary)                                                                                \
    ADD(SUMMARY_RANKS, ranks_summary)                                                                                  \
    ADD(SUMMARY_COUNTERS, counters_summary)                                                                            \
    ADD(SUMMARY_STEPS, steps_summary)                                                                                  \
    ADD(SUMMARY_COLLECTIVES, collectives_summary)                                                                      \
    ADD(SUMMARY_CAUSES, causes_summary)                                                                                \
    ADD(SUMMARY_API, api_summary)                                                                                      \
    ADD(SUMMARY_COPIES, copies_summary)                                                                                \
    ADD(SUMMARY_RANGES, ranges_summary)                                                                                \
    ADD(SUMMARY_SHAPES, shapes_summary)

#define AS_CONSTANT(constant, definition) constant,
typedef enum { EACH_SUMMARY(AS_CONSTANT) SUMMARY_COUNT } SummaryKind;
#define SUMMARY_BIT(kind) (1U << (kind))

/* What a summary needs of the analysis in activity/analysis.h. */
typedef enum {
    NEEDS_CALLS = 1,  /* each call of an operator or a range, with its GPU time */
    NEEDS_WAITS = 2,  /* busy times, steps, matched collectives and waits */
    NEEDS_CAUSES = 4, /* besides those, the timeline of every source */
} Needs;

typedef struct Call Call;
typedef struct SummaryGroup SummaryGroup;
typedef struct Summariser Summariser;
typedef struct Summaries Summaries;

/* What a summary is, and how it is made. Its functions are called in the order in which they stand here, and any may be
 * NULL. Most summaries have a row for each SummaryGroup, which summaries/summariser.h describes. */
typedef struct {
    const char *name;  /* for --summary */
    const char *title; /* for people */
    const Column *columns;
    size_t column_count;
    /* --baseline matches rows by the `key_columns`, or by Name if that is NULL, and compares their `cost_column`. Both
     * are lists with spaces between the names. A|B stands for B where A is -1. Of several costs, the largest counts. */
    const char *key_columns, *cost_column;
    const char *total_name;     /* for the sum of the costs, or NULL if that means nothing */
    const char *heading_before; /* for the baseline's cost, if there is no column Calls */
    bool cost_is_mean;          /* it is no time, but a mean over the calls */
    bool is_gated;              /* --max-regression judges its rows, and not those of kernels */
    bool shares_are_partial;    /* its Percentage does not add up to 100 */
    bool shares_calls;          /* one call is of several sources, so rows by source do not add up */
    const char *no_cost_note;   /* what it says if no row has that time */
    bool is_on_pages;           /* the Markdown report shows it without being asked */
    bool is_by_source;          /* it has one row for each source, also without --by */
    bool is_by_step;            /* it has one for each step of each source */
    bool takes_dispatches; /* it needs the rows of that table, with their counters, not the records of all tables */
    bool takes_stats;      /* in a profile that has only the profiler's stats, `take` gets their rows */
    unsigned fields;       /* the RecordFields that it needs */
    unsigned only_kinds;   /* a KIND_BIT for each kind of event that `take` looks at, or 0 for all */
    unsigned needs;        /* a set of Needs */
    size_t size;           /* of its state, which starts with a Summariser and is otherwise zeroed */
    size_t group_size;     /* of the totals of a group, which start with a SummaryGroup */
    void (*begin)(Summariser *summariser);
    /* Runs on any thread, with `takes_dispatches`. `take` finds the result as its context's `prepared`. `namesake` is
     * the result for the block's first record of the same name, or NULL for that one. */
    void *(*prepare)(const Record *record, void *namesake, Arena *arena);
    bool (*take)(Summariser *summariser, const Record *record); /* gets each record, source by source */
    void (*take_call)(Summariser *summariser, const Source *source, const Call *call); /* with NEEDS_CALLS */
    void (*end_source)(Summariser *summariser, const Source *source);
    /* Where tasks share the sources, these send the totals of one source, or add them to those of the sources before:
     * first the summary's own, then each group's, but for its Cost. With neither, one task reads all; see pooling.h. */
    void (*pool)(Summariser *summariser, const Source *source, Wire *wire);
    void (*pool_group)(Summariser *summariser, SummaryGroup *group, Wire *wire);
    void (*settle)(Summariser *summariser);         /* may add groups, now that the analysis is finished */
    int (*break_tie)(const void *a, const void *b); /* orders two groups of the same total time */
    void (*add_rows)(Summariser *summariser, SummaryGroup *group, Sheet *sheet);
    bool (*finish)(Summariser *summariser, Sheet *sheet, Summaries *summaries); /* adds what is not of a group */
    void (*free)(Summariser *summariser); /* frees what the state and the groups point to */
} SummaryDefinition;
extern const SummaryDefinition *const summary_kinds[SUMMARY_COUNT];

/* A moment of a source's time counts as the first of these that is going on then, or else as idle. */
typedef enum { ACTIVITY_COMPUTE, ACTIVITY_COLLECTIVE, ACTIVITY_COPY, ACTIVITY_COUNT } Activity;

/* The columns that each sheet of Changes starts with. */
enum { CHANGE_NAME, CHANGE_BEFORE, CHANGE_NOW, CHANGE_GAIN, CHANGE_PERCENT };

/* What a page says first of a baseline. All zeros is nothing. */
typedef struct {
    Str headline, reason; /* two sentences */
    Str total;            /* one on the total of the summary that is shown, if it has one */
    double ratio;         /* of the time that the headline is about to the baseline's */
    int direction;        /* 1 if it says slower, and -1 if faster */
    Sheet pace, causes, ranks;
} Changes;

struct Summaries {
    Sheet sheets[SUMMARY_COUNT];
    Overview overview; /* of a page; made with the ranks sheet */
    Changes changes;
    Spent *spent;           /* by Source_ID; made with the causes sheet */
    Str without_gpu;        /* a sentence on the sources that totals of GPU work leave out, or empty; in `arena` */
    bool is_serialised;     /* some source collected counters; set with the ranks sheet */
    const Waiting *waiting; /* by Source_ID, if collectives were matched; in `arena` */
    SlowSteps slow_steps;   /* their text is in `arena` */
    double lost_share;      /* at least this much of the GPU span was without compute; set with the kernels sheet */
    uint64_t unread_values; /* counters' cells that hold something other than a number */
    uint64_t untimed;       /* dispatches that have no duration, and so are in no sum */
    Arena arena;
};

static inline void summaries_free(Summaries *summaries) {
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        sheet_free(&summaries->sheets[kind]);
    overview_free(&summaries->overview);
    sheet_free(&summaries->changes.pace);
    sheet_free(&summaries->changes.causes);
    sheet_free(&summaries->changes.ranks);
    free(summaries->spent);
    vec_free(&summaries->slow_steps);
    arena_free(&summaries->arena);
}
