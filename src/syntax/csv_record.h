/* The slow path of reading CSV: records that the scanners call irregular, and numbers as spreadsheets show them. */
#pragma once

#include "base/str.h"

typedef struct {
    Str text; /* without its outer quotes */
    bool quoted;
    bool escaped; /* each quote in `text` is doubled */
} CsvField;

typedef VEC(CsvField) CsvFields;

typedef enum {
    SPLIT_OK,
    SPLIT_UNFINISHED, /* the text ends inside the record */
    SPLIT_BAD_QUOTE,
    SPLIT_NUL,
    SPLIT_TOO_WIDE,
} SplitStatus;

/* The field in a cell that a scanner cut. */
static inline CsvField csv_field(Str cell) {
    bool quoted = cell.len && cell.at[0] == '"';
    return (CsvField){quoted ? (Str){cell.at + 1, cell.len - 2} : cell, quoted, quoted};
}

/* RFC 4180, with two leniencies: spaces around a quoted field, and quotes inside an unquoted one. With `final`, the end
 * of `text` ends a record. `length` gets the record's length without its line end. */
SplitStatus csv_split(Str text, char separator, bool final, size_t most, CsvFields *fields, size_t *length);

/* Splits a line whose field `loose`, of `count`, holds quotes that its writer did not escape. False if it is no such
 * line, or could as well be two rows cut into each other. */
bool csv_split_unescaped(Str line, char separator, size_t count, size_t loose, CsvFields *fields);

/* The length of the first line, without its line end. */
size_t line_length(Str text);

#define LOCAL_NUMBER_CHARS 64

typedef enum { LOCAL_NOT_A_NUMBER, LOCAL_NUMBER, LOCAL_AMBIGUOUS } LocalNumber;

/* The decimal mark that `text` proves, as 12,5 does and 1,234 does not, or 0. */
char local_decimal_mark(Str text);

/* Respells `text` into `room` with a decimal point and no grouping. `mark` is the file's decimal mark, or 0 if it is
 * unknown; `integer` says that the column holds no fractions. */
LocalNumber local_number(Str text, char mark, bool integer, char room[LOCAL_NUMBER_CHARS], Str *number);
