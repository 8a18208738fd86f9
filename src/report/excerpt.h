/* The part of a sheet that people are shown. */
#pragma once

#include "model/human.h"
#include "model/sheet.h"

typedef struct {
    const Column *column;
    size_t number; /* in the sheet */
    size_t width;  /* for a writer that aligns columns to set */
} ShownColumn;

typedef VEC(ShownColumn) ShownColumns;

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
