/* Numbers, names and sheets as people read them. */
#pragma once

#include "model/sheet.h"

/* Appends a time with three digits and a unit, as in 12.3 ms. */
void human_add_time(Buf *out, double nanoseconds);
/* Appends a name in at most `width` characters that are safe on a terminal. A C++ name that is too long loses its
 * arguments, then its namespaces, then its end. */
void human_add_name(Buf *out, Str name, size_t width);
/* How many characters valid UTF-8 holds. */
size_t human_width(Str text);

typedef struct {
    const Column *column;
    size_t number; /* in the sheet */
    size_t width;  /* for a writer that aligns columns to set */
} ShownColumn;

typedef VEC(ShownColumn) ShownColumns;

/* The part of a sheet that people are shown. */
typedef struct {
    ShownColumns columns;
    SheetRows rows;
    Buf text;
    Arena arena;
} Excerpt;

/* Takes the first `most` rows that are not hidden, any alarms after them, and one row that sums the rest. */
Excerpt excerpt_of(const Sheet *sheet, size_t most);
/* Spells a cell for people, with a NUL after it, valid until the next call. An unknown value gives an empty text. */
Str excerpt_spell(Excerpt *excerpt, Str cell, ColumnType type, size_t name_width);
void excerpt_free(Excerpt *excerpt);
