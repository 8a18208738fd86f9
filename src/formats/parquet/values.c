#include "formats/parquet/values.h"

#include "base/number.h"
#include "syntax/csv_cell.h"

#include <math.h>
#include <stdio.h>

#define NO_INTEGER (MISFIT(AS_INT) | MISFIT(AS_UINT))
#define NO_NUMBER (NO_INTEGER | MISFIT(AS_DOUBLE))
/* More than printf's %f gives for any double. */
#define MOST_DIGITS 400
/* A double holds any number of so many digits, and powers of ten up to this one. */
#define SAFE_DIGITS 15
#define SAFE_POWER 22

Storage storage_for(ColumnType type, Misfits misfits) {
    if (type_is_text(type) || (type == TYPE_LABEL && (misfits & MISFIT(AS_INT))))
        return AS_TEXT;
    if (type_has_fraction(type) && !(misfits & MISFIT(AS_DOUBLE)))
        return AS_DOUBLE;
    Storage storage = AS_INT;
    while (misfits & MISFIT(storage))
        storage++;
    return storage;
}

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The value is `digits` times ten to the `power`. Zeros before them, and at the end of a fraction, are left out. */
typedef struct {
    bool is_negative;
    int count;
    int64_t power;
    char digits[MOST_DIGITS + INT_CHARS];
} Decimal;

/* The cell is a number. False if it has too many digits. */
static bool read_decimal(Str cell, Decimal *number) {
    const char *at = cell.at, *end = at + cell.len;
    number->is_negative = *at == '-';
    number->count = 0;
    number->power = 0;
    at += *at == '-' || *at == '+';
    for (bool in_fraction = false; at < end && (is_digit(*at) || *at == '.'); at++) {
        if (number->count == MOST_DIGITS)
            return false;
        if (*at != '.' && (number->count || *at != '0'))
            number->digits[number->count++] = *at;
        number->power -= in_fraction;
        in_fraction |= *at == '.';
    }
    for (; number->count && number->power < 0 && number->digits[number->count - 1] == '0'; number->count--)
        number->power++;
    int64_t exponent = 0;
    if (at < end && (!parse_int(str_between(at + 1, end), &exponent) || exponent != (int32_t)exponent))
        return false;
    number->power = number->count ? number->power + exponent : 0;
    return true;
}

/* False unless the number is whole, and its magnitude has 64 bits. */
static bool decimal_magnitude(const Decimal *number, uint64_t *magnitude) {
    int64_t whole = number->count + number->power;
    *magnitude = 0;
    for (int64_t i = 0; i < MAX(whole, number->count); i++) {
        int digit = i < number->count ? number->digits[i] - '0' : 0;
        if (i < whole ? __builtin_mul_overflow(*magnitude, 10, magnitude) ||
                            __builtin_add_overflow(*magnitude, digit, magnitude)
                      : digit != 0)
            return false;
    }
    return true;
}

/* A double holds the number if it gives back every digit that was written. */
static bool decimal_double(Decimal *number, double *magnitude) {
    static const double powers[SAFE_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (number->count <= SAFE_DIGITS && llabs(number->power) <= SAFE_POWER) {
        int64_t digits = 0;
        parse_digits((Str){number->digits, (size_t)number->count}, &digits);
        *magnitude =
            number->power < 0 ? (double)digits / powers[-number->power] : (double)digits * powers[number->power];
        return true;
    }
    char printed[MOST_DIGITS + DOUBLE_CHARS];
    snprintf(number->digits + number->count, INT_CHARS, "e%lld", (long long)number->power);
    *magnitude = strtod(number->digits, NULL);
    snprintf(printed, sizeof printed, "%#.*e", number->count - 1, *magnitude);
    return printed[0] == number->digits[0] && !memcmp(printed + 2, number->digits + 1, (size_t)number->count - 1);
}

/* A derived counter that divides by zero is printed as one of these words. */
static Misfits read_word(Str word, uint64_t *bits) {
    bool is_negative = str_strip_prefix(&word, "-"), is_nan = str_is_nocase(word, "nan");
    *bits = bits_of(is_nan ? NAN : is_negative ? -INFINITY : INFINITY);
    return is_nan || str_is_nocase(word, "inf") ? NO_INTEGER : NO_NUMBER;
}

static Misfits read_any_number(Str cell, Storage storage, uint64_t *bits) {
    Decimal number;
    if (cell.at[0] == '"')
        return read_word(cell_inside(cell), bits);
    *bits = 0;
    if (!read_decimal(cell, &number))
        return NO_NUMBER;
    uint64_t magnitude = 0;
    double real = 0;
    unsigned misfits = decimal_double(&number, &real) ? 0 : MISFIT(AS_DOUBLE);
    if (!decimal_magnitude(&number, &magnitude))
        misfits |= NO_INTEGER;
    if (magnitude > (uint64_t)INT64_MAX + number.is_negative)
        misfits |= MISFIT(AS_INT);
    if (magnitude && number.is_negative)
        misfits |= MISFIT(AS_UINT);
    *bits = storage == AS_DOUBLE ? bits_of(number.is_negative ? -real : real)
            : number.is_negative ? 0 - magnitude
                                 : magnitude;
    return (Misfits)misfits;
}

/* Reads 1 to 8 digits without a branch on their number, which varies from cell to cell. */
static inline bool read_short(const char *at, size_t length, int64_t *value) {
    uint64_t word = (load_little_endian(at) ^ 0x3030303030303030U) << 8 * (8 - length);
    bool is_digits = !(((word + 0x7676767676767676U) | word) & 0x8080808080808080U);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *value = (int64_t)((word * 10000 + (word >> 32)) & 0xffffffffU);
    return is_digits;
}

/* Nearly all cells are whole numbers, which profilers print as 12 or as 12.000000. Timestamps have up to 19 digits. */
static inline bool read_whole(Str cell, int64_t *value) {
    if (cell.len >= 8 && load_little_endian(cell.at + cell.len - 8) >> 8 == load_little_endian(".000000"))
        cell.len -= 7;
    if (cell.len <= 8)
        return read_short(cell.at, cell.len, value);
    int64_t high = 0, low = 0;
    if (!parse_digits(str_head(cell, cell.len - 8), &high) || !read_short(cell.at + cell.len - 8, 8, &low) ||
        high >= INT64_MAX / 100000000)
        return false;
    *value = high * 100000000 + low;
    return true;
}

/* Most others are like 12.345678, with so few digits that one division gives the nearest double. */
static inline bool read_fraction(Str cell, double *value) {
    int64_t whole = 0, fraction = 0;
    if (cell.len < 8 || cell.len > SAFE_DIGITS || cell.at[cell.len - 7] != '.' ||
        !read_short(cell.at, cell.len - 7, &whole) || !read_short(cell.at + cell.len - 6, 6, &fraction))
        return false;
    *value = (double)(whole * 1000000 + fraction) / 1e6;
    return true;
}

__attribute__((always_inline)) static inline Misfits read_numbers(Storage storage, const Str *cells, size_t count,
                                                                  Datum *values, bool *present) {
    unsigned misfits = 0;
    Str before = {0};
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        Str cell = cells[i];
        int64_t whole = 0;
        double real = 0;
        present[i] = cell.len;
        if (!cell.len || cell.at == before.at) {
            /* The rows of one dispatch's counters share their other cells. */
        } else if (LIKELY(read_whole(cell, &whole))) {
            if (UNLIKELY(whole >> 53) && (int64_t)(double)whole != whole)
                misfits |= MISFIT(AS_DOUBLE);
            bits = storage == AS_DOUBLE ? bits_of((double)whole) : (uint64_t)whole;
        } else if (read_fraction(cell, &real)) {
            misfits |= NO_INTEGER;
            bits = bits_of(real);
        } else {
            misfits |= read_any_number(cell, storage, &values[i].bits);
            bits = values[i].bits;
        }
        before = cell.len ? cell : before;
        values[i].bits = bits;
    }
    return (Misfits)misfits;
}

static void read_texts(const Str *cells, size_t count, Datum *values, bool *present, Arena *arena) {
    for (size_t i = 0; i < count; i++) {
        Str cell = cells[i];
        present[i] = cell.len;
        if (!cell.len)
            continue;
        if (i && cell.len == cells[i - 1].len && (cell.at == cells[i - 1].at || str_eq(cell, cells[i - 1]))) {
            values[i] = values[i - 1];
            continue;
        }
        Str *text = arena_alloc(arena, sizeof *text), inside = cell_inside(cell);
        *text = cell_value(cell, arena);
        if (text->at == inside.at)
            *text = arena_copy(arena, inside);
        values[i].text = text;
    }
}

Misfits cells_read(Storage storage, const Str *cells, size_t count, Datum *values, bool *present, Arena *arena) {
    if (storage == AS_TEXT) {
        read_texts(cells, count, values, present, arena);
        return 0;
    }
    return storage == AS_DOUBLE ? read_numbers(AS_DOUBLE, cells, count, values, present)
                                : read_numbers(AS_INT, cells, count, values, present);
}

Misfits cells_misfits(const Str *cells, size_t count) {
    Misfits misfits = 0;
    for (size_t i = 0; i < count; i++)
        misfits |= cells_read(AS_INT, &cells[i], 1, &(Datum){0}, &(bool){false}, NULL);
    return misfits;
}

bool text_is_utf8(Str text) {
    unsigned char all_bits = 0;
    for (size_t i = 0; i < text.len; i++)
        all_bits |= (unsigned char)text.at[i];
    for (size_t length = 0; all_bits >= 0x80 && text.len; text = str_from(text, length))
        if (!(length = utf8_length(text)))
            return false;
    return true;
}
