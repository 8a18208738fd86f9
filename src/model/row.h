/* A record of a table: borrowed CSV text, each cell in the one spelling of csv_cell.h, so that a writer can copy runs
 * of cells as they are. */
#pragma once

#include "base/number.h"
#include "model/layout.h"
#include "syntax/csv_cell.h"

#define NO_TIME INT64_MIN

typedef struct Part Part;

/* What the filters made of a record. */
typedef enum { KEPT, DROPPED, DROPPED_BY_NAME_ONLY } Dropped;

typedef struct {
    const char *text;     /* followed by PADDING */
    const uint32_t *cuts; /* cell i runs from cuts[i] to cuts[i + 1] - 1 */
    const Layout *layout;
    Part *part;
    uint64_t offset;    /* in its file */
    int64_t start, end; /* nanoseconds, or NO_TIME */
    int64_t id;         /* in the output */
    uint8_t table;
    uint8_t dropped; /* a Dropped; only a consumer that `takes_all` sees such rows */
    bool continues;  /* it differs from the row before it, in its batch, only in its counter and value */
    bool rounded;    /* a timestamp has lost digits, as 8.1097E+14 has */
    bool risky;      /* some text may need a guard against spreadsheets */
} Row;

static inline Str row_column(const Row *row, uint32_t column) {
    return (Str){row->text + row->cuts[column], row->cuts[column + 1] - row->cuts[column] - 1};
}

/* Empty if the layout has no such column. */
static inline Str row_cell(const Row *row, Role role) {
    uint32_t column = row->layout->at[role];
    return column == NO_COLUMN ? STR("") : row_column(row, column);
}

/* For a column without a role. Slower, since it searches the layout. */
static inline Str row_named(const Row *row, const char *name) {
    uint32_t column = layout_find(row->layout, name);
    return column == NO_COLUMN ? STR("") : cell_inside(row_column(row, column));
}

/* rocprofv2 names an operation only if it is a kernel. */
static inline Str row_name(const Row *row) {
    Str name = row_cell(row, ROLE_NAME);
    return name.len || row->layout->route != ROUTE_BY_OPERATION ? name : row_cell(row, ROLE_CATEGORY);
}

static inline Str row_text(const Row *row) {
    return (Str){row->text, row->cuts[row->layout->count] - 1};
}

/* The product of the three columns from `x` on. False unless all are there. */
bool row_volume(const Row *row, Role x, int64_t *volume);

/* A row as one run of bytes, a multiple of 8 long, that this process can read back. */
void row_pack(const Row *row, Buf *out);
/* Reads the packed row at `*cursor`, which is aligned to 8, and moves past it. The row borrows those bytes. */
Row row_unpack(const char **cursor);

/* Writes a row's cells, in order, into an arena that nothing else uses meanwhile. */
typedef struct {
    Row *row;
    Arena *arena;
    uint32_t *cuts, count;
    char *text, *to;
} RowBuilder;

/* `room` must hold all cells as they will be spelled; a number takes up to INT_CHARS. */
RowBuilder row_build(Row *row, const Layout *layout, Arena *arena, size_t room);

/* Ends the cell that was written at `to`. */
static inline void row_end_cell(RowBuilder *builder, char *end) {
    *end = ',';
    builder->to = end + 1;
    builder->cuts[++builder->count] = (uint32_t)(builder->to - builder->text);
}

void row_add_field(RowBuilder *builder, CsvField field);
static inline void row_add_value(RowBuilder *builder, Str value) {
    row_add_field(builder, (CsvField){.text = value});
}
static inline void row_add_int(RowBuilder *builder, int64_t value) {
    row_end_cell(builder, put_int(builder->to, value));
}
/* A cell of another row. */
static inline void row_add_cell(RowBuilder *builder, Str cell) {
    row_end_cell(builder, cell.len ? copy_padded(builder->to, cell.at, cell.len) : builder->to);
}
static inline void row_add_empty(RowBuilder *builder) {
    row_end_cell(builder, builder->to);
}
static inline void row_finish(RowBuilder *builder) {
    arena_commit(builder->arena, builder->to);
}

/* A kernel's name without the endings that differ between profilers: ".kd", " [clone .kd]", " (.kd)" or a space. */
Str kernel_stem(Str name);
