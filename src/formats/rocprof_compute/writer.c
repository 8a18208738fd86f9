/* Writes a workload's tables, all from one reading. */
#include "formats/registry.h"
#include "formats/rocprof_compute/long_table.h"
#include "formats/rocprof_compute/markers.h"

/* A wide file that is being written. */
typedef struct {
    const Picks *picks;
    Output *output;
    Buf text; /* not written yet */
} OpenFile;

/* The wide files are small beside the long one, so this writes them all by itself, on one thread. */
typedef struct {
    Consumer consumer;
    MergedTable table;
    VEC(OpenFile) files;
} WideWriter;

/* The long table is written under up to three names, and the markers in two forms. */
enum { MOST_LONG_TABLES = 3, MOST_TABLES = 1 + MOST_LONG_TABLES + 2 };

typedef struct {
    Workload *workload;
    Merge *merge;
    Machine machine;
    ComputeColumns columns;
    const Part *first_markers; /* or NULL */
    bool is_long;              /* pmc_perf.csv is */

    WideWriter wide;
    LongWriter longs[MOST_LONG_TABLES];
    MarkerWriter markers;
    Destination destinations[MOST_TABLES];
    size_t long_count, count;
} Tables;

static void begin(Consumer *consumer, Buf *out) {
    (void)out;
    VEC_EACH (file, ((WideWriter *)consumer)->files) {
        VEC_EACH (pick, *file->picks)
            csv_add_name(&file->text, pick->name, true);
        csv_end_line(&file->text);
    }
}

static void add_wide_rows(void *context, const Str *cells) {
    VEC_EACH (file, ((WideWriter *)context)->files) {
        VEC_EACH (pick, *file->picks)
            csv_add_guarded(&file->text, cells[pick->column]);
        csv_end_line(&file->text);
    }
}

static bool take(Consumer *consumer, View *view) {
    WideWriter *writer = (WideWriter *)consumer;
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

static bool refuse_rows(Consumer *consumer, View *view) {
    (void)consumer;
    return fail(&view->error, "an input changed while it was read; wait until the profiler has finished");
}

Consumer *refuse_restart(Consumer *consumer) {
    *consumer = (Consumer){.take = refuse_rows};
    return consumer;
}

static Consumer *start_wide(const Selection *selection, void *context) {
    WideWriter *writer = context;
    if (writer->table.columns.len)
        return refuse_restart(&writer->consumer);
    writer->consumer = (Consumer){.begin = begin, .take = take};
    merged_table_open(&writer->table, selection);
    return &writer->consumer;
}

static bool add_wide_files(Tables *tables) {
    Error *error = &tables->merge->run.error;
    tables->destinations[tables->count++] =
        (Destination){&tables->merge->plan.main, start_wide, .context = &tables->wide};
    VEC_EACH (wide, tables->columns.files) {
        FolderFile *file = workload_add(tables->workload, wide->name, error);
        if (!file || !output_open(&file->output, file->path, COMPRESSION_NONE, error))
            return false;
        vec_push(&tables->wide.files, (OpenFile){&wide->picks, &file->output, {0}});
    }
    return true;
}

static bool add_table(Tables *tables, Str name, Destination destination) {
    FolderFile *file = workload_add(tables->workload, name, &tables->merge->run.error);
    if (!file)
        return false;
    destination.output = &file->output;
    destination.path = file->path;
    destination.compression = strip_compression(&name);
    tables->destinations[tables->count++] = destination;
    return true;
}

static bool add_long_table(Tables *tables, Str name) {
    LongWriter *writer = &tables->longs[tables->long_count++];
    *writer = (LongWriter){.columns = &tables->columns, .machine = &tables->machine};
    return add_table(tables, name, (Destination){&tables->merge->plan.main, long_writer_start, .context = writer});
}

static Consumer *start_own_markers(const Selection *selection, void *context) {
    (void)context;
    Consumer *writer = csv_writer_new(selection);
    writer->ignores_filters = true;
    return writer;
}

/* Each release of `analyze` looks only for the names that its own profiler gives, so these are named like the input. */
static bool add_markers(Tables *tables) {
    const Selection *selection = &tables->merge->plan.tables[TABLE_MARKERS];
    Str model = path_base(tables->first_markers->file);
    const char *prefix = operator_file_prefix(model), *suffix = strip_compression(&model) ? ".gz" : "";
    Buf markers = {0}, counters = {0};
    buf_printf(&markers, "%s_rocmerge_marker_api_trace.csv%s", prefix, suffix);
    buf_printf(&counters, "%s_rocmerge_counter_collection.csv%s", prefix, suffix);
    bool ok = add_long_table(tables, buf_str(&counters)) &&
              add_table(tables, buf_str(&markers),
                        (Destination){selection, marker_writer_start, .context = &tables->markers}) &&
              add_table(tables, STR(OWN_MARKERS), (Destination){selection, .new_consumer = start_own_markers});
    buf_free(&markers);
    buf_free(&counters);
    return ok;
}

static void choose_layout(Tables *tables) {
    ComputeColumns *columns = &tables->columns;
    tables->first_markers = operator_markers(tables->merge);
    if (tables->first_markers && columns->correlation_column == NO_COLUMN) {
        run_say(&tables->merge->run, RM_WARNING,
                "left out the operators' markers: the dispatches have no Correlation_ID to link them by");
        tables->first_markers = NULL;
    }
    if (!tables->first_markers)
        columns->correlation_column = NO_COLUMN;
    /* Every `analyze` that knows of multiplexing or of markers can read the long layout. */
    tables->is_long = tables->machine.config.is_rocpd || tables->machine.config.multiplexing || tables->first_markers;
    if (tables->is_long)
        compute_columns_make_long(columns);
}

static bool write_tables(Tables *tables) {
    Run *run = &tables->merge->run;
    bool ok = add_wide_files(tables) && add_long_table(tables, STR(COMPUTE_LONG_TABLE)) &&
              (!tables->is_long || add_long_table(tables, STR(COMPUTE_TABLE))) &&
              (!tables->first_markers || add_markers(tables)) &&
              merge_deliver(tables->merge, tables->destinations, tables->count);
    VEC_EACH (file, tables->wide.files)
        ok = ok && output_finish(file->output, &run->error);
    if (ok && tables->longs[0].filler.renamed)
        run_say(run, RM_NOTE,
                "%llu of the dispatches have \"[source N]\" after their kernel's name, since that source called the "
                "kernel too rarely "
                "to measure every counter, and `analyze` must not fill the gaps from another",
                (unsigned long long)tables->longs[0].filler.renamed);
    return ok;
}

static bool write_machine(const Tables *tables) {
    const Config *config = &tables->machine.config;
    Buf settings = {0};
    buf_add_str(&settings, buf_str(&config->settings));
    if (tables->is_long)
        buf_add_text(&settings, "format_rocprof_output: rocpd\n");
    if (tables->first_markers)
        buf_add_str(&settings, buf_str(&config->trace_flags));
    bool ok = workload_add_machine(tables->workload, tables->merge, &tables->machine, buf_str(&settings));
    buf_free(&settings);
    return ok;
}

static void tables_free(Tables *tables) {
    VEC_EACH (file, tables->wide.files)
        buf_free(&file->text);
    vec_free(&tables->wide.files);
    merged_table_close(&tables->wide.table);
    for (size_t i = 0; i < tables->long_count; i++)
        long_writer_free(&tables->longs[i]);
    merged_table_close(&tables->markers.table);
    compute_columns_free(&tables->columns);
    machine_free(&tables->machine);
}

bool workload_write(Workload *workload, Merge *merge, OutputFacts *facts) {
    Tables tables = {.workload = workload, .merge = merge};
    facts->table = table_info[TABLE_DISPATCHES].name;
    bool ok = machine_read(merge, &workload->sysinfos, &tables.machine) &&
              compute_columns_choose(merge, tables.machine.config.multiplexing, &tables.columns);
    if (ok) {
        choose_layout(&tables);
        ok = write_tables(&tables) && write_machine(&tables);
        facts->records = tables.wide.consumer.records;
        facts->columns = (uint32_t)tables.columns.files.at[0].picks.len;
        facts->further_tables = tables.first_markers ? TABLE_BIT(TABLE_MARKERS) : 0;
    }
    tables_free(&tables);
    return ok;
}
