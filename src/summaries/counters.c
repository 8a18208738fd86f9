/* The mean, least and greatest value of each counter, for each kernel. */
#include "summaries/summariser.h"
#include "table/stats.h"

#include <math.h>

#define MOST_EXACT 0x1p53L

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Kernel"),
    COLUMN("Counter_Name", TYPE_TEXT, "Counter"),
    COLUMN("Calls", TYPE_COUNT, "Calls"),
    COLUMN("Mean", TYPE_NUMBER, "Mean"),
    COLUMN("Min", TYPE_NUMBER, "Min", .optional = true),
    COLUMN("Max", TYPE_NUMBER, "Max", .optional = true),
};

/* A least or greatest value, as it was spelled. */
typedef struct {
    long double value;
    char text[DOUBLE_CHARS];
} Extreme;

#define ONE INT64_C(1000000000000000000)

/* A cell that is digits with at most a point, which nearly all are. `fraction` counts in units of 1 / ONE. */
typedef struct {
    int64_t whole, fraction;
} Plain;

enum { NOT_PLAIN = -1, NO_VALUE = -2 }; /* as `whole` */

typedef struct {
    uint64_t calls;
    Wide plain_whole, plain_fraction; /* the sum of the plain values */
    Plain least, greatest;            /* of those */
    Wide whole;                       /* the sum of the others, as far as they are integers */
    long double fraction;             /* the rest of it */
    Extreme min, max;
} Counter;

typedef struct {
    SummaryGroup group;
    VEC(Counter) counters; /* by their number among the columns */
} Kernel;

typedef struct {
    uint32_t column;  /* in its layout */
    uint32_t counter; /* among all counters */
} Place;

typedef struct {
    Summariser base;
    ColumnSet columns;
    IntMap maps;       /* from a layout to where its `places` begin, plus 1 */
    VEC(Place) places; /* of each layout's counters, ended by one with NO_COLUMN */
} Counters;

static const Place *places_of(Counters *self, const Layout *layout) {
    uint64_t known = intmap_get(&self->maps, (uintptr_t)layout);
    if (known)
        return &self->places.at[known - 1];
    size_t first = self->places.len;
    columns_next_header(&self->columns);
    for (uint32_t i = 0; i < layout->count; i++)
        if (layout->columns[i].role == ROLE_COUNTER)
            vec_push(&self->places, (Place){i, columns_claim(&self->columns, layout->columns[i])});
    vec_push(&self->places, (Place){NO_COLUMN, 0});
    intmap_put(&self->maps, (uintptr_t)layout, first + 1);
    return &self->places.at[first];
}

static inline Plain parse_plain(Str cell) {
    Plain plain = {NO_VALUE, 0};
    if (!cell.len)
        return plain;
    /* rocprof writes a count with six decimals. */
    bool is_count = cell.len > 7 && !memcmp(cell.at + cell.len - 7, ".000000", 7);
    if (LIKELY(parse_padded_digits(str_head(cell, is_count ? cell.len - 7 : cell.len), &plain.whole)))
        return plain;
    const char *point = memchr(cell.at, '.', cell.len);
    Str decimals = point ? str_between(point + 1, cell.at + cell.len) : STR("");
    if (!parse_padded_digits(decimals, &plain.fraction) ||
        !parse_padded_digits(str_between(cell.at, point), &plain.whole))
        return (Plain){NOT_PLAIN, 0};
    for (size_t i = decimals.len; i < 18; i++)
        plain.fraction *= 10;
    return plain;
}

/* A Plain for each of the row's counters. */
static const void *prepare(const Record *record, Arena *arena) {
    const Row *row = record->row;
    const Layout *layout = row->layout;
    Plain *values = arena_reserve(arena, layout->count * sizeof *values), *next = values;
    for (uint32_t i = layout->at[ROLE_COUNTER]; layout->counters && i < layout->count; i++)
        if (layout->columns[i].role == ROLE_COUNTER)
            *next++ = parse_plain(row_column(row, i));
    arena_commit(arena, next);
    return values;
}

static void set_extreme(Extreme *extreme, long double value, Str cell) {
    extreme->value = value;
    if (cell.len < sizeof extreme->text)
        *(char *)mempcpy(extreme->text, cell.at, cell.len) = '\0';
    else
        spell_double(extreme->text, (double)value);
}

static void count_value(Counter *counter, long double value, Str cell) {
    if (!counter->calls || value < counter->min.value)
        set_extreme(&counter->min, value, cell);
    if (!counter->calls || value > counter->max.value)
        set_extreme(&counter->max, value, cell);
    counter->calls++;
}

static void add_to_sum(Counter *counter, Wide whole, long double fraction) {
    Wide sum = 0;
    if (__builtin_add_overflow(counter->whole, whole, &sum))
        fraction += (long double)whole;
    else
        counter->whole = sum;
    counter->fraction += fraction;
}

/* It leaves out a cell that is no finite number, such as rocprof's None. */
static void add_other(Counter *counter, Str cell, Arena *arena) {
    Wide whole = 0;
    if (!is_number(cell))
        return;
    long double fraction = parse_wide(cell, &whole) ? 0 : strtold(arena_copy(arena, cell).at, NULL);
    if (!isfinite((double)fraction))
        return;
    count_value(counter, (long double)whole + fraction, cell);
    add_to_sum(counter, whole, fraction);
}

static inline bool is_less(Plain a, Plain b) {
    return ((Wide)a.whole << 64 | (uint64_t)a.fraction) < ((Wide)b.whole << 64 | (uint64_t)b.fraction);
}

static inline void add_plain(Counter *counter, Plain value, const Row *row, uint32_t column) {
    counter->plain_whole += value.whole;
    counter->plain_fraction += value.fraction;
    if (LIKELY(!is_less(value, counter->least) && !is_less(counter->greatest, value))) {
        counter->calls++;
        return;
    }
    counter->least = is_less(value, counter->least) ? value : counter->least;
    counter->greatest = is_less(counter->greatest, value) ? value : counter->greatest;
    count_value(counter, (long double)value.whole + (long double)value.fraction / (long double)ONE,
                row_column(row, column));
}

static bool take(Summariser *base, const Record *record) {
    Counters *self = (Counters *)base;
    const Row *row = record->row;
    if (!row->layout->counters)
        return true;
    const Place *place = places_of(self, row->layout);
    Kernel *kernel =
        summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record));
    kernel->group.cost.calls++;
    kernel->group.cost.total += record->is_slice ? record_duration(record) : 0;
    const Plain *value = base->context->prepared;
    for (; place->column != NO_COLUMN; place++, value++) {
        if (UNLIKELY(value->whole == NO_VALUE))
            continue;
        while (UNLIKELY(kernel->counters.len <= place->counter))
            vec_push(&kernel->counters, (Counter){.least.whole = INT64_MAX});
        Counter *counter = &kernel->counters.at[place->counter];
        if (LIKELY(value->whole >= 0))
            add_plain(counter, *value, row, place->column);
        else
            add_other(counter, row_column(row, place->column), base->context->scratch);
    }
    return true;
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

static int break_tie(const void *a, const void *b) {
    return ORDER(((const SummaryGroup *)b)->cost.calls, ((const SummaryGroup *)a)->cost.calls);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    VEC_EACH (counter, ((Kernel *)group)->counters) {
        if (!counter->calls)
            continue;
        add_to_sum(counter, counter->plain_whole + counter->plain_fraction / ONE,
                   (long double)(counter->plain_fraction % ONE) / (long double)ONE);
        group_add_row(group, sheet);
        sheet_put(sheet, ((Counters *)base)->columns.list.at[counter_index].name);
        sheet_put_integer(sheet, counter->calls, true);
        put_mean(sheet, counter);
        sheet_put(sheet, str_of(counter->min.text));
        sheet_put(sheet, str_of(counter->max.text));
    }
}

static void free_counters(Summariser *base) {
    Counters *self = (Counters *)base;
    for (size_t i = 0; i < base->group_count; i++)
        vec_free(&((Kernel *)(void *)base->groups.at)[i].counters);
    columns_free(&self->columns);
    intmap_free(&self->maps);
    vec_free(&self->places);
}

const SummaryDefinition counters_summary = {"counters",
                                            "Counters",
                                            columns,
                                            COUNT_OF(columns),
                                            .key_columns = "Name Counter_Name",
                                            .cost_column = "Mean",
                                            .cost_is_mean = true,
                                            .takes_dispatches = true,
                                            .size = sizeof(Counters),
                                            .group_size = sizeof(Kernel),
                                            .prepare = prepare,
                                            .take = take,
                                            .break_tie = break_tie,
                                            .add_rows = add_rows,
                                            .free = free_counters};
