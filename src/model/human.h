/* Times and names as people read them. */
#pragma once

#include "model/input.h"

/* Appends a time with three digits and a unit, as in 12.3 ms. */
void human_add_time(Buf *out, double nanoseconds);
/* Appends a name in at most `width` characters that are safe on a terminal. A C++ name that is too long loses its
 * arguments, then its namespaces, then its end. */
void human_add_name(Buf *out, Str name, size_t width);
#define PLACE_WIDTH 80
/* Appends "in load_batch", or for a name in parentheses, a phrase such as "outside any range". */
void human_add_place(Buf *out, Str place);
/* Appends "rank 3", or "source 3" for one without a rank. */
void human_add_source(Buf *out, const Source *source);
/* How many characters valid UTF-8 holds. */
size_t human_width(Str text);
