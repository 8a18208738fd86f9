/* Writes a merged table or a sheet as CSV. */
#include "formats/registry.h"
#include "options/settings.h"
#include "table/merged_table.h"

typedef struct {
    Consumer consumer;
    MergedTable table;
    bool guards; /* text gets a guard against spreadsheets */
} CsvWriter;

static void add_header(const Columns *columns, bool guards, Buf *out) {
    VEC_EACH (column, *columns)
        if (column->name.len)
            csv_add_name(out, column->name, guards);
    csv_end_line(out);
}

void csv_write_sheet(const Sheet *sheet, const Settings *settings, Buf *out) {
    bool guards = !settings->options->raw_text;
    add_header(&sheet->columns, guards, out);
    VEC_EACH (row, sheet->rows) {
        if (!sheet_row_shows(row))
            continue;
        VEC_EACH (column, sheet->columns)
            if (column->name.len)
                csv_add_value(out, row->cells[column_index], guards);
        csv_end_line(out);
    }
}

static void begin(Consumer *consumer, Buf *out) {
    const CsvWriter *writer = (const CsvWriter *)consumer;
    add_header(&writer->table.columns, writer->guards, out);
}

static bool take(Consumer *consumer, View *view) {
    consumer->records += merged_table_number(&((CsvWriter *)consumer)->table, view);
    return true;
}

typedef struct {
    Buf *out;
    size_t columns;
} GuardedRows;

static void add_guarded_row(void *context, const Str *cells) {
    const GuardedRows *rows = context;
    for (size_t i = 0; i < rows->columns; i++)
        csv_add_guarded(rows->out, cells[i]);
    csv_end_line(rows->out);
}

/* The rows of one dispatch's counters differ only in two cells, so the others are spelled once. */
static void add_unpivoted(const CsvWriter *writer, const Row *row, Buf *shared, Buf *out) {
    shared->len = 0;
    char *own = buf_reserve(shared, row_text(row).len + writer->table.most_added);
    char *source = merged_table_put(&writer->table, row, OWN_CELLS, own);
    char *end = merged_table_put(&writer->table, row, SOURCE_CELLS, source);
    end[-1] = '\n';
    for (uint32_t i = 0; i < row->layout->count; i++) {
        if (!row_measures(row, i))
            continue;
        buf_add_str(out, str_between(own, source));
        csv_add_value(out, row->layout->columns[i].name, writer->guards);
        buf_add_str(out, row_column(row, i));
        buf_add_char(out, ',');
        buf_add_str(out, str_between(source, end));
    }
}

static void encode(const Consumer *consumer, View *view) {
    const CsvWriter *writer = (const CsvWriter *)consumer;
    const MergedTable *table = &writer->table;
    Buf *out = &view->out.text;
    VEC_EACH (row, view->rows) {
        if (UNLIKELY(merged_row_is_risky(table, row)) && writer->guards) {
            merged_table_visit(table, row, &view->scratch, add_guarded_row, &(GuardedRows){out, table->columns.len});
        } else if (table->unpivots) {
            add_unpivoted(writer, row, &view->scratch, out);
        } else {
            char *to = merged_table_put(table, row, OWN_CELLS, buf_reserve(out, row_text(row).len + table->most_added));
            buf_commit(out, merged_table_put(table, row, SOURCE_CELLS, to));
            csv_end_line(out);
        }
    }
}

static void free_writer(Consumer *consumer) {
    merged_table_close(&((CsvWriter *)consumer)->table);
    free(consumer);
}

Consumer *csv_writer_new(const Selection *selection) {
    CsvWriter *writer = mem_new(1, sizeof *writer);
    merged_table_open(&writer->table, selection);
    writer->guards = !selection->plan->settings->options->raw_text;
    writer->consumer = (Consumer){.begin = begin,
                                  .take = take,
                                  .encode = encode,
                                  .free = free_writer,
                                  .columns = (uint32_t)writer->table.columns.len};
    return &writer->consumer;
}

static Consumer *open_own(const Selection *selection, unsigned variant) {
    (void)variant;
    return csv_writer_new(selection);
}

static uint64_t shown(const Consumer *consumer, uint64_t ids) {
    return ((const CsvWriter *)consumer)->table.shows_ids ? ids : 0;
}

static void begin_source(Consumer *consumer, uint64_t ids) {
    merged_table_number_from(&((CsvWriter *)consumer)->table, (int64_t)ids);
}

static uint64_t end_source(Consumer *consumer, Buf *out) {
    (void)out;
    return (uint64_t)((CsvWriter *)consumer)->table.next_id;
}

const Division csv_division = {open_own, shown, begin_source, .end_source = end_source};
