/* The dispatches table as the CSV writer spells it, cell by cell, for writers that take some of its columns. */
#pragma once

#include "model/consumer.h"
#include "model/plan.h"
#include "syntax/csv_line.h"

typedef struct {
    Consumer *writer;
    Strs names; /* of the columns, with the source columns */
    Arena arena;
} WideTable;

void wide_table_init(WideTable *table, const Selection *selection);
void wide_table_free(WideTable *table);

/* The first column of this name, or NO_COLUMN. */
uint32_t wide_table_find(const WideTable *table, Str name);

/* Gives the view's rows their ids. Call it for each view, in order. */
void wide_table_number(WideTable *table, View *view);

/* Calls `visit` with the cells of each of the view's numbered rows, as they are spelled. Uses the view's `scratch`.
 * Safe from many threads. */
void wide_table_each(const WideTable *table, View *view, void (*visit)(void *context, const Str *cells), void *context);
