#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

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
