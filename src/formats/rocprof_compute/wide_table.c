#include "formats/rocprof_compute/wide_table.h"

#include "formats/csv/writer.h"

void wide_table_init(WideTable *table, const Selection *selection) {
    *table = (WideTable){.writer = csv_table_writer_new(selection, (CsvOptions){.guard = true})};
    csv_writer_names(table->writer, &table->names);
    VEC_EACH (name, table->names)
        *name = arena_copy(&table->arena, *name);
}

void wide_table_free(WideTable *table) {
    if (table->writer)
        table->writer->free(table->writer);
    vec_free(&table->names);
    arena_free(&table->arena);
    *table = (WideTable){0};
}

uint32_t wide_table_find(const WideTable *table, Str name) {
    for (uint32_t i = 0; i < table->names.len; i++)
        if (str_eq(table->names.at[i], name))
            return i;
    return NO_COLUMN;
}

void wide_table_number(WideTable *table, View *view) {
    table->writer->take(table->writer, view);
}

void wide_table_each(const WideTable *table, View *view, void (*visit)(void *context, const Str *cells),
                     void *context) {
    Str *cells = mem_new(table->names.len, sizeof *cells);
    VEC_EACH (row, view->rows) {
        csv_writer_cells(table->writer, row, &view->scratch, cells);
        visit(context, cells);
    }
    free(cells);
}
