/* Each counter, by kernel. */
#include "summaries/stats_pool.h"
#include "summaries/summariser.h"

#include <math.h>

#define MOST_EXACT 0x1p53L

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
    Group group;
    uint64_t calls;
    Wide duration;
    VEC(Counter) counters; /* by their number among the columns */
} Kernel;

typedef struct {
    Summariser base;
    Groups kernels;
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
    Kernel *kernel = groups_find(&self->kernels, base->context, record->part->plan.source,
                                 labels_add_record(&base->context->labels, record));
    kernel->calls++;
    kernel->duration += record->is_slice ? record_duration(record) : 0;
    for (uint32_t i = 0; i < row->layout->count; i++) {
        if (places[i] == NO_COLUMN || !row_column(row, i).len)
            continue;
        while (kernel->counters.len <= places[i])
            vec_push(&kernel->counters, (Counter){0});
        add_value(&kernel->counters.at[places[i]], row_column(row, i), base->context->scratch);
    }
    return true;
}

/* To a double's precision, or to the nearest integer where that is finer. */
static void put_mean(Sheet *sheet, const Counter *counter) {
    Wide whole = counter->whole / counter->calls;
    long double rest =
        ((long double)(counter->whole % counter->calls) + counter->fraction) / (long double)counter->calls;
    Buf text = {0};
    if (fabsl(rest) < MOST_EXACT && (fabsl((long double)whole) >= MOST_EXACT || rest == 0)) {
        buf_add_wide(&text, whole + llroundl(rest));
    } else {
        spell_double(buf_reserve(&text, DOUBLE_CHARS), (double)((long double)whole + rest));
        text.len = strlen(text.at);
    }
    sheet_put(sheet, buf_str(&text));
    buf_free(&text);
}

static int compare_kernels(const void *a, const void *b) {
    const Kernel *x = a, *y = b;
    return groups_order(&x->group, &y->group,
                        x->duration != y->duration ? ORDER(y->duration, x->duration) : ORDER(y->calls, x->calls));
}

static void add_rows(const Counters *self, const Kernel *kernel, size_t place, Sheet *sheet) {
    VEC_EACH (counter, kernel->counters) {
        if (!counter->calls)
            continue;
        context_begin_row(self->base.context, sheet, &kernel->group, place);
        sheet_put(sheet, self->columns.list.at[counter_index].name);
        sheet_put_printf(sheet, "%llu", (unsigned long long)counter->calls);
        put_mean(sheet, counter);
        sheet_put(sheet, str_of(counter->min.text));
        sheet_put(sheet, str_of(counter->max.text));
        group_end_row(&kernel->group, sheet);
    }
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    static const Column columns[] = {
        COLUMN("Name", TYPE_NAME, "Kernel"),
        COLUMN("Counter_Name", TYPE_TEXT, "Counter"),
        COLUMN("Calls", TYPE_COUNT, "Calls"),
        COLUMN("Mean", TYPE_NUMBER, "Mean"),
        COLUMN("Min", TYPE_NUMBER, "Min", .optional = true),
        COLUMN("Max", TYPE_NUMBER, "Max", .optional = true),
    };
    Counters *self = (Counters *)base;
    (void)summaries;
    context_begin_sheet(base->context, sheet, "Counters", columns, COUNT_OF(columns));
    groups_sort(&self->kernels, compare_kernels);
    for (size_t first = 0, end = 0; first < self->kernels.count; first = end) {
        end = groups_run_end(&self->kernels, first);
        for (size_t i = first; i < end; i++)
            add_rows(self, groups_at(&self->kernels, i), i - first, sheet);
    }
    return true;
}

static void free_counters(Summariser *base) {
    Counters *self = (Counters *)base;
    for (size_t i = 0; i < self->kernels.count; i++)
        vec_free(&((Kernel *)groups_at(&self->kernels, i))->counters);
    groups_free(&self->kernels);
    columns_free(&self->columns);
    intmap_free(&self->maps);
    vec_free(&self->places);
}

static void begin(Summariser *base) {
    ((Counters *)base)->kernels.size = sizeof(Kernel);
}

const SummaryDefinition counters_summary = {.name = "counters",
                                            .takes_dispatches = true,
                                            .size = sizeof(Counters),
                                            .begin = begin,
                                            .take = take,
                                            .finish = finish,
                                            .free = free_counters};
