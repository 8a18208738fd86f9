#include "formats/csv/columns.h"

#include "model/masks.h"

typedef struct {
    uint32_t output;
    Op op;
} Placed;

typedef struct {
    CsvColumns *table;
    uint32_t id_columns;
    VEC(Placed) placed;
} Mapping;

static void place(Mapping *mapping, Str name, OpKind kind, uint32_t column, uint32_t count) {
    uint32_t output = columns_claim(&mapping->table->columns, (Column){.name = name, .native = name});
    vec_push(&mapping->placed, (Placed){output, {kind, column, count}});
}

static void derive(Mapping *mapping, const Layout *layout, Role role, OpKind kind, uint32_t count) {
    if (!layout_has(layout, role))
        place(mapping, str_of(role_column(role)), kind, NO_COLUMN, count);
}

static bool has_sides(const Layout *layout, Role x) {
    return layout_has(layout, x) && layout_has(layout, x + 1) && layout_has(layout, x + 2);
}

static void map_column(Mapping *mapping, const Layout *layout, uint32_t i) {
    const Column *column = &layout->columns[i];
    Role role = column->role;
    bool kernels = layout->table == TABLE_DISPATCHES, native = mapping->table->native;
    Str name = native ? column->native : column->name;
    if (!native && kernels && role == ROLE_AGENT)
        derive(mapping, layout, ROLE_GPU, OP_GPU, 0);
    if (role == ROLE_CORRELATION || role == ROLE_KERNEL_ID)
        place(mapping, name, role == ROLE_CORRELATION ? OP_LINK : OP_SCOPE, i, 0);
    else if (!native && role == ROLE_GPU && layout_has(layout, ROLE_AGENT))
        place(mapping, name, OP_GPU, i, 0);
    else if (!native && (role == ROLE_GRID || role == ROLE_WORKGROUP) && has_sides(layout, role + 1))
        place(mapping, name, OP_VOLUME, i, role + 1);
    else
        place(mapping, name, !native && role == ROLE_DURATION ? OP_DURATION : OP_COPY, i, 1);
    if (!native && kernels && role == ROLE_AGENT && mapping->table->knows_addresses && !layout_is_merged(layout) &&
        layout_find(layout, ADDRESS_COLUMN) == NO_COLUMN)
        place(mapping, STR(ADDRESS_COLUMN), OP_ADDRESS, NO_COLUMN, 0);
    if (!native && (role == ROLE_GRID_Z || role == ROLE_WORKGROUP_Z) && has_sides(layout, role - 2))
        derive(mapping, layout, role - 3, OP_VOLUME, role - 2);
    if (!native && role == ROLE_END && layout_has(layout, ROLE_START))
        derive(mapping, layout, ROLE_DURATION, OP_DURATION, 0);
}

static const char *id_column(Table table) {
    return table == TABLE_EVENTS                                  ? "Event_ID"
           : table == TABLE_DISPATCHES || table == TABLE_COUNTERS ? "Dispatch_ID"
                                                                  : NULL;
}

static bool holds_id(const Column *column, Table table) {
    return id_column(table) && (column->role == ROLE_ID || str_is(column->name, id_column(table)));
}

/* The row's id comes first. Under --native it stands under each producer's name for it. */
static void claim_ids(CsvColumns *table, const Layout *layout, Table kind) {
    columns_next_header(&table->columns);
    if (id_column(kind) && !table->native)
        columns_claim(&table->columns, (Column){.name = str_of(id_column(kind))});
    for (uint32_t i = 0; table->native && i < layout->count; i++)
        if (holds_id(&layout->columns[i], kind))
            columns_claim(&table->columns, (Column){.name = layout->columns[i].native});
}

static void map_layout(Mapping *mapping, const Layout *layout, Table table) {
    mapping->placed.len = 0;
    columns_next_header(&mapping->table->columns);
    for (uint32_t i = 0; i < mapping->id_columns; i++)
        vec_push(&mapping->placed, (Placed){i, {OP_ID, NO_COLUMN, 0}});
    for (uint32_t i = 0; i < layout->count; i++) {
        Role role = layout->columns[i].role;
        bool written_apart = role >= ROLE_SOURCE_ID || holds_id(&layout->columns[i], table) ||
                             (role == ROLE_COUNTER && mapping->table->unpivots);
        if (!written_apart && role != ROLE_DROPPED && role != ROLE_UNNAMED)
            map_column(mapping, layout, i);
    }
    mapping->table->has_recorded_id |= layout_has(layout, ROLE_SOURCE_DISPATCH);
    mapping->table->has_pass |= layout_has(layout, ROLE_SOURCE_PASS);
}

static int compare_placed(const void *a, const void *b) {
    return ORDER(((const Placed *)a)->output, ((const Placed *)b)->output);
}

/* Puts the steps in output order, and fuses runs of copies. */
static void compile(Mapping *mapping, Ops *ops) {
    uint32_t next = 0, width = (uint32_t)mapping->table->columns.list.len;
    vec_sort(&mapping->placed, compare_placed);
    VEC_EACH (placed, mapping->placed) {
        if (placed->output > next)
            vec_push(ops, (Op){OP_EMPTY, NO_COLUMN, placed->output - next});
        Op *last = ops->len ? &ops->at[ops->len - 1] : NULL;
        if (last && last->kind == OP_COPY && placed->op.kind == OP_COPY &&
            last->column + last->count == placed->op.column)
            last->count++;
        else
            vec_push(ops, placed->op);
        next = placed->output + 1;
    }
    if (width > next)
        vec_push(ops, (Op){OP_EMPTY, NO_COLUMN, width - next});
}

void csv_columns_build(CsvColumns *table, const Selection *selection, bool native) {
    table->native = native;
    table->unpivots = selection->table == TABLE_COUNTERS && !native;
    table->has_recorded_id = selection->table == TABLE_DISPATCHES || selection->table == TABLE_COUNTERS;
    VEC_EACH (part, selection->plan->parts)
        for (size_t i = 0; (*part)->plan.gpus && (*part)->plan.source && (*part)->plan.source->selected &&
                           i < (*part)->plan.gpus->len;
             i++)
            table->knows_addresses |= (*part)->plan.gpus->at[i].is_gpu && (*part)->plan.gpus->at[i].pci_location;
    Mapping mapping = {.table = table};
    VEC_EACH (layout, selection->layouts) {
        claim_ids(table, *layout, selection->table);
        mapping.id_columns = (uint32_t)table->columns.list.len;
        table->ops_count = MAX(table->ops_count, (size_t)(*layout)->number + 1);
    }
    VEC_EACH (layout, selection->layouts)
        map_layout(&mapping, *layout, selection->table);
    table->ops = mem_new(table->ops_count, sizeof *table->ops);
    VEC_EACH (layout, selection->layouts) {
        map_layout(&mapping, *layout, selection->table);
        compile(&mapping, &table->ops[(*layout)->number]);
    }
    vec_free(&mapping.placed);
}

void csv_columns_free(CsvColumns *table) {
    for (size_t i = 0; i < table->ops_count; i++)
        vec_free(&table->ops[i]);
    free(table->ops);
    columns_free(&table->columns);
}
