/* A record of a table, in one of two forms. A spelled row borrows CSV text with each cell as csv_cell.h spells it, so
 * that a writer can copy runs of cells. A typed row has the values that a database gave, and no text until
 * rows_spell(). Functions that return a Value serve both forms. Those that return a cell need a spelled row, which is
 * what joins and consumers of rows get. */
#pragma once

#include "base/number.h"
#include "model/layout.h"
#include "syntax/csv_cell.h"

#define NO_TIME INT64_MIN

typedef struct Part Part;

/* What the filters made of a record. */
typedef enum { KEPT, DROPPED, DROPPED_BY_NAME_ONLY } Dropped;

typedef enum { VALUE_TEXT, VALUE_INT, VALUE_CELL } ValueForm;

/* Plain text, an integer, or a cell of a spelled row. All zeros is empty. */
typedef struct {
    union {
        const char *at;
        int64_t number;
    };
    uint32_t len; /* 0 for an integer */
    ValueForm form;
} Value;

static inline Value value_int(int64_t number) {
    return (Value){.number = number, .form = VALUE_INT};
}
static inline Value value_text(Str text) {
    return (Value){.at = text.at, .len = (uint32_t)text.len};
}
static inline bool value_is_empty(Value value) {
    return !value.len && value.form != VALUE_INT;
}
/* The text as it is stored, so a cell keeps its quotes. Empty for an integer. */
static inline Str value_str(Value value) {
    return (Str){value.len ? value.at : "", value.len};
}
/* The text without a cell's outer quotes, which is enough to compare it with plain ASCII. Empty for an integer. */
static inline Str value_inside(Value value) {
    return value.form == VALUE_CELL ? cell_inside(value_str(value)) : value_str(value);
}
/* False unless the value is an integer, or text that spells one. */
static inline bool value_number(Value value, int64_t *number) {
    if (value.form == VALUE_INT)
        *number = value.number;
    return value.form == VALUE_INT || (value.len && parse_int(value_str(value), number));
}
/* Whether it is an integer whose text parse_digits() would read. */
static inline bool value_is_digits(Value value) {
    return value.form == VALUE_INT && (uint64_t)value.number < UINT64_C(1000000000000000000);
}
static inline int64_t value_or(Value value, int64_t otherwise) {
    int64_t number = 0;
    return value_number(value, &number) ? number : otherwise;
}
/* The value as plain text, and as a CSV cell. Either is written into `arena` if it is not stored in that form. */
Str value_plain(Value value, Arena *arena);
Str value_spell(Value value, Arena *arena);

/* Names one field of a format's records. `field` is that format's own number for it. */
typedef struct {
    const char *name; /* NULL ends a list */
    unsigned field;
} NamedField;

typedef struct {
    const NamedField *extras; /* names the values that follow those of the columns; only record_arg() reaches them */
    size_t text_bytes;        /* the length of all its texts together */
    Value at[];               /* starts with one for each column; a name is never an integer */
} RowValues;

typedef struct {
    const char *text; /* followed by PADDING; NULL in a typed row */
    union {
        const uint32_t *cuts; /* of a spelled row: cell i runs from cuts[i] to cuts[i + 1] - 1 */
        RowValues *values;    /* of a typed row */
    };
    const Layout *layout;
    Part *part;
    uint64_t offset;    /* in its file */
    int64_t start, end; /* nanoseconds, or NO_TIME */
    int64_t id;         /* in the output */
    uint8_t table;
    uint8_t dropped; /* a Dropped */
    bool continues;  /* it differs from the row before it, in its batch, only in its counter and value */
    bool rounded;    /* a timestamp has lost digits, as 8.1097E+14 has */
    bool risky;      /* some text may need a guard against spreadsheets */
    bool is_extra;   /* a dispatch that the main pass lacks: its times are another run's, so only tables show it */
} Row;

static inline Str row_column(const Row *row, uint32_t column) {
    return (Str){row->text + row->cuts[column], row->cuts[column + 1] - row->cuts[column] - 1};
}

/* Empty if the layout has no such column. */
static inline Str row_cell(const Row *row, Role role) {
    uint32_t column = row->layout->at[role];
    return column == NO_COLUMN ? STR("") : row_column(row, column);
}

static inline Value row_column_value(const Row *row, uint32_t column) {
    if (UNLIKELY(!row->text))
        return row->values->at[column];
    Str cell = row_column(row, column);
    return (Value){.at = cell.at, .len = (uint32_t)cell.len, .form = VALUE_CELL};
}

/* Empty if the layout has no such column. */
static inline Value row_value(const Row *row, Role role) {
    uint32_t column = row->layout->at[role];
    return column == NO_COLUMN ? (Value){0} : row_column_value(row, column);
}

/* The cell, without quotes, of a column that has no role. It is slow, since it searches the layout. */
static inline Str row_named(const Row *row, const char *name) {
    uint32_t column = layout_find(row->layout, name);
    return column == NO_COLUMN ? STR("") : cell_inside(row_column(row, column));
}

/* rocprofv2 names an operation only if it is a kernel. The others go by their category. */
static inline Value row_name(const Row *row) {
    Value name = row_value(row, ROLE_NAME);
    return name.len || row->layout->route != ROUTE_BY_OPERATION ? name : row_value(row, ROLE_CATEGORY);
}

static inline Str row_text(const Row *row) {
    return (Str){row->text, row->cuts[row->layout->count] - 1};
}

/* Turns typed rows into spelled ones. All of the rows must have the same form, as those of a batch do. */
void rows_spell(Row *rows, size_t count, Arena *arena);

/* The product of the three columns from `x` on. False unless all are there. */
bool row_volume(const Row *row, Role x, int64_t *volume);
/* A dispatch's number of work-items, or 0. */
int64_t row_grid(const Row *row);

/* Appends a spelled row as one run of bytes, a multiple of 8 long, that only this process can read back. */
void row_pack(const Row *row, Buf *out);
/* Reads the packed row at `*cursor`, which is aligned to 8, and moves past it. The row borrows those bytes. */
Row row_unpack(const char **cursor);
/* The same with cuts of two bytes where those will do, for rows that are spilled in bulk. */
void row_pack_tightly(const Row *row, Buf *out);
Row row_unpack_tight(const char **cursor, Arena *arena);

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
/* Copies a cell of another spelled row. */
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
