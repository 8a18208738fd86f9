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
    size_t left_out; /* how many rows the last one sums */
    Buf text;
    Arena arena;
} Excerpt;

/* Takes the `most` rows that matter most and are not hidden, with each source taking its turn; some alarms beyond them;
 * and one row that sums the rest. They keep their order, unless the sheet `is_by_gain`. */
Excerpt excerpt_of(const Sheet *sheet, size_t most);
/* Puts first what a row is, and then its time, so that a narrow screen shows both. `cost` names the columns of that
 * time, with spaces between them. */
void excerpt_lead_with_cost(Excerpt *excerpt, const char *cost);
/* Spells a cell for people, with a NUL after it, valid until the next call. An unknown value gives an empty text. */
Str excerpt_spell(Excerpt *excerpt, Str cell, const Column *column, size_t name_width);
void excerpt_free(Excerpt *excerpt);
