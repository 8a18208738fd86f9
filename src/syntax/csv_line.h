/* Splits single CSV lines, such as headers and the rows of small side files, with libcsv. */
#pragma once

#include "base/arena.h"

typedef VEC(Str) Strs;

/* The length of the first record, in which quotes may hide line ends. */
size_t csv_record_length(Str text);

/* More than any file may have columns. */
#define CSV_MOST_VALUES ((size_t)1 << 17)

/* Splits one record into trimmed values, copied into `arena`; any past CSV_MOST_VALUES are left out. False if its
 * quotes are misplaced. */
bool csv_line_values(Str line, char separator, Arena *arena, Strs *values);

/* Of comma, semicolon, tab and bar, the one that is most frequent outside quotes. */
char csv_guess_separator(Str line);

/* The separator that an Excel `sep=;` line names, or 0. */
char csv_declared_separator(Str line);
