/* Which of Parquet's types a column gets, and its cells as values of that type. No value is ever rounded: a column
 * takes the first type that holds all of its cells. */
#pragma once

#include "model/column.h"

typedef enum { AS_INT, AS_UINT, AS_DOUBLE, AS_TEXT } Storage;

/* A bit for each Storage that cannot hold some cell. */
typedef uint8_t Misfits;
#define MISFIT(storage) (1U << (storage))

typedef union {
    uint64_t bits; /* of an integer or a double */
    const Str *text;
} Datum;

Storage storage_for(ColumnType type, Misfits misfits);

/* The types that cannot hold all of these cells, which are spelled as those of a Row are. */
Misfits cells_misfits(const Str *cells, size_t count);
/* Returns the same, and gives each cell that is not empty its value. Text is copied into the arena. */
Misfits cells_read(Storage storage, const Str *cells, size_t count, Datum *values, bool *present, Arena *arena);

bool text_is_utf8(Str text);
