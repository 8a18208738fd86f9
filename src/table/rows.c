/* Makes the rows of a merged table from those of the inputs. */
#include "model/ids.h"
#include "model/masks.h"
#include "table/merged_table.h"

static bool has_long_rows(const Source *source) {
    FOR_EACH (part, source->parts)
        if (part->layout && layout_is_long(part->layout))
            return true;
    return false;
}

static int64_t native_id(MergedTable *table, const Row *row) {
    NativeIds *ids = &table->native_ids;
    int64_t recorded = 0;
    if (!parse_int(row_cell(row, ROLE_ID), &recorded) || recorded < 0 || !has_long_rows(row->part->plan.source))
        return table->next_id++;
    if (ids->source != row->part->plan.source || ids->attachment != row->part->plan.attachment) {
        intmap_free(&ids->others);
        *ids = (NativeIds){.source = row->part->plan.source,
                           .attachment = row->part->plan.attachment,
                           .first_recorded = recorded,
                           .first_id = table->next_id};
    }
    int64_t distance = recorded - ids->first_recorded;
    if (distance == ids->run && ids->first_id + ids->run == table->next_id) {
        ids->run++;
        table->next_id++;
    }
    if (distance >= 0 && distance < ids->run)
        return ids->first_id + distance;
    if (!intmap_get(&ids->others, (uint64_t)recorded))
        intmap_put(&ids->others, (uint64_t)recorded, (uint64_t)++table->next_id);
    return (int64_t)intmap_get(&ids->others, (uint64_t)recorded) - 1;
}

uint64_t merged_table_number(MergedTable *table, View *view) {
    uint64_t measured = 0;
    VEC_EACH (row, view->rows) {
        row->id = table->native ? native_id(table, row) : table->next_id++;
        for (uint32_t i = 0; table->unpivots && i < row->layout->count; i++)
            measured += row_measures(row, i);
    }
    return table->unpivots ? measured : view->rows.len;
}

void merged_table_number_from(MergedTable *table, int64_t id) {
    table->next_id = id;
    table->native_ids.source = NULL;
}

/* Rounded or reversed timestamps give no duration at all, since a wrong one would look right. Nor do those of another
 * pass, so that the column adds up to the time of one run. */
static int64_t duration_of(const Row *row) {
    int64_t duration = 0;
    bool known = row->start != NO_TIME && row->end != NO_TIME && !row->rounded && !row->is_extra;
    return known && !__builtin_sub_overflow(row->end, row->start, &duration) ? duration : -1;
}

/* Of the derived columns, only the GPU's address has no role. */
static char *put_derived(const Row *row, Role role, char *to) {
    if (role == ROLE_OTHER)
        return put_gpu_address(to, row);
    int64_t value = role == ROLE_DURATION ? duration_of(row) : role == ROLE_GPU ? row_gpu(row) : -1;
    if ((role == ROLE_GRID || role == ROLE_WORKGROUP) && !row_volume(row, role + 1, &value))
        return to;
    return value < 0 ? to : put_int(to, value);
}

/* The text of so many source columns, from the one with this role on. */
static inline Str source_cells(const MergedTable *table, const Row *row, Role role, uint32_t count) {
    const uint32_t *cuts = &table->sources[row->part->plan.number].cuts[role - ROLE_SOURCE_ID];
    return (Str){table->source_text.at + cuts[0], cuts[count] - cuts[0] - 1};
}

/* Writes the run's cells with commas between them, and returns their end. */
__attribute__((always_inline)) static inline char *put_run(const MergedTable *table, const Row *row, const CellRun *run,
                                                           char *to) {
    if (run->kind == CELLS_COPIED)
        return copy_padded(to, row->text + row->cuts[run->column],
                           row->cuts[run->column + run->count] - row->cuts[run->column] - 1);
    if (run->kind == CELLS_EMPTY)
        return copy_padded(to, table->commas.at, run->count - 1);
    if (run->kind == CELL_ID)
        return put_int(to, row->id);
    Str cell = run->column == NO_COLUMN ? STR("") : row_column(row, run->column);
    if (run->kind == CELL_SCOPED) {
        if (!cell.len)
            return to;
        int64_t local = id_within(row->part, cell_inside(cell));
        return put_int(to, run->role == ROLE_CORRELATION ? link_scoped(row->part, local) : id_scoped(row->part, local));
    }
    int64_t number = 0;
    if (run->kind == CELL_OF_THREAD)
        return parse_int(cell, &number) == (run->role == ROLE_TID) ? copy_padded(to, cell.at, cell.len) : to;
    if (cell.len)
        return copy_padded(to, cell.at, cell.len);
    if (run->kind == CELL_DERIVED)
        return put_derived(row, run->role, to);
    cell = source_cells(table, row, run->role, run->count);
    return copy_padded(to, cell.at, cell.len);
}

char *merged_table_put(const MergedTable *table, const Row *row, RowHalf half, char *to) {
    const CellRuns *runs = &table->runs.at[row->layout->number * ROW_HALVES + half];
    for (const CellRun *run = runs->at, *end = run + runs->len; run < end; run++) {
        to = put_run(table, row, run, to);
        *to++ = ',';
    }
    return to;
}

/* Fills in the cells of half a row, and returns their end. Those that the input lacks are written at `*room`. */
static Str *find_cells(const MergedTable *table, const Row *row, RowHalf half, Str *cells, char **room) {
    VEC_EACH (run, table->runs.at[row->layout->number * ROW_HALVES + half]) {
        for (uint32_t i = 0; i < run->count; i++) {
            char *start = *room;
            if (run->kind != CELLS_COPIED && run->kind != CELLS_EMPTY)
                *room = put_run(table, row, &(CellRun){run->kind, run->role + i, run->column, 1}, start);
            *cells++ = run->kind == CELLS_COPIED ? row_column(row, run->column + i) : str_between(start, *room);
        }
    }
    return cells;
}

void merged_table_visit(const MergedTable *table, const Row *row, Buf *scratch,
                        void (*visit)(void *context, const Str *cells), void *context) {
    Buf name = {0};
    scratch->len = 0;
    Str *cells =
        (Str *)(void *)buf_reserve(scratch, table->columns.len * sizeof *cells + row_text(row).len + table->most_added);
    char *room = (char *)(cells + table->columns.len);
    Str *counter = find_cells(table, row, OWN_CELLS, cells, &room);
    find_cells(table, row, SOURCE_CELLS, table->unpivots ? counter + 2 : counter, &room);
    if (!table->unpivots)
        visit(context, cells);
    for (uint32_t i = 0; table->unpivots && i < row->layout->count; i++) {
        if (!row_measures(row, i))
            continue;
        name.len = 0;
        csv_add_value(&name, row->layout->columns[i].name, false);
        counter[0] = (Str){name.at, name.len - 1};
        counter[1] = row_column(row, i);
        visit(context, cells);
    }
    buf_free(&name);
}

void merged_table_list(const MergedTable *table, const View *view, MergedRow *rows, size_t *sizes) {
    VEC_EACH (row, view->rows) {
        size_t size = row_text(row).len + source_cells(table, row, ROLE_SOURCE_ID, ROLE_COUNT - ROLE_SOURCE_ID).len;
        if (!table->unpivots) {
            *rows++ = (MergedRow){row, NO_COLUMN};
            *sizes++ = size;
            continue;
        }
        for (uint32_t i = 0; i < row->layout->count; i++)
            size -= row->layout->columns[i].role == ROLE_COUNTER ? row_column(row, i).len + 1 : 0;
        for (uint32_t i = 0; i < row->layout->count; i++) {
            if (!row_measures(row, i))
                continue;
            *rows++ = (MergedRow){row, i};
            *sizes++ = size + row->layout->columns[i].name.len + row_column(row, i).len;
        }
    }
}

/* Rows that follow one another and have one layout and part, and the run that makes their cells of the next column. */
typedef struct {
    size_t first, end;
    const CellRun *run;
    uint32_t done; /* of the run's cells */
} Stretch;

/* Fills in the stretch's cells of its next column. Returns true if they are all alike: it then fills only the first. */
static bool find_column(const MergedTable *table, Stretch *stretch, const MergedRow *rows, Str *cells, Arena *arena) {
    const CellRun *run = stretch->run;
    uint32_t done = stretch->done++;
    if (stretch->done == run->count)
        *stretch = (Stretch){stretch->first, stretch->end, run + 1, 0};
    size_t i = stretch->first, end = stretch->end;
    if (run->kind == CELLS_EMPTY || (run->kind == CELLS_OF_SOURCE && run->column == NO_COLUMN)) {
        cells[i] = run->kind == CELLS_EMPTY ? STR("") : source_cells(table, rows[i].row, run->role + done, 1);
        return true;
    }
    for (uint32_t column = run->column + done; run->kind == CELLS_COPIED && i < end; i++)
        cells[i] = row_column(rows[i].row, column);
    for (; i < end; i++) {
        const Row *row = rows[i].row;
        if (i > stretch->first && row == rows[i - 1].row) {
            cells[i] = cells[i - 1];
            continue;
        }
        size_t recorded = run->column == NO_COLUMN ? 0 : row_column(row, run->column).len;
        char *start = arena_reserve(arena, recorded + table->most_added);
        cells[i] = str_between(start, put_run(table, row, &(CellRun){run->kind, run->role, run->column, 1}, start));
        arena_commit(arena, start + cells[i].len);
    }
    return false;
}

typedef struct {
    const MergedTable *table;
    const MergedRow *rows;
    size_t count, column;
    Arena *arena;
    VisitColumn *visit;
    void *context;
    Str cells[MOST_ROWS_BY_COLUMN];
} ColumnWalk;

static void visit_half(ColumnWalk *walk, RowHalf half) {
    Stretch stretches[MOST_ROWS_BY_COLUMN];
    const CellRuns *runs = NULL;
    size_t used = 0;
    for (size_t i = 0; i < walk->count; i++) {
        const Row *row = walk->rows[i].row, *before = i ? walk->rows[i - 1].row : NULL;
        runs = &walk->table->runs.at[row->layout->number * ROW_HALVES + half];
        if (!before || row->layout != before->layout || row->part != before->part)
            stretches[used++] = (Stretch){i, i, runs->at, 0};
        stretches[used - 1].end++;
    }
    while (used && runs->len && stretches[used - 1].run < runs->at + runs->len) {
        bool are_alike = false;
        for (Stretch *stretch = stretches; stretch < stretches + used; stretch++) {
            are_alike = find_column(walk->table, stretch, walk->rows, walk->cells, walk->arena);
            for (size_t i = stretch->first + 1; are_alike && used > 1 && i < stretch->end; i++)
                walk->cells[i] = walk->cells[stretch->first];
        }
        walk->visit(walk->context, walk->column++, walk->cells, are_alike && used == 1 ? 1 : walk->count);
    }
}

static void visit_counters(ColumnWalk *walk) {
    const MergedRow *rows = walk->rows;
    for (size_t i = 0; i < walk->count; i++)
        walk->cells[i] = value_spell(value_text(rows[i].row->layout->columns[rows[i].counter].name), walk->arena);
    walk->visit(walk->context, walk->column++, walk->cells, walk->count);
    for (size_t i = 0; i < walk->count; i++)
        walk->cells[i] = row_column(rows[i].row, rows[i].counter);
    walk->visit(walk->context, walk->column++, walk->cells, walk->count);
}

void merged_table_visit_columns(const MergedTable *table, const MergedRow *rows, size_t count, Arena *arena,
                                VisitColumn *visit, void *context) {
    ColumnWalk walk = {table, rows, count, 0, arena, visit, .context = context};
    visit_half(&walk, OWN_CELLS);
    if (table->unpivots)
        visit_counters(&walk);
    visit_half(&walk, SOURCE_CELLS);
}
