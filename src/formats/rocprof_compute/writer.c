/* Writes the tables of a workload. */
#include "formats/rocprof_compute/tables.h"

/* What `analyze` takes from the long table besides Kernel_ID and the counter. It needs each as a column. */
static const char *const long_columns[] = {
    "GPU_ID",    "Dispatch_ID", "Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem",
    "Arch_VGPR", "Accum_VGPR",  "SGPR",      "Kernel_Name",    "Start_Timestamp",   "End_Timestamp"};

typedef struct {
    Consumer consumer;
    const ComputeColumns *columns;
    MergedTable table;
    Output *const *outputs;
    Buf *pending; /* the text of each wide file that is not written yet */
    uint32_t long_at[COUNT_OF(long_columns)], name_at;
} ComputeWriter;

static void begin(Consumer *consumer, Buf *out) {
    ComputeWriter *writer = (ComputeWriter *)consumer;
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        buf_printf(out, "%s,", long_columns[i]);
    buf_add_text(out, "Kernel_ID,Counter_Name,Counter_Value\n");
    for (size_t i = 0; i < writer->columns->files.len; i++) {
        Buf *text = &writer->pending[i];
        VEC_EACH (pick, writer->columns->files.at[i].picks) {
            buf_add_column_name(text, pick->name, true);
            buf_add_char(text, ',');
        }
        csv_end_line(text);
    }
}

static void add_wide_rows(void *context, const Str *cells) {
    ComputeWriter *writer = context;
    for (size_t i = 0; i < writer->columns->files.len; i++) {
        Buf *text = &writer->pending[i];
        VEC_EACH (pick, writer->columns->files.at[i].picks)
            csv_add_guarded(text, cells[pick->column]);
        csv_end_line(text);
    }
}

/* The wide files are small beside the long one, so they are written here, on one thread. */
static bool take(Consumer *consumer, View *view) {
    ComputeWriter *writer = (ComputeWriter *)consumer;
    consumer->records += merged_table_number(&writer->table, view);
    VEC_EACH (row, view->rows)
        merged_table_visit(&writer->table, row, &view->scratch, add_wide_rows, writer);
    for (size_t i = 0; i < writer->columns->files.len; i++) {
        if (!output_write(writer->outputs[i], &(Piece){.text = writer->pending[i]}, &view->error))
            return false;
        writer->pending[i].len = 0;
    }
    return true;
}

typedef struct {
    const ComputeWriter *writer;
    Buf *out, shared;
} LongRows;

static void add_long_rows(void *context, const Str *cells) {
    LongRows *rows = context;
    const ComputeWriter *writer = rows->writer;
    rows->shared.len = 0;
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        csv_add_guarded(&rows->shared, writer->long_at[i] == NO_COLUMN ? STR("") : cells[writer->long_at[i]]);
    buf_add_int(&rows->shared, names_find(&writer->columns->kernels, cells[writer->name_at]));
    buf_add_char(&rows->shared, ',');
    VEC_EACH (pick, writer->columns->counters) {
        Str value = cells[pick->column];
        if (!value.len || value.at[0] == '"')
            continue;
        buf_add_str(rows->out, buf_str(&rows->shared));
        buf_add_cell(rows->out, pick->name, true);
        buf_add_char(rows->out, ',');
        buf_add_str(rows->out, value);
        buf_add_char(rows->out, '\n');
    }
}

static void encode(const Consumer *consumer, View *view) {
    LongRows rows = {.writer = (const ComputeWriter *)consumer, .out = &view->out.text};
    VEC_EACH (row, view->rows)
        merged_table_visit(&rows.writer->table, row, &view->scratch, add_long_rows, &rows);
    buf_free(&rows.shared);
}

static void free_writer(Consumer *consumer) {
    ComputeWriter *writer = (ComputeWriter *)consumer;
    for (size_t i = 0; i < writer->columns->files.len; i++)
        buf_free(&writer->pending[i]);
    free(writer->pending);
    merged_table_close(&writer->table);
    free(writer);
}

Consumer *compute_writer_new(const Selection *selection, const ComputeColumns *columns, Output *const *outputs) {
    ComputeWriter *writer = mem_new(1, sizeof *writer);
    writer->consumer = (Consumer){.begin = begin, .take = take, .encode = encode, .free = free_writer};
    writer->consumer.columns = (uint32_t)columns->files.at[0].picks.len;
    writer->columns = columns;
    writer->outputs = outputs;
    writer->pending = mem_new(columns->files.len, sizeof *writer->pending);
    merged_table_open(&writer->table, selection);
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        writer->long_at[i] = columns_index(&writer->table.columns, long_columns[i]);
    writer->name_at = columns_index(&writer->table.columns, "Kernel_Name");
    return &writer->consumer;
}

void compute_columns_free(ComputeColumns *columns) {
    VEC_EACH (file, columns->files)
        vec_free(&file->picks);
    vec_free(&columns->files);
    vec_free(&columns->counters);
    names_free(&columns->kernels);
    *columns = (ComputeColumns){0};
}
