#include "summaries/counter_values.h"

#include "table/stats.h"

#include <math.h>

#define ONE INT64_C(1000000000000000000)
#define MOST_EXACT 0x1p53L

bool plain_parse_slowly(Str cell, Plain *value) {
    const char *point = memchr(cell.at, '.', cell.len);
    Str decimals = point ? str_between(point + 1, cell.at + cell.len) : STR("");
    if (!parse_padded_digits(decimals, &value->fraction) ||
        !parse_padded_digits(str_between(cell.at, point), &value->whole))
        return false;
    for (size_t i = decimals.len; i < 18; i++)
        value->fraction *= 10;
    return true;
}

static long double plain_value(Plain plain) {
    return (long double)plain.whole + (long double)plain.fraction / (long double)ONE;
}

static void set_extreme(Extreme *extreme, long double value, Str cell) {
    extreme->value = value;
    if (cell.len < sizeof extreme->text)
        *(char *)mempcpy(extreme->text, cell.at, cell.len) = '\0';
    else
        spell_double(extreme->text, (double)value);
}

void counter_add_block(Counter *counter, const BlockSum *block, uint32_t column) {
    PlainSum *sum = &counter->plain;
    if (!sum->calls || plain_is_less(block->least.value, sum->least))
        set_extreme(&counter->least, plain_value(sum->least = block->least.value),
                    row_column(block->least.row, column));
    if (!sum->calls || plain_is_less(sum->greatest, block->greatest.value))
        set_extreme(&counter->greatest, plain_value(sum->greatest = block->greatest.value),
                    row_column(block->greatest.row, column));
    sum->calls += block->calls;
    sum->whole += block->whole;
    sum->fraction += block->fraction;
}

static void add_to_sum(Counter *counter, Wide whole, long double fraction) {
    Wide sum = 0;
    if (__builtin_add_overflow(counter->whole, whole, &sum))
        fraction += (long double)whole;
    else
        counter->whole = sum;
    counter->fraction += fraction;
}

/* Fractions are summed source by source, so that they are rounded alike where tasks share the sources. */
static void enter_source(Counter *counter, uint32_t source) {
    if (counter->source == source)
        return;
    counter->earlier += counter->fraction;
    counter->fraction = 0;
    counter->source = source;
}

bool counter_add_other(Counter *counter, Str cell, uint32_t source, Arena *arena) {
    Wide whole = 0;
    if (!is_number(cell))
        return false;
    long double fraction = parse_wide(cell, &whole) ? 0 : strtold(arena_copy(arena, cell).at, NULL);
    long double value = (long double)whole + fraction;
    if (!isfinite((double)fraction))
        return false;
    if (!counter->calls || value < counter->min.value)
        set_extreme(&counter->min, value, cell);
    if (!counter->calls++ || value > counter->max.value)
        set_extreme(&counter->max, value, cell);
    enter_source(counter, source);
    add_to_sum(counter, whole, fraction);
    return true;
}

void counter_add_source(Counter *counter, const Counter *more) {
    PlainSum *sum = &counter->plain;
    if (more->plain.calls && (!sum->calls || plain_is_less(more->plain.least, sum->least)))
        sum->least = more->plain.least, counter->least = more->least;
    if (more->plain.calls && (!sum->calls || plain_is_less(sum->greatest, more->plain.greatest)))
        sum->greatest = more->plain.greatest, counter->greatest = more->greatest;
    sum->calls += more->plain.calls;
    sum->whole += more->plain.whole;
    sum->fraction += more->plain.fraction;
    if (!more->calls)
        return;
    counter->min = !counter->calls || more->min.value < counter->min.value ? more->min : counter->min;
    counter->max = !counter->calls || more->max.value > counter->max.value ? more->max : counter->max;
    counter->calls += more->calls;
    enter_source(counter, more->source);
    add_to_sum(counter, more->whole, more->fraction);
}

/* Puts the mean to a double's precision, or to the nearest integer where that is finer. */
static void put_mean(Sheet *sheet, const Counter *counter) {
    Wide whole = counter->whole / counter->calls;
    long double rest =
        ((long double)(counter->whole % counter->calls) + counter->fraction) / (long double)counter->calls;
    char text[DOUBLE_CHARS];
    if (fabsl(rest) < MOST_EXACT && (fabsl((long double)whole) >= MOST_EXACT || rest == 0)) {
        sheet_put_integer(sheet, whole + llroundl(rest), true);
    } else {
        spell_double(text, (double)((long double)whole + rest));
        sheet_put(sheet, str_of(text));
    }
}

void counter_put(Counter counter, Sheet *sheet) {
    const PlainSum *plain = &counter.plain;
    bool other_is_least = counter.calls && (!plain->calls || counter.min.value < counter.least.value);
    bool other_is_greatest = counter.calls && (!plain->calls || counter.max.value > counter.greatest.value);
    counter.fraction += counter.earlier;
    add_to_sum(&counter, plain->whole + plain->fraction / ONE, (long double)(plain->fraction % ONE) / (long double)ONE);
    counter.calls += plain->calls;
    put_mean(sheet, &counter);
    sheet_put(sheet, str_of(other_is_least ? counter.min.text : counter.least.text));
    sheet_put(sheet, str_of(other_is_greatest ? counter.max.text : counter.greatest.text));
}
