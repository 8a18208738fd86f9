/* The mean, least and greatest value of each counter, for each kernel. */
#include "summaries/counter_values.h"
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Kernel"),
    COLUMN("Counter_Name", TYPE_TEXT, "Counter"),
    COLUMN("Calls", TYPE_COUNT, "Calls"),
    COLUMN("Mean", TYPE_NUMBER, "Mean"),
    COLUMN("Min", TYPE_NUMBER, "Min", .optional = true),
    COLUMN("Max", TYPE_NUMBER, "Max", .optional = true),
};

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
    uint64_t unread;
    VEC(uint32_t) pooled; /* the place of each column of the source that is being pooled */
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

/* The plain values of a block's rows of one kernel and one layout. */
typedef struct {
    const Record *first; /* which brings these sums with it */
    bool has_others;     /* some of the rows have a value that is not plain */
    BlockSum sums[];     /* for each counter of the layout */
} BlockSums;

static void *prepare(const Record *record, void *namesake, Arena *arena) {
    const Row *row = record->row;
    const Layout *layout = row->layout;
    BlockSums *own = namesake;
    if (!layout->counters)
        return NULL;
    if (!own || own->first->row->layout != layout) {
        own = arena_alloc(arena, sizeof *own + layout->counters * sizeof(BlockSum));
        *own = (BlockSums){record, false};
        for (uint32_t i = 0; i < layout->counters; i++)
            block_sum_clear(&own->sums[i]);
    }
    BlockSum *sum = own->sums;
    for (uint32_t i = layout->at[ROLE_COUNTER]; i < layout->count; i++) {
        Str cell = row_column(row, i);
        Plain value;
        if (layout->columns[i].role != ROLE_COUNTER)
            continue;
        if (LIKELY(cell.len && plain_parse(cell, &value)))
            block_sum_add(sum, value, row);
        else
            own->has_others |= cell.len > 0;
        sum++;
    }
    return own;
}

static Counter *counter_of(Kernel *kernel, const Place *place) {
    while (UNLIKELY(kernel->counters.len <= place->counter))
        vec_push(&kernel->counters, (Counter){0});
    return &kernel->counters.at[place->counter];
}

static bool take(Summariser *base, const Record *record) {
    const BlockSums *own = base->context->prepared;
    const Row *row = record->row;
    if (!own)
        return true;
    Kernel *kernel =
        summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record));
    kernel->group.cost.calls++;
    kernel->group.cost.total += record->is_slice ? record_duration(record) : 0;
    if (own->first != record && !own->has_others)
        return true;
    const BlockSum *sum = own->sums;
    for (const Place *place = places_of((Counters *)base, row->layout); place->column != NO_COLUMN; place++, sum++) {
        Str cell = own->has_others ? row_column(row, place->column) : STR("");
        if (own->first == record && sum->calls)
            counter_add_block(counter_of(kernel, place), sum, place->column);
        /* rocprof writes None for what it did not measure. */
        if (cell.len && !plain_parse(cell, &(Plain){0}) && !str_is(cell_inside(cell), "None"))
            ((Counters *)base)->unread += !counter_add_other(counter_of(kernel, place), cell,
                                                             record->part->plan.source->id, base->context->scratch);
    }
    return true;
}

static void pool(Summariser *base, const Source *source, Wire *wire) {
    Counters *self = (Counters *)base;
    (void)source;
    WIRE_SUM(wire, self->unread);
    self->pooled.len = 0;
    columns_next_header(&self->columns);
    for (size_t i = 0, count = wire_number(wire, self->columns.list.len); i < count; i++) {
        Column column = {.name = wire->receives ? (Str){0} : self->columns.list.at[i].name};
        wire_str(wire, &column.name);
        vec_push(&self->pooled, columns_claim(&self->columns, column));
    }
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    Kernel *kernel = (Kernel *)group;
    for (size_t i = 0, count = wire_number(wire, kernel->counters.len); i < count; i++) {
        Counter more = wire->receives ? (Counter){0} : kernel->counters.at[i];
        WIRE(wire, more);
        if (wire->receives)
            counter_add_source(counter_of(kernel, &(Place){.counter = ((Counters *)base)->pooled.at[i]}), &more);
    }
}

static int break_tie(const void *a, const void *b) {
    return ORDER(((const SummaryGroup *)b)->cost.calls, ((const SummaryGroup *)a)->cost.calls);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    VEC_EACH (counter, ((Kernel *)group)->counters) {
        if (!counter_calls(counter))
            continue;
        group_add_row(group, sheet);
        sheet_put(sheet, ((Counters *)base)->columns.list.at[counter_index].name);
        sheet_put_integer(sheet, counter_calls(counter), true);
        counter_put(*counter, sheet);
    }
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)sheet;
    summaries->unread_values = ((Counters *)base)->unread;
    return true;
}

static void free_counters(Summariser *base) {
    Counters *self = (Counters *)base;
    for (size_t i = 0; i < base->group_count; i++)
        vec_free(&((Kernel *)(void *)base->groups.at)[i].counters);
    columns_free(&self->columns);
    intmap_free(&self->maps);
    vec_free(&self->places);
    vec_free(&self->pooled);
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
                                            .pool = pool,
                                            .pool_group = pool_group,
                                            .break_tie = break_tie,
                                            .add_rows = add_rows,
                                            .finish = finish,
                                            .free = free_counters};
