/* Numbers and names as people read them. */
#pragma once

#include "model/sheet.h"

/* With three digits and a unit, as in 12.3 ms. */
void human_add_time(Buf *out, double nanoseconds);
/* In at most `width` characters, safe on a terminal. A C++ name loses its arguments, then its namespaces, then its end.
 */
void human_add_name(Buf *out, Str name, size_t width);
/* A cell of any other column than a name's. One that is unknown or not measured gives nothing. */
void human_add_cell(Buf *out, Str cell, ColumnType type);

/* How many characters valid UTF-8 holds. */
size_t human_width(Str text);

/* Whether people are shown the column: it has a heading, and tells them something. */
bool human_shows_column(const Sheet *sheet, size_t column);
