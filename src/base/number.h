/* Decimal text to and from 64-bit integers, never by way of a double. */
#pragma once

#include "base/str.h"

/* Room that put_int() and put_uint() need. */
#define INT_CHARS 32

/* Whether `s` is spelled as a decimal number, with an optional sign, fraction and exponent. */
bool is_number(Str s);

/* The value of a number times 10^scale, rounded to the nearest. `exact` says whether nothing was rounded away.
 * False if `s` is no number, or is out of range. */
bool parse_scaled(Str s, int scale, int64_t *value, bool *exact);

/* Any number whose value is an integer: 12, 12.0, 1.2e1. */
bool parse_int_slowly(Str s, int64_t *value);

static inline uint64_t load_little_endian(const char *from) {
    uint64_t word = 0;
    memcpy(&word, from, 8);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

#define EIGHT_ZEROS 0x3030303030303030U

/* `word` holds eight digits' values, the first in its lowest byte. False if one is above 9. */
static inline bool parse_eight(uint64_t word, uint64_t *value) {
    if (((word + 0x7676767676767676U) | word) & 0x8080808080808080U)
        return false;
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ffU;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffffU;
    *value = word * ((uint64_t)10000 << 32 | 1) >> 32;
    return true;
}

/* 1 to 18 digits, and nothing else. */
static inline bool parse_digits(Str s, int64_t *value) {
    if (s.len - 1 >= 18)
        return false;
    uint64_t sum = 0;
    size_t i = 0;
    for (; i + 8 <= s.len; i += 8) {
        uint64_t eight = 0;
        if (!parse_eight(load_little_endian(s.at + i) ^ EIGHT_ZEROS, &eight))
            return false;
        sum = sum * 100000000 + eight;
    }
    for (; i < s.len; i++) {
        if (!is_digit(s.at[i]))
            return false;
        sum = sum * 10 + (uint64_t)(s.at[i] - '0');
    }
    *value = (int64_t)sum;
    return true;
}

/* The same, for text that is followed by PADDING. Up to eight digits take no branch. */
static inline bool parse_padded_digits(Str s, int64_t *value) {
    if (s.len - 1 >= 16)
        return parse_digits(s, value);
    size_t head = (s.len - 1) % 8 + 1;
    uint64_t high = 0, low = 0;
    if (!parse_eight((load_little_endian(s.at) ^ EIGHT_ZEROS) << (64 - 8 * head), &high) ||
        (s.len > 8 && !parse_eight(load_little_endian(s.at + head) ^ EIGHT_ZEROS, &low)))
        return false;
    *value = (int64_t)(s.len > 8 ? high * 100000000 + low : high);
    return true;
}

static inline bool parse_int(Str s, int64_t *value) {
    return parse_digits(s, value) || parse_int_slowly(s, value);
}

static inline int64_t int_or(Str s, int64_t otherwise) {
    int64_t value = 0;
    return parse_int(s, &value) ? value : otherwise;
}

/* The digits of each number below 10,000, one to a byte, the first lowest. */
extern const uint32_t four_digits[10000];

/* Writes a value below 10^8 as eight digits, or without leading zeros. Always touches eight bytes. */
static inline char *put_eight(char *to, uint64_t value, bool trim) {
    uint32_t high = (uint32_t)value / 10000;
    uint64_t word = four_digits[high] | (uint64_t)four_digits[(uint32_t)value - high * 10000] << 32;
    int zeros = trim ? __builtin_ctzll(word | (uint64_t)1 << 56) / 8 : 0;
    word = (word | 0x3030303030303030U) >> 8 * zeros;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    memcpy(to, &word, 8);
    return to + 8 - zeros;
}

static inline char *put_uint(char *to, uint64_t value) {
    const uint64_t eight = 100000000;
    /* Half of a dispatch's numbers are 0 or 1. */
    if (value < 10) {
        *to = (char)('0' + value);
        return to + 1;
    }
    if (value < eight)
        return put_eight(to, value, true);
    uint64_t high = value / eight;
    if (high >= eight)
        to = put_eight(to, high / eight, true);
    return put_eight(put_eight(to, high % eight, high < eight), value % eight, false);
}

static inline char *put_int(char *to, int64_t value) {
    if (value < 0)
        *to++ = '-';
    return put_uint(to, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

#define DOUBLE_CHARS 32
/* With the fewest digits that read back as the same value, and a NUL. */
void spell_double(char text[DOUBLE_CHARS], double value);
