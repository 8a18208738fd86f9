/* A merged table, whatever its format: its typed columns, and the rules that make its rows from those of the inputs.
 * Cells are spelled as those of a Row are: empty, a bare number, or text in quotes. */
#pragma once

#include "model/consumer.h"
#include "model/plan.h"

typedef enum {
    CELLS_COPIED,
    CELLS_EMPTY,
    CELL_ID,        /* the row's number in the table */
    CELL_SCOPED,    /* an id that links records, moved into the range of its source */
    CELL_OF_THREAD, /* TID if the input's is a number, and else Thread_Name; rocmerge 0.1.0 had both in one column */
    /* The last two copy the input's cell if it has a value. */
    CELL_DERIVED,    /* worked out from other cells */
    CELLS_OF_SOURCE, /* the same for all rows of a part */
} CellsKind;

/* Adjacent cells of an output row that are made in one way. */
typedef struct {
    CellsKind kind;
    Role role;       /* of the first cell */
    uint32_t column; /* the input's column for the first cell, or NO_COLUMN */
    uint32_t count;
} CellRun;

typedef VEC(CellRun) CellRuns;

/* The two ends of a row. Where counters are unpivoted, Counter_Name and Counter_Value stand between them. */
typedef enum { OWN_CELLS, SOURCE_CELLS, ROW_HALVES } RowHalf;

/* What one part puts in the source columns. */
typedef struct {
    uint32_t cuts[ROLE_COUNT - ROLE_SOURCE_ID + 1]; /* where each cell starts in the table's `source_text` */
    bool risky;                                     /* as in a Row */
} SourceCells;

/* Under --native, the rows of one dispatch share its new id, wherever they stand in their source. */
typedef struct {
    const Source *source;
    uint32_t attachment;
    int64_t first_recorded, first_id, run; /* the first `run` ids are consecutive, and so need no map */
    IntMap others;                         /* from a recorded id to the new one, plus 1 */
} NativeIds;

/* All zeros is closed. A writer needs only the first two members. */
typedef struct {
    Columns columns; /* their names end in a NUL, and last as long as the profile */
    bool unpivots;   /* an input row gives one row for each counter that it measured */

    bool native;          /* the columns keep the profilers' names, and none is derived */
    VEC(CellRuns) runs;   /* for each layout's number, one list for each RowHalf */
    SourceCells *sources; /* by the part's number */
    Buf source_text, commas;
    size_t most_added; /* the most bytes by which an output row is longer than its input row */
    bool shows_ids;
    int64_t next_id;
    NativeIds native_ids;
} MergedTable;

void merged_table_open(MergedTable *table, const Selection *selection);
void merged_table_close(MergedTable *table);

/* Gives the view's rows their ids, and returns how many output rows they make. Call it for each view in order, before
 * the functions below, which are safe from many threads. */
uint64_t merged_table_number(MergedTable *table, View *view);

/* For a table that is written source by source, in any order: the next source's ids start here. */
void merged_table_number_from(MergedTable *table, int64_t id);

/* Calls `visit` for each output row that `row` makes, with a cell for each column. The cells borrow from `scratch`. */
void merged_table_visit(const MergedTable *table, const Row *row, Buf *scratch,
                        void (*visit)(void *context, const Str *cells), void *context);

/* Writes half of the output row with a comma after each cell, and returns the end. This copies whole runs of cells, so
 * it is much faster than visiting them. Both halves together need the room of the row's text plus `most_added`. */
char *merged_table_put(const MergedTable *table, const Row *row, RowHalf half, char *to);

/* A row of the output, for a writer that goes column by column. */
typedef struct {
    const Row *row;
    uint32_t counter; /* the input's column, where counters are unpivoted */
} MergedRow;

/* Lists the output rows of a view that is numbered, and about how long each is as text. */
void merged_table_list(const MergedTable *table, const View *view, MergedRow *rows, size_t *sizes);

/* So many rows stay in the nearest cache from one column to the next. */
#define MOST_ROWS_BY_COLUMN 128

/* Takes one column's cells of some rows. If they are all alike, it may get only one. */
typedef void VisitColumn(void *context, size_t column, const Str *cells, size_t count);
/* Calls `visit` for each column in turn. The cells that the input lacks are written into the arena. */
void merged_table_visit_columns(const MergedTable *table, const MergedRow *rows, size_t count, Arena *arena,
                                VisitColumn *visit, void *context);

/* Whether some cell of the output row may need a guard against spreadsheets. */
static inline bool merged_row_is_risky(const MergedTable *table, const Row *row) {
    return row->risky || table->sources[row->part->plan.number].risky;
}
static inline bool row_measures(const Row *row, uint32_t column) {
    return row->layout->columns[column].role == ROLE_COUNTER && row_column(row, column).len;
}
