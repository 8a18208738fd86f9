/* A summary's rows, added up under the keys by which two runs' rows match. Only the cells count, so a sheet that was
 * read from a file gives what the sheet of its profile does. */
#pragma once

#include "model/summaries.h"

typedef struct {
    Cost cost;
    long double sum;  /* the total; of a summary of means, the mean times the calls */
    bool is_measured; /* some row has a cost */
    size_t row;       /* the first that has its key */
    uint32_t source;  /* a number in `sources`, or NOT_FOUND */
} KeyedCost;

/* All zeros is empty. */
typedef struct {
    Names keys;
    VEC(KeyedCost) list;   /* by the number of the key */
    VEC(uint32_t) of_rows; /* for each row, the number of its key; NOT_FOUND if an earlier comparison added it */
    Names sources;         /* if it is by source */
    Wide calls;
    long double sum;
} Costs;

void costs_of_sheet(Costs *costs, const Sheet *sheet, SummaryKind kind, bool by_source);
/* Returns what `costs` has under the key of the other's entry, or NULL. */
const KeyedCost *costs_find(const Costs *costs, const Costs *other, const KeyedCost *entry);
void costs_free(Costs *costs);

/* Adds the name by which a source matches one of another run: "rank 3", or "source 3" without a rank. Sources that
 * share a rank match in their order. */
uint32_t sources_add(Names *sources, int64_t rank, int64_t id);

/* Counts the rows in which the column was measured. */
size_t rows_with_cell(const Sheet *sheet, const char *column);
/* The cell of the row's cost: the largest of the definition's cost columns. */
Str cost_cell(const Sheet *sheet, const SheetRow *row, SummaryKind kind);
/* Whether the column is one of the summary's key, or of its cost. */
bool is_cost_column(SummaryKind kind, Str column);
bool is_key_column(SummaryKind kind, Str column);

static inline Str key_columns_of(SummaryKind kind) {
    return str_of(summary_kinds[kind]->key_columns ? summary_kinds[kind]->key_columns : "Name");
}

static inline bool summary_has_column(SummaryKind kind, const char *name) {
    return column_find(summary_kinds[kind]->columns, summary_kinds[kind]->column_count, name) != NO_COLUMN;
}

/* Whether its costs leave out a source that has no GPU records. */
static inline bool is_of_gpu_work(SummaryKind kind) {
    return kind == SUMMARY_KERNELS || kind == SUMMARY_OPS || kind == SUMMARY_COPIES || kind == SUMMARY_SHAPES;
}

/* Whether a key of the summary includes the source. */
static inline bool is_keyed_by_source(SummaryKind kind, bool by_source) {
    return by_source || summary_kinds[kind]->is_by_source || summary_kinds[kind]->is_by_step;
}

/* Appends a text such as "1.20 ms, up 20.0% from 1.00 ms". */
void add_growth(Buf *out, double now, double before);
