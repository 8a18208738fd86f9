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
static inline char *json_put_micros(char *to, int64_t nanoseconds) {
    uint64_t size = nanoseconds < 0 ? 0 - (uint64_t)nanoseconds : (uint64_t)nanoseconds;
    *to = '-';
    to = put_uint(to + (nanoseconds < 0), size / 1000);
    unsigned fraction = (unsigned)(size % 1000), tens = fraction / 10, hundreds = fraction / 100;
    to[0] = '.';
    to[1] = (char)('0' + hundreds);
    to[2] = (char)('0' + tens - 10 * hundreds);
    to[3] = (char)('0' + fraction - 10 * tens);
    return to + 4;
}

static inline void json_add_micros(Buf *out, int64_t nanoseconds) {
    buf_commit(out, json_put_micros(buf_reserve(out, INT_CHARS), nanoseconds));
}
