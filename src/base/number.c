#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

/* Each of these lists the numbers that go on from the digits `d` with so many more. */
/* clang-format off */
#define ONE_MORE(d) (d), (d) + 0x1000000, (d) + 0x2000000, (d) + 0x3000000, (d) + 0x4000000, (d) + 0x5000000, \
    (d) + 0x6000000, (d) + 0x7000000, (d) + 0x8000000, (d) + 0x9000000
#define TWO_MORE(d) ONE_MORE(d), ONE_MORE((d) + 0x10000), ONE_MORE((d) + 0x20000), ONE_MORE((d) + 0x30000), \
    ONE_MORE((d) + 0x40000), ONE_MORE((d) + 0x50000), ONE_MORE((d) + 0x60000), ONE_MORE((d) + 0x70000), \
    ONE_MORE((d) + 0x80000), ONE_MORE((d) + 0x90000)
#define THREE_MORE(d) TWO_MORE(d), TWO_MORE((d) + 0x100), TWO_MORE((d) + 0x200), TWO_MORE((d) + 0x300), \
    TWO_MORE((d) + 0x400), TWO_MORE((d) + 0x500), TWO_MORE((d) + 0x600), TWO_MORE((d) + 0x700), \
    TWO_MORE((d) + 0x800), TWO_MORE((d) + 0x900)
/* clang-format on */

const uint32_t four_digits[10000] = {THREE_MORE(0), THREE_MORE(1), THREE_MORE(2), THREE_MORE(3), THREE_MORE(4),
                                     THREE_MORE(5), THREE_MORE(6), THREE_MORE(7), THREE_MORE(8), THREE_MORE(9)};

typedef struct {
    bool negative;
    Str whole, fraction;
    int exponent;
} Spelling;

static Str take_digits(Str *s) {
    Str digits = str_head(*s, 0);
    while (digits.len < s->len && is_digit(s->at[digits.len]))
        digits.len++;
    *s = str_from(*s, digits.len);
    return digits;
}

static bool take(Str *s, char c) {
    bool found = s->len && to_lower(s->at[0]) == c;
    *s = str_from(*s, found);
    return found;
}

static bool take_sign(Str *s) {
    return !take(s, '+') && take(s, '-');
}

static bool spell(Str s, Spelling *number) {
    *number = (Spelling){.negative = take_sign(&s)};
    number->whole = take_digits(&s);
    if (take(&s, '.'))
        number->fraction = take_digits(&s);
    if (!number->whole.len && !number->fraction.len)
        return false;
    if (take(&s, 'e')) {
        bool negative = take_sign(&s);
        Str digits = take_digits(&s);
        if (!digits.len)
            return false;
        for (size_t i = 0; i < digits.len && number->exponent < 100000000; i++)
            number->exponent = number->exponent * 10 + (digits.at[i] - '0');
        number->exponent *= negative ? -1 : 1;
    }
    return !s.len;
}

bool is_number(Str s) {
    Spelling number;
    return spell(s, &number);
}

bool parse_scaled(Str s, int scale, int64_t *value, bool *exact) {
    Spelling number;
    if (!spell(s, &number))
        return false;
    int64_t count = (int64_t)(number.whole.len + number.fraction.len), whole = (int64_t)number.whole.len;
    int64_t point = whole + number.exponent + scale, sum = 0;
    *exact = true;
    for (int64_t i = 0; i < count || (i < point && sum); i++) {
        int digit = i >= count ? 0 : (i < whole ? number.whole.at[i] : number.fraction.at[i - whole]) - '0';
        if (i < point) {
            if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
                return false;
        } else if (digit) {
            *exact = false;
            if (i == point && digit >= 5 && __builtin_add_overflow(sum, 1, &sum))
                return false;
        }
    }
    *value = number.negative ? -sum : sum;
    return true;
}

bool parse_int_slowly(Str s, int64_t *value) {
    bool exact = false;
    return parse_scaled(s, 0, value, &exact) && exact;
}

void spell_double(char text[DOUBLE_CHARS], double value) {
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, DOUBLE_CHARS, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
}
