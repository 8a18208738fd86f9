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

typedef struct {
    uint64_t calls;
    Wide whole;           /* the sum, as far as the values are integers */
    long double fraction; /* the rest of it */
    Extreme min, max;
} Counter;

typedef struct {
    SummaryGroup group;
    VEC(Counter) counters; /* by their number among the columns */
} Kernel;

typedef struct {
    Summariser base;
    ColumnSet columns;
    IntMap maps;          /* from a layout to where its `places` begin, plus 1 */
    VEC(uint32_t) places; /* of each column of each layout, among the `columns` */
} Counters;

static const uint32_t *places_of(Counters *self, const Layout *layout) {
    uint64_t known = intmap_get(&self->maps, (uintptr_t)layout);
    if (known)
        return &self->places.at[known - 1];
    size_t first = self->places.len;
    columns_next_header(&self->columns);
    for (uint32_t i = 0; i < layout->count; i++)
        vec_push(&self->places, layout->columns[i].role == ROLE_COUNTER
                                    ? columns_claim(&self->columns, layout->columns[i])
                                    : NO_COLUMN);
    intmap_put(&self->maps, (uintptr_t)layout, first + 1);
    return &self->places.at[first];
}

/* False for a cell that is no finite number, such as rocprof's None. */
static bool parse_value(Str cell, Arena *arena, Wide *whole, long double *fraction) {
    const char *point = memchr(cell.at, '.', cell.len);
    Str before = point ? str_between(cell.at, point) : cell, after = point ? str_from(cell, before.len + 1) : STR("0");
    int64_t integer = 0, decimals = 0;
    *whole = 0;
    *fraction = 0;
    if (parse_digits(before, &integer) && parse_digits(after, &decimals)) {
        int64_t unit = 1;
        for (size_t i = 0; decimals && i < after.len; i++)
            unit *= 10;
        *whole = integer;
        *fraction = decimals ? (long double)decimals / (long double)unit : 0;
        return true;
    }
    if (!is_number(cell))
        return false;
    if (!parse_wide(cell, whole))
        *fraction = strtold(arena_copy(arena, cell).at, NULL);
    return isfinite((double)*fraction);
}

static void set_extreme(Extreme *extreme, long double value, Str cell) {
    extreme->value = value;
    if (cell.len < sizeof extreme->text)
        *(char *)mempcpy(extreme->text, cell.at, cell.len) = '\0';
    else
        spell_double(extreme->text, (double)value);
}

static void add_value(Counter *counter, Str cell, Arena *arena) {
    Wide whole = 0;
    long double fraction = 0;
    if (!parse_value(cell, arena, &whole, &fraction))
        return;
    long double value = (whole == (int64_t)whole ? (long double)(int64_t)whole : (long double)whole) + fraction;
    if (!counter->calls || value < counter->min.value)
        set_extreme(&counter->min, value, cell);
    if (!counter->calls || value > counter->max.value)
        set_extreme(&counter->max, value, cell);
    counter->calls++;
    if (__builtin_add_overflow(counter->whole, whole, &whole))
        fraction = value;
    else
        counter->whole = whole;
    counter->fraction += fraction;
}

static bool take(Summariser *base, const Record *record) {
    Counters *self = (Counters *)base;
    const Row *row = record->row;
    if (!row->layout->counters)
        return true;
    const uint32_t *places = places_of(self, row->layout);
    Kernel *kernel =
        summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record));
    kernel->group.cost.calls++;
    kernel->group.cost.total += record->is_slice ? record_duration(record) : 0;
    for (uint32_t i = 0; i < row->layout->count; i++) {
        if (places[i] == NO_COLUMN || !row_column(row, i).len)
            continue;
        while (kernel->counters.len <= places[i])
            vec_push(&kernel->counters, (Counter){0});
        add_value(&kernel->counters.at[places[i]], row_column(row, i), base->context->scratch);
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
                                            .take = take,
                                            .break_tie = break_tie,
                                            .add_rows = add_rows,
                                            .free = free_counters};
