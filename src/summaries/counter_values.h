/* The exact sum, the least and the greatest of a counter's values. */
#pragma once

#include "base/number.h"
#include "model/row.h"
#include "model/sheet.h"

/* A value that is spelled as digits with at most a point, which nearly all are. */
typedef struct {
    int64_t whole, fraction; /* the latter in units of 10^-18 */
} Plain;

/* An arena aligns only to 8. */
typedef Wide ArenaWide __attribute__((aligned(8)));

/* Of the plain values of some rows. These sums are exact, so they do not depend on where blocks end. */
typedef struct {
    uint64_t calls;
    Wide whole, fraction;
    Plain least, greatest;
} PlainSum;

typedef struct {
    Plain value;
    const Row *row;
} PlainCell;

/* The same for one block, whose rows it borrows. */
typedef struct {
    uint64_t calls;
    ArenaWide whole, fraction;
    PlainCell least, greatest;
} BlockSum;

static inline void block_sum_clear(BlockSum *self) {
    self->whole = self->fraction = self->calls = 0;
    self->least = (PlainCell){{INT64_MAX, 0}, NULL};
    self->greatest = (PlainCell){{-1, 0}, NULL};
}

/* A least or greatest value, as it was spelled. */
typedef struct {
    long double value;
    char text[DOUBLE_CHARS];
} Extreme;

/* All zeros is empty. */
typedef struct {
    PlainSum plain;
    Extreme least, greatest; /* of the plain values */
    /* Of the others, which are added in order. */
    uint64_t calls;
    Wide whole; /* their sum, as far as they are integers */
    long double fraction;
    long double earlier; /* the same for the sources before `source` */
    uint32_t source;
    Extreme min, max;
} Counter;

/* False unless the cell, which is followed by PADDING, is plain. */
bool plain_parse_slowly(Str cell, Plain *value);
static inline bool plain_parse(Str cell, Plain *value) {
    /* rocprof writes a count with six decimals. */
    bool is_count = cell.len > 7 && !memcmp(cell.at + cell.len - 7, ".000000", 7);
    value->fraction = 0;
    return LIKELY(parse_padded_digits(str_head(cell, is_count ? cell.len - 7 : cell.len), &value->whole)) ||
           plain_parse_slowly(cell, value);
}

static inline bool plain_is_less(Plain a, Plain b) {
    return a.whole < b.whole + (a.fraction < b.fraction);
}

/* Without a branch, which could not be predicted. */
static inline void replace_if(bool replaces, PlainCell *old, const PlainCell *with) {
    uint64_t mask = 0 - (uint64_t)replaces;
    old->value.whole ^= (old->value.whole ^ with->value.whole) & (int64_t)mask;
    old->value.fraction ^= (old->value.fraction ^ with->value.fraction) & (int64_t)mask;
    const Row *rows[] = {old->row, with->row};
    old->row = rows[replaces];
}

static inline void block_sum_add(BlockSum *self, Plain value, const Row *row) {
    replace_if(plain_is_less(value, self->least.value), &self->least, &(PlainCell){value, row});
    replace_if(plain_is_less(self->greatest.value, value), &self->greatest, &(PlainCell){value, row});
    self->calls++;
    self->whole += (uint64_t)value.whole;
    self->fraction += (uint64_t)value.fraction;
}

void counter_add_block(Counter *counter, const BlockSum *block, uint32_t column);
/* Adds a cell that is not plain. False if it is no finite number. */
bool counter_add_other(Counter *counter, Str cell, uint32_t source, Arena *arena);
/* Adds the values of the next source, which `more` has alone. */
void counter_add_source(Counter *counter, const Counter *more);

static inline uint64_t counter_calls(const Counter *counter) {
    return counter->plain.calls + counter->calls;
}
/* Puts the mean, the least and the greatest of a counter that has a value. */
void counter_put(Counter counter, Sheet *sheet);
