/* Inside rocmerge, a cell has only one spelling: it is empty, a bare number, or text in quotes with its own quotes
 * doubled. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "syntax/csv_record.h"

/* Room that spelling a value of this length may take. */
#define CELL_ROOM(length) (2 * (length) + 3)

char *cell_put_field(char *to, CsvField field);

/* The cell without its outer quotes. Quotes inside stay doubled. */
static inline Str cell_inside(Str cell) {
    return csv_field(cell).text;
}
/* The cell's value; copied into `arena` if it holds quotes. */
Str cell_value(Str cell, Arena *arena);

/* Whether a spreadsheet would run this text, once any leading apostrophes are taken off. */
bool text_needs_guard(Str text);
/* Takes off the apostrophe that rocmerge put before such a text. */
static inline Str text_unguarded(Str text) {
    return str_from(text, str_starts(text, "'") && text_needs_guard(text));
}

/* Appends a cell and a comma. Text that a spreadsheet would run gets an apostrophe before it as a guard. */
void csv_add_guarded(Buf *line, Str cell);
/* Turns the comma after a line's last cell into the line end. */
static inline void csv_end_line(Buf *line) {
    line->at[line->len - 1] = '\n';
}

/* These spell a value as a cell, or as a column name that is quoted only where it must be, and append it and a comma.
 */
void csv_add_value(Buf *buf, Str value, bool guard);
void csv_add_name(Buf *buf, Str name, bool guard);
