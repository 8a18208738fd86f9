/* Writes a workload: the wide files, with a row for each dispatch, and the long table, with one for each counter. */
#include "formats/rocprof_compute/parts.h"

/* What `analyze` takes from the long table besides Kernel_ID and the counter. It needs each as a column. */
static const char *const long_columns[] = {
    "GPU_ID",    "Dispatch_ID", "Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem",
    "Arch_VGPR", "Accum_VGPR",  "SGPR",      "Kernel_Name",    "Start_Timestamp",   "End_Timestamp"};

/* A wide file that is being written. */
typedef struct {
    const Picks *picks;
    Output *output;
    Buf text; /* not written yet */
} OpenFile;

/* The consumer's own output is the long table, and it writes the wide files on the side. */
typedef struct {
    Consumer consumer;
    const ComputeColumns *columns;
    MergedTable table;
    VEC(OpenFile) files;
    uint32_t long_at[COUNT_OF(long_columns)], name_at; /* columns of `table` */
} ComputeWriter;

static void begin(Consumer *consumer, Buf *out) {
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        buf_printf(out, "%s,", long_columns[i]);
    buf_add_text(out, "Kernel_ID,Counter_Name,Counter_Value\n");
    VEC_EACH (file, ((ComputeWriter *)consumer)->files) {
        VEC_EACH (pick, *file->picks)
            csv_add_name(&file->text, pick->name, true);
        csv_end_line(&file->text);
    }
}

static void add_wide_rows(void *context, const Str *cells) {
    VEC_EACH (file, ((ComputeWriter *)context)->files) {
        VEC_EACH (pick, *file->picks)
            csv_add_guarded(&file->text, cells[pick->column]);
        csv_end_line(&file->text);
    }
}

/* The wide files are small beside the long one, so they are written here, on one thread. */
static bool take(Consumer *consumer, View *view) {
    ComputeWriter *writer = (ComputeWriter *)consumer;
    consumer->records += merged_table_number(&writer->table, view);
    VEC_EACH (row, view->rows)
        merged_table_visit(&writer->table, row, &view->scratch, add_wide_rows, writer);
    VEC_EACH (file, writer->files) {
        if (!output_write(file->output, &(Piece){.text = file->text}, &view->error))
            return false;
        file->text.len = 0;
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
        csv_add_value(rows->out, pick->name, true);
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

static bool refuse_restart(Consumer *consumer, View *view) {
    (void)consumer;
    return fail(&view->error, "an input changed while it was read; wait until the profiler has finished");
}

/* Choosing the columns has read all input, so the reading starts a second time only if a file has changed since. */
static Consumer *start(const Selection *selection, void *context) {
    ComputeWriter *writer = context;
    if (writer->table.columns.len) {
        writer->consumer = (Consumer){.take = refuse_restart};
        return &writer->consumer;
    }
    merged_table_open(&writer->table, selection);
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        writer->long_at[i] = columns_index(&writer->table.columns, long_columns[i]);
    writer->name_at = columns_index(&writer->table.columns, "Kernel_Name");
    return &writer->consumer;
}

static bool open_wide_files(Workload *workload, ComputeWriter *writer, Error *error) {
    VEC_EACH (wide, writer->columns->files) {
        FolderFile *file = workload_add(workload, wide->name, error);
        if (!file || !output_open(&file->output, file->path, COMPRESSION_NONE, error))
            return false;
        vec_push(&writer->files, (OpenFile){&wide->picks, &file->output, {0}});
    }
    return true;
}

static bool write_tables(Workload *workload, Merge *merge, const ComputeColumns *columns, OutputFacts *facts) {
    Error *error = &merge->run.error;
    ComputeWriter writer = {{.begin = begin, .take = take, .encode = encode}, .columns = columns};
    FolderFile *file =
        open_wide_files(workload, &writer, error) ? workload_add(workload, STR(COMPUTE_LONG_TABLE), error) : NULL;
    bool ok = file && merge_deliver(merge,
                                    &(Destination){&merge->plan.main, start, &writer, .output = &file->output,
                                                   .path = file->path, .compression = COMPRESSION_GZIP},
                                    1);
    facts->records = writer.consumer.records;
    facts->columns = (uint32_t)columns->files.at[0].picks.len;
    VEC_EACH (wide, writer.files) {
        ok = ok && output_finish(wide->output, error);
        buf_free(&wide->text);
    }
    vec_free(&writer.files);
    merged_table_close(&writer.table);
    return ok;
}

bool workload_write(Workload *workload, Merge *merge, OutputFacts *facts) {
    Machine machine = {0};
    ComputeColumns columns = {0};
    facts->table = table_info[TABLE_DISPATCHES].name;
    bool ok = machine_read(merge, &workload->sysinfos, &machine) &&
              compute_columns_choose(merge, machine.multiplexed, &columns) &&
              write_tables(workload, merge, &columns, facts) && workload_add_machine(workload, merge, &machine);
    compute_columns_free(&columns);
    buf_free(&machine.sysinfo);
    buf_free(&machine.roofline);
    buf_free(&machine.settings);
    return ok;
}
