/* What each kind of summary is made by. It is shown the records source by source. */
#pragma once

#include "activity/labels.h"
#include "model/consumer.h"
#include "model/plan.h"
#include "model/summaries.h"

/* What the summarisers of one run share. */
typedef struct {
    const Consumer *consumer;
    const Plan *plan;
    bool by_source;
    size_t top;         /* or SIZE_MAX */
    size_t sort_budget; /* of each sorter */
    Error *error;
    Arena *scratch; /* lasts while a record is taken */
    Labels labels;
} SummaryContext;

/* The state of one summary starts with this. Its SummaryDefinition's functions are called in this order: `begin`; for
 * each source, `take` with each of its records and then `end_source`; `finish`, which fills in the sheet; and `free`,
 * which frees what the state points to. `begin` and `end_source` may be NULL. */
struct Summariser {
    SummaryContext *context;
    SummaryKind kind;
};

#define DECLARE_SUMMARY(constant, definition) extern const SummaryDefinition definition;
EACH_SUMMARY(DECLARE_SUMMARY)

/* What a row is of. It leads the struct that holds the row's totals. */
typedef struct {
    const Source *source; /* NULL unless rows are by source */
    uint32_t name;
    Str text;
} Group;

/* The totals of each group, in order of first appearance. All zeros is empty, but for the size. */
typedef struct {
    size_t size, count;
    Buf totals;
    IntMap numbers;
} Groups;

/* The group's totals, zeroed if it is new. Valid until the next call. */
void *groups_find(Groups *groups, const SummaryContext *context, const Source *source, uint32_t name);
static inline void *groups_at(const Groups *groups, size_t number) {
    return groups->totals.at + number * groups->size;
}
/* For a comparison function: by source, then by `order`, then by name. */
int groups_order(const Group *a, const Group *b, int order);
/* Ends the finding. */
void groups_sort(Groups *groups, int (*compare)(const void *, const void *));
/* Where the run of groups ends that are of the same source as the one at `first`. */
size_t groups_run_end(const Groups *groups, size_t first);
void groups_free(Groups *groups);

/* Gives a sheet these columns, and the source's where rows are by source. */
void context_begin_sheet(const SummaryContext *context, Sheet *sheet, const char *title, const Column *columns,
                         size_t count);
/* Starts the row of the group that is at this place among those of its source, with its name. */
SheetRow *context_begin_row(const SummaryContext *context, Sheet *sheet, const Group *group, size_t place);
/* Adds the group's source columns, if there are any. */
static inline void group_end_row(const Group *group, Sheet *sheet) {
    if (group->source)
        sheet_put_source(sheet, group->source);
}
