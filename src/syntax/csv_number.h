/* Numbers as spreadsheets show them: 12,5 and 1,234.5 and 1 234,5. */
#pragma once

#include "base/str.h"

#define LOCAL_NUMBER_CHARS 64

typedef enum { LOCAL_NOT_A_NUMBER, LOCAL_NUMBER, LOCAL_AMBIGUOUS } LocalNumber;

/* The decimal mark that `text` proves, as 12,5 does and 1,234 does not, or 0. */
char local_decimal_mark(Str text);

/* Respells `text` into `room` with a decimal point and no grouping. `mark` is the file's decimal mark, or 0 if it is
 * unknown; `integer` says that the column holds no fractions. */
LocalNumber local_number(Str text, char mark, bool integer, char room[LOCAL_NUMBER_CHARS], Str *number);
