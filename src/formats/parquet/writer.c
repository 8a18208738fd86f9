/* Writes a merged table or a sheet as Parquet. A table's types are guessed from its first rows. If a later cell does
 * not fit, the rest is only checked, and the table is written once more with types that hold every cell. */
#include "formats/parquet/file.h"
#include "formats/registry.h"
#include "table/merged_table.h"

typedef struct {
    Consumer consumer;
    MergedTable table;
    ParquetFile *file; /* NULL until the first rows have been seen */
} ParquetWriter;

/* Some of a view's rows, and their places in the file. A view's scratch space is a list of these. */
typedef struct {
    ParquetFile *file;
    const MergedRow *rows;
    Places places;
} Portion;

/* The lesson has a byte for each column. */
static Misfits *known_misfits(const ParquetWriter *writer) {
    Buf *lesson = writer->consumer.lesson;
    while (lesson->len < writer->table.columns.len)
        buf_add_char(lesson, 0);
    return (Misfits *)lesson->at;
}

static void note_misfits(void *misfits, size_t column, const Str *cells, size_t count) {
    ((Misfits *)misfits)[column] |= cells_misfits(cells, count);
}

static void open_file(ParquetWriter *writer, const MergedRow *rows, size_t count, Arena *arena) {
    Misfits *misfits = known_misfits(writer);
    for (size_t done = 0; done < count; done += MOST_ROWS_BY_COLUMN)
        merged_table_visit_columns(&writer->table, rows + done, MIN(count - done, MOST_ROWS_BY_COLUMN), arena,
                                   note_misfits, misfits);
    writer->file = parquet_open(&writer->table.columns, misfits, writer->consumer.output, NULL);
}

static bool take(Consumer *consumer, View *view) {
    ParquetWriter *writer = (ParquetWriter *)consumer;
    size_t count = merged_table_number(&writer->table, view);
    MergedRow *rows = arena_alloc(&view->arena, count * sizeof *rows);
    size_t *sizes = arena_alloc(&view->arena, count * sizeof *sizes);
    merged_table_list(&writer->table, view, rows, sizes);
    consumer->records += count;
    if (!writer->file)
        open_file(writer, rows, count, &view->arena);
    view->scratch.len = 0;
    for (size_t done = 0; done < count;) {
        Portion portion = {writer->file, rows + done,
                           parquet_reserve(writer->file, sizes + done, MIN(count - done, MOST_ROWS_BY_COLUMN))};
        buf_add(&view->scratch, &portion, sizeof portion);
        done += portion.places.count;
    }
    return parquet_check(writer->file, &view->error);
}

static void fill_column(void *context, size_t column, const Str *cells, size_t count) {
    const Portion *portion = context;
    parquet_fill(portion->file, portion->places, column, cells, count < portion->places.count);
}

static void encode(const Consumer *consumer, View *view) {
    const ParquetWriter *writer = (const ParquetWriter *)consumer;
    for (size_t done = 0; done < view->scratch.len; done += sizeof(Portion)) {
        Portion *portion = (Portion *)(void *)(view->scratch.at + done);
        merged_table_visit_columns(&writer->table, portion->rows, portion->places.count, &view->arena, fill_column,
                                   portion);
        parquet_commit(writer->file, portion->places);
    }
}

static bool finish(Consumer *consumer, Error *error) {
    ParquetWriter *writer = (ParquetWriter *)consumer;
    if (!writer->file)
        open_file(writer, NULL, 0, NULL);
    consumer->guessed_wrong = !parquet_types_held(writer->file, known_misfits(writer));
    return parquet_finish(writer->file, error);
}

static void free_writer(Consumer *consumer) {
    ParquetWriter *writer = (ParquetWriter *)consumer;
    parquet_close(writer->file);
    merged_table_close(&writer->table);
    free(writer);
}

Consumer *parquet_writer_new(const Selection *selection) {
    ParquetWriter *writer = mem_new(1, sizeof *writer);
    merged_table_open(&writer->table, selection);
    writer->consumer = (Consumer){.take = take,
                                  .encode = encode,
                                  .finish = finish,
                                  .free = free_writer,
                                  .columns = (uint32_t)writer->table.columns.len};
    return &writer->consumer;
}

/* Spells the cells that a file gets of the row, and returns their length. */
static size_t spell_row(const Sheet *sheet, const SheetRow *row, Str *cells, Arena *arena) {
    size_t size = 0;
    arena_reset(arena);
    FOR_EACH (column, sheet->columns) {
        if (!column.name.len)
            continue;
        *cells = value_spell(value_text(row->cells[column_index]), arena);
        size += cells++->len;
    }
    return size;
}

/* A sheet is at hand as a whole, so its types need no guess. */
void parquet_write_sheet(const Sheet *sheet, const Settings *settings, Buf *out) {
    (void)settings;
    Columns columns = {0};
    Arena arena = {0};
    FOR_EACH (column, sheet->columns)
        if (column.name.len)
            vec_push(&columns, column);
    Str *cells = mem_new(columns.len, sizeof *cells);
    Misfits *misfits = mem_new(columns.len, sizeof *misfits);
    VEC_EACH (row, sheet->rows) {
        spell_row(sheet, row, cells, &arena);
        for (size_t i = 0; sheet_row_shows(row) && i < columns.len; i++)
            misfits[i] |= cells_misfits(&cells[i], 1);
    }
    ParquetFile *file = parquet_open(&columns, misfits, NULL, out);
    VEC_EACH (row, sheet->rows) {
        if (!sheet_row_shows(row))
            continue;
        Places places = parquet_reserve(file, &(size_t){spell_row(sheet, row, cells, &arena)}, 1);
        for (size_t i = 0; i < columns.len; i++)
            parquet_fill(file, places, i, &cells[i], false);
        parquet_commit(file, places);
    }
    parquet_finish(file, &(Error){0});
    parquet_close(file);
    free(misfits);
    free(cells);
    arena_free(&arena);
    vec_free(&columns);
}
