#include "write/wide_table.h"

#include "write/csv_writer.h"

/* Takes a cell, and the comma or line end after it, off text that the CSV writer wrote. */
static Str take_cell(const char **cursor) {
    const char *begin = *cursor, *end = begin;
    for (bool quoted = false; quoted || (*end != ',' && *end != '\n'); end++)
        quoted ^= *end == '"';
    *cursor = end + 1;
    return str_between(begin, end);
}

void wide_table_init(WideTable *table, const Plan *plan) {
    *table = (WideTable){.writer = csv_writer_new(plan, (CsvOptions){.guard = true})};
    Buf header = {0};
    table->writer->begin(table->writer, &header);
    for (const char *cursor = header.at; cursor < header.at + header.len;) {
        Str name = cell_value(take_cell(&cursor), &table->arena);
        name = str_from(name, str_starts(name, "'") && text_needs_guard(name));
        vec_push(&table->names, arena_copy(&table->arena, name));
    }
    buf_free(&header);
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
    batch->out.text.len = 0;
    table->writer->encode(table->writer, batch);
    Buf lines = batch->out.text;
    batch->out.text = batch->scratch;
    batch->out.text.len = 0;
    batch->scratch = lines;
    Str *cells = mem_new(table->names.len, sizeof *cells);
    for (const char *cursor = lines.at; lines.len && cursor < lines.at + lines.len;) {
        for (size_t i = 0; i < table->names.len; i++)
            cells[i] = take_cell(&cursor);
        visit(context, cells);
    }
    free(cells);
}
