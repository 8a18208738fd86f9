/* JSON strings and numbers, to and from plain text. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/number.h"

/* Appends any bytes as a string's contents. Those that are not UTF-8 become U+FFFD. */
void json_add_escaped(Buf *out, Str text);
/* The same, in quotes. */
void json_add_string(Buf *out, Str text);

/* The text of a valid string's contents; copied into `arena` if it holds escapes. */
Str json_unescape(Str escaped, Arena *arena);

/* Whether JSON spells a number so. It has no 007, +1, .5 or 1. */
bool json_is_number(Str text);

/* Writes nanoseconds as microseconds, with three decimals. Needs INT_CHARS of room. */
char *json_put_micros(char *to, int64_t nanoseconds);

static inline void json_add_micros(Buf *out, int64_t nanoseconds) {
    buf_commit(out, json_put_micros(buf_reserve(out, INT_CHARS), nanoseconds));
}
