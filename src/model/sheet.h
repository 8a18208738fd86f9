/* A finished summary: a small table of exact text, which each writer shows in its own way. */
#pragma once

#include "model/input.h"

typedef struct {
    Str *cells;      /* each with a NUL after it; empty if not measured */
    uint32_t source; /* its Source_ID, where rows are by source */
    bool hidden;     /* by --top */
    bool is_rest;    /* it sums the rows that an excerpt leaves out */
    bool is_waiting; /* its time is that of collectives */
    bool alarm;      /* a straggler or a regression, which --top does not hide */
} SheetRow;

typedef VEC(SheetRow) SheetRows;

/* All zeros is absent. */
typedef struct {
    const char *title;
    Columns columns;
    SheetRows rows;
    Names notes;   /* sentences that go with it */
    size_t filled; /* cells of the last row */
    Arena arena;
} Sheet;

void sheet_add_columns(Sheet *sheet, const Column *columns, size_t count);
/* Source_ID to Source_File. */
void sheet_add_source_columns(Sheet *sheet);
static inline uint32_t sheet_find(const Sheet *sheet, const char *name) {
    return column_find(sheet->columns.at, sheet->columns.len, name);
}

/* Starts a row of empty cells, which the sheet_put functions fill in order. */
SheetRow *sheet_add_row(Sheet *sheet);
void sheet_put(Sheet *sheet, Str text);
PRINTF_LIKE(2, 3) void sheet_put_printf(Sheet *sheet, const char *format, ...);
/* Fills a cell with each of these numbers, which commas separate, and empties the buffer. */
void sheet_put_numbers(Sheet *sheet, Buf *numbers);
/* In percent; empty where the whole is 0. */
void sheet_put_share(Sheet *sheet, double part, double whole);
void sheet_put_source(Sheet *sheet, const Source *source);

static inline bool sheet_row_shows(const SheetRow *row) {
    return !row->hidden || row->alarm;
}
/* The first `most` rows that show, and any alarms after them, then one row that sums the rest. Free it as a
 * VEC. */
SheetRows sheet_excerpt(const Sheet *sheet, size_t most, Arena *arena);

void sheet_free(Sheet *sheet);
