/* Decides the columns of a merged table, and for each input layout, where each of an output row's cells comes from. */
#include "model/masks.h"
#include "model/sheet.h"
#include "options/settings.h"
#include "table/merged_table.h"

typedef struct {
    uint32_t output; /* the number of the table's column */
    CellRun cell;
} Placed;

typedef struct {
    MergedTable *table;
    Table kind;
    ColumnSet claimed;
    uint32_t id_columns;
    bool has_recorded_id, has_pass, has_capture, knows_addresses, names_threads;
    VEC(Placed) placed; /* the cells of the layout at hand */
} Builder;

/* Returns the number of the table's column for this one. Where layouts differ in its type, the type is widened. */
static uint32_t claim(Builder *builder, Column column) {
    Columns *columns = &builder->table->columns;
    column.name = builder->table->native ? column.native : column.name;
    uint32_t number = columns_claim(&builder->claimed, column);
    if (number == columns->len)
        vec_push(columns, column);
    Column *known = &columns->at[number];
    if (known->type != column.type)
        known->type = MIN(known->type, column.type) <= TYPE_LABEL ? TYPE_TEXT : TYPE_NUMBER;
    known->role = column.role == ROLE_COUNTER ? ROLE_COUNTER : known->role;
    return number;
}

static void place(Builder *builder, Column column, CellsKind kind, uint32_t input) {
    vec_push(&builder->placed, (Placed){claim(builder, column), {kind, column.role, input, 1}});
}

static void add_if_missing(Builder *builder, const Layout *layout, Role role) {
    if (!layout_has(layout, role))
        place(builder, column_for(role), CELL_DERIVED, NO_COLUMN);
}

/* Whether the layout has the X, Y and Z of a grid's or a workgroup's size. */
static bool has_sides(const Layout *layout, Role size) {
    return layout_has(layout, size + 1) && layout_has(layout, size + 2) && layout_has(layout, size + 3);
}

static bool can_derive(const Layout *layout, Role role) {
    return role == ROLE_DURATION || (role == ROLE_GPU && layout_has(layout, ROLE_AGENT)) ||
           ((role == ROLE_GRID || role == ROLE_WORKGROUP) && has_sides(layout, role));
}

/* Whether it is a table that rocmerge 0.1.0 made from a trace. A profiler's own table of calls has a PID, so
 * of a table that mixes the two, only the rows tell. */
static bool may_name_threads(const Builder *builder, const Layout *layout) {
    bool is_of_calls = (layout->table == TABLE_API || layout->table == TABLE_MARKERS) &&
                       (builder->names_threads || !layout_has(layout, ROLE_PID));
    return (is_of_calls || layout->table == TABLE_EVENTS) && layout_is_merged(layout) && layout_has(layout, ROLE_TID) &&
           !layout_has(layout, ROLE_THREAD_NAME);
}

/* Places one of the layout's columns, and beside it any column that is derived from it. */
static void place_column(Builder *builder, const Layout *layout, uint32_t input) {
    Column column = layout->columns[input];
    Role role = column.role;
    bool derives = !builder->table->native,
         names_gpu = derives && role == ROLE_AGENT && layout->table == TABLE_DISPATCHES;
    if (names_gpu)
        add_if_missing(builder, layout, ROLE_GPU);
    if (role == ROLE_CORRELATION || role == ROLE_KERNEL_ID)
        place(builder, column, CELL_SCOPED, input);
    else if (role == ROLE_TID && may_name_threads(builder, layout))
        place(builder, column, CELL_OF_THREAD, input);
    else
        place(builder, column, derives && can_derive(layout, role) ? CELL_DERIVED : CELLS_COPIED, input);
    if (names_gpu && builder->knows_addresses && !layout_is_merged(layout) &&
        layout_find(layout, ADDRESS_COLUMN) == NO_COLUMN)
        place(builder, (Column)COLUMN(ADDRESS_COLUMN, TYPE_TEXT), CELL_DERIVED, NO_COLUMN);
    if (derives && (role == ROLE_GRID_Z || role == ROLE_WORKGROUP_Z) && has_sides(layout, role - 3))
        add_if_missing(builder, layout, role - 3);
    if (derives && role == ROLE_END && layout_has(layout, ROLE_START))
        add_if_missing(builder, layout, ROLE_DURATION);
}

static const char *id_name(Table kind) {
    return kind == TABLE_EVENTS                                 ? "Event_ID"
           : kind == TABLE_DISPATCHES || kind == TABLE_COUNTERS ? "Dispatch_ID"
                                                                : NULL;
}

static bool holds_id(const Column *column, Table kind) {
    return id_name(kind) && (column->role == ROLE_ID || str_is(column->name, id_name(kind)));
}

/* The row's id comes first. Under --native it stands under each profiler's name for it. */
static void claim_ids(Builder *builder, const Layout *layout) {
    columns_next_header(&builder->claimed);
    if (id_name(builder->kind) && !builder->table->native)
        claim(builder, (Column){str_of(id_name(builder->kind)), TYPE_ID, .role = ROLE_ID});
    for (uint32_t i = 0; builder->table->native && i < layout->count; i++)
        if (holds_id(&layout->columns[i], builder->kind))
            claim(builder, layout->columns[i]);
    builder->id_columns = (uint32_t)builder->table->columns.len;
    builder->table->shows_ids = builder->id_columns > 0;
}

static void place_layout(Builder *builder, const Layout *layout) {
    builder->placed.len = 0;
    columns_next_header(&builder->claimed);
    for (uint32_t i = 0; i < builder->id_columns; i++)
        vec_push(&builder->placed, (Placed){i, {CELL_ID, ROLE_ID, NO_COLUMN, 1}});
    for (uint32_t i = 0; i < layout->count; i++) {
        Role role = layout->columns[i].role;
        bool stands_elsewhere = role >= ROLE_SOURCE_ID || holds_id(&layout->columns[i], builder->kind) ||
                                (role == ROLE_COUNTER && builder->table->unpivots);
        if (!stands_elsewhere && role != ROLE_DROPPED && role != ROLE_UNNAMED)
            place_column(builder, layout, i);
    }
    if (may_name_threads(builder, layout))
        place(builder, column_for(ROLE_THREAD_NAME), CELL_OF_THREAD, layout->at[ROLE_TID]);
    builder->has_recorded_id |= layout_has(layout, ROLE_SOURCE_DISPATCH);
    builder->has_pass |= layout_has(layout, ROLE_SOURCE_PASS);
    builder->has_capture |= layout_is_merged(layout) && layout_has(layout, ROLE_SOURCE_CAPTURE);
}

/* Appends a cell, to the last run if it continues that. */
static void add_cell(CellRuns *runs, CellRun cell) {
    CellRun *last = runs->len && runs->at[runs->len - 1].kind == cell.kind ? &runs->at[runs->len - 1] : NULL;
    if (last && (cell.kind == CELLS_EMPTY || (cell.kind == CELLS_COPIED && last->column + last->count == cell.column) ||
                 (cell.kind == CELLS_OF_SOURCE && last->role + last->count == cell.role && last->column == NO_COLUMN &&
                  cell.column == NO_COLUMN)))
        last->count++;
    else
        vec_push(runs, cell);
}

static int compare_placed(const void *a, const void *b) {
    return ORDER(((const Placed *)a)->output, ((const Placed *)b)->output);
}

/* The input's column that overrides the part's cell. A merged file's row keeps its file and pass, and any row the
 * dispatch id that it was recorded with. */
static uint32_t kept_column(const Layout *layout, Role role) {
    if (role == ROLE_SOURCE_DISPATCH)
        return layout->at[layout_has(layout, role) ? role : ROLE_ID];
    return role == ROLE_SOURCE_PASS || (role == ROLE_SOURCE_FILE && layout_is_merged(layout)) ? layout->at[role]
                                                                                              : NO_COLUMN;
}

static void make_runs(Builder *builder, const Layout *layout) {
    MergedTable *table = builder->table;
    size_t first = (size_t)layout->number * ROW_HALVES, next = 0;
    while (table->runs.len < first + ROW_HALVES)
        vec_push(&table->runs, (CellRuns){0});
    CellRuns *runs = &table->runs.at[first];
    place_layout(builder, layout);
    vec_sort(&builder->placed, compare_placed);
    VEC_EACH (column, table->columns) {
        Role role = column->role;
        if (next < builder->placed.len && builder->placed.at[next].output == column_index)
            add_cell(&runs[OWN_CELLS], builder->placed.at[next++].cell);
        else if (column_index < builder->claimed.list.len)
            add_cell(&runs[OWN_CELLS], (CellRun){CELLS_EMPTY, role, NO_COLUMN, 1});
        else if (role >= ROLE_SOURCE_ID)
            add_cell(&runs[SOURCE_CELLS], (CellRun){CELLS_OF_SOURCE, role, kept_column(layout, role), 1});
    }
}

/* Spells the part's cells for all the source columns, and returns their length. */
static size_t spell_source(MergedTable *table, const Part *part, Sheet *scratch) {
    const Source *source = part->plan.source;
    SourceCells *cells = &table->sources[part->plan.number];
    Str values[ROLE_COUNT - ROLE_SOURCE_ID];
    arena_reset(&scratch->arena);
    scratch->next = values;
    sheet_put_identity(scratch, source->id, source->who, part->file);
    sheet_put(scratch, STR("-1"));
    sheet_put(scratch, part->plan.pass_label.len ? part->plan.pass_label : STR("unknown"));
    sheet_put(scratch, part->plan.is_capture ? STR("1") : STR("0"));
    cells->cuts[0] = (uint32_t)table->source_text.len;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        csv_add_value(&table->source_text, values[i], false);
        cells->risky |= !is_number(values[i]) && text_needs_guard(values[i]);
        cells->cuts[i + 1] = (uint32_t)table->source_text.len;
    }
    return table->source_text.len - cells->cuts[0];
}

void merged_table_open(MergedTable *table, const Selection *selection) {
    const Plan *plan = selection->plan;
    bool native = plan->settings->options->native;
    *table = (MergedTable){.native = native,
                           .unpivots = selection->table == TABLE_COUNTERS && !native,
                           .sources = mem_new(plan->parts.len, sizeof *table->sources)};
    Builder builder = {table, selection->table,
                       .has_recorded_id = selection->table == TABLE_DISPATCHES || selection->table == TABLE_COUNTERS,
                       .has_pass = plan->settings->passes == PASSES_STACK};
    Sheet scratch = {0};
    /* Growing step by step would leave its earlier copies in memory. */
    buf_reserve(&table->source_text, 128 * plan->parts.len);
    FOR_EACH (part, plan->parts) {
        size_t length = part->plan.source ? spell_source(table, part, &scratch) : 0;
        table->most_added = MAX(table->most_added, length);
        builder.has_capture |= length && part->plan.source->selected && part->plan.is_capture && !native;
        builder.names_threads |= part->facts.rare->names_threads && (part->facts.tables & TABLE_BIT(selection->table));
        if (length && part->plan.source->selected && part->plan.gpus)
            VEC_EACH (agent, *part->plan.gpus)
                builder.knows_addresses |= agent->is_gpu && agent->pci_location;
    }
    FOR_EACH (layout, selection->layouts)
        claim_ids(&builder, layout);
    FOR_EACH (layout, selection->layouts)
        place_layout(&builder, layout);
    for (Role role = ROLE_COUNTER_NAME; table->unpivots && role <= ROLE_COUNTER_VALUE; role++)
        vec_push(&table->columns, column_for(role));
    for (Role role = ROLE_SOURCE_ID; role < ROLE_COUNT; role++)
        if ((role != ROLE_SOURCE_DISPATCH || builder.has_recorded_id) &&
            (role != ROLE_SOURCE_PASS || builder.has_pass) && (role != ROLE_SOURCE_CAPTURE || builder.has_capture))
            vec_push(&table->columns, column_for(role));
    FOR_EACH (layout, selection->layouts)
        make_runs(&builder, layout);
    memset(buf_reserve(&table->commas, table->columns.len), ',', table->columns.len);
    /* A row also gains a comma for each column, and a few numbers that are worked out. */
    table->most_added += table->columns.len + (size_t)12 * INT_CHARS;
    columns_free(&builder.claimed);
    vec_free(&builder.placed);
    sheet_free(&scratch);
}

void merged_table_close(MergedTable *table) {
    VEC_EACH (runs, table->runs)
        vec_free(runs);
    vec_free(&table->runs);
    vec_free(&table->columns);
    buf_free(&table->source_text);
    buf_free(&table->commas);
    intmap_free(&table->native_ids.others);
    free(table->sources);
    *table = (MergedTable){0};
}
