#include "formats/rocprof_compute/wide_table.h"

#include "formats/csv/writer.h"

void wide_table_init(WideTable *table, const Plan *plan) {
    *table = (WideTable){.writer = csv_writer_new(plan, (CsvOptions){.guard = true})};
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

void wide_table_number(WideTable *table, Batch *batch) {
    table->writer->order(table->writer, batch);
}

void wide_table_each(const WideTable *table, Batch *batch, void (*visit)(void *context, const Str *cells),
                     void *context) {
    Str *cells = mem_new(table->names.len, sizeof *cells);
    VEC_EACH (row, batch->rows) {
        csv_writer_cells(table->writer, row, &batch->scratch, cells);
        visit(context, cells);
    }
    free(cells);
}
