/* What all summaries have in common: grouping records by name, ordering the groups, and making the sheet. */
#pragma once

#include "activity/analysis.h"
#include "model/consumer.h"
#include "model/plan.h"
#include "model/summaries.h"

/* What the summarisers of one run share. */
typedef struct {
    const Consumer *consumer;
    const Plan *plan;
    bool by_source;
    size_t top; /* the value of --top, or SIZE_MAX */

    Error *error;
    Arena *scratch;                /* lasts while a record is taken */
    const void *prepared;          /* by the definition's `prepare`, for the record in hand */
    const uint32_t *pooled_labels; /* while a source is pooled: its labels' numbers here, by those of its task */
    Labels labels;
    Analysis analysis;
} SummaryContext;

/* The state of every summary starts with this. */
struct Summariser {
    SummaryContext *context;
    const SummaryDefinition *definition;
    SummaryKind kind;
    Buf groups; /* each takes the definition's `group_size` */
    size_t group_count;
    IntMap group_numbers; /* from a source and a label to the number of their group, plus 1 */
};

/* Whether the profile has only the profiler's stats, so that the summaries get their rows. */
static inline bool plan_sums_up_stats(const Plan *plan) {
    return plan->main.table == TABLE_EVENTS && (plan->main.reads & TABLE_BIT(TABLE_STATS));
}

#define DECLARE_SUMMARY(constant, definition) extern const SummaryDefinition definition;
EACH_SUMMARY(DECLARE_SUMMARY)

/* The records of one name, and under --by, of one source. Groups are shown by source, and then the costliest first. */
struct SummaryGroup {
    Cost cost;
    const Source *source;   /* NULL without --by */
    uint32_t number, label; /* as it was asked for */
    /* These are set just before the definition's `add_rows` is called. */
    Wide whole;  /* the total time of all groups of the source */
    bool hidden; /* by --top */
};

/* Returns the totals of the group with this label, which are zero at first. They move when another group is added. */
void *summariser_group(Summariser *summariser, const Source *source, uint32_t label);
/* A group's number with this bit is that of its shapes. */
#define BY_SHAPES (1U << 31)
/* The same for a summary whose groups are told apart by a number of its own, and only named by the label. */
void *summariser_group_as(Summariser *summariser, const Source *source, uint32_t number, uint32_t label);
/* Adds a row with the group's name and source. The sheet_put functions then fill the cells after the name. */
void group_add_row(const SummaryGroup *group, Sheet *sheet);

/* An operator counts as waiting if collectives take over nine tenths of its GPU time. */
static inline bool is_mostly_waiting(Wide collective_ns, Wide gpu_ns) {
    return collective_ns * 10 > gpu_ns * 9;
}

/* For a sheet whose rows are not groups: hides all but the costliest that --top allows, of each source under --by. */
void summariser_hide_past_top(const Summariser *summariser, Sheet *sheet);

/* Makes the summary's sheet, once it has taken all records. */
bool summariser_finish(Summariser *summariser, Summaries *summaries);
void summariser_free(Summariser *summariser);
