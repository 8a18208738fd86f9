/* A sheet is a small table that is held whole, as exact text: a summary, or the pooled stats. */
#pragma once

#include "model/input.h"

typedef __int128 Wide;

/* How often something ran and how long that took, which is what --baseline compares. */
typedef struct {
    Str name;
    Wide calls, total;
    bool is_waiting; /* its time is that of collectives; a saved summary does not tell this */
    Wide ahead;      /* how much of the total its kernels waited behind the one before; the gates leave that out */
} Cost;

typedef struct {
    Str *cells;      /* each has a NUL after it, and is empty if it was not measured */
    Cost cost;       /* of a summary's row that stands for a name */
    Str description; /* of a cause: a phrase such as "waiting for rank 3, which is in load_batch" */
    double gain;     /* against a baseline, for ordering: the time that it gained, or a mean's change */
    uint32_t source; /* its Source_ID, where rows are by source */
    bool hidden;     /* by --top */
    bool is_rest;    /* it sums the rows that an excerpt leaves out */
    bool alarm;      /* it shows a straggler or a regression, which --top does not hide */
} SheetRow;

typedef VEC(SheetRow) SheetRows;

/* All zeros is absent. */
typedef struct {
    const char *title;
    Columns columns;
    SheetRows rows;
    Str verdict;       /* a sentence that comes before it, which may hold names from the input */
    const char *lacks; /* if it has no rows because the input lacks something: what, and how to record it */
    Names notes;       /* sentences that go with it */
    bool is_by_gain;   /* people are shown the rows that changed most first */
    Str *next;         /* the cell that the next sheet_put function fills */
    Names shared;      /* the text of cells that many rows have */
    Arena arena;
} Sheet;

void sheet_add_columns(Sheet *sheet, const Column *columns, size_t count);
/* Adds the columns from Source_ID to Source_File. */
void sheet_add_source_columns(Sheet *sheet);
/* Counts the columns that a file gets, which are those with a name. */
uint32_t sheet_width(const Sheet *sheet);

/* Starts a row of empty cells, which the sheet_put functions fill in order. */
SheetRow *sheet_add_row(Sheet *sheet);
void sheet_put(Sheet *sheet, Str text);
/* The same for a text that many rows may have, which is kept once. */
void sheet_put_shared(Sheet *sheet, Str text);
PRINTF_LIKE(2, 3) void sheet_put_printf(Sheet *sheet, const char *format, ...);
/* Leaves the cell empty unless the value `is_measured`. */
void sheet_put_integer(Sheet *sheet, Wide value, bool is_measured);
/* Puts a percentage, or nothing where the whole is 0. */
void sheet_put_share(Sheet *sheet, double part, double whole);
/* These two fill the source columns. */
void sheet_put_identity(Sheet *sheet, int64_t id, Identity who, Str file);
void sheet_put_source(Sheet *sheet, const Source *source);

/* The row's cell in the column of this name, which is empty if there is none. */
Str sheet_cell(const Sheet *sheet, const SheetRow *row, Str column);

/* The Source_File that summaries show for a source. A merged database has recorded it. */
Str first_timed_file(const Source *source);

static inline bool sheet_row_shows(const SheetRow *row) {
    return !row->hidden || row->alarm;
}

void sheet_free(Sheet *sheet);
