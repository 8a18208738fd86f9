/* The markers of --torch-trace and its like, which tell `analyze` the operator that launched each dispatch. */
#include "formats/rocprof_compute/markers.h"

#include "model/ids.h"

const char *operator_file_prefix(Str name) {
    return str_starts(name, "ml_api_trace_") ? "ml_api_trace" : str_starts(name, "torch_trace_") ? "torch_trace" : NULL;
}

const Part *operator_markers(Merge *merge) {
    const Selection *markers = &merge->plan.tables[TABLE_MARKERS];
    const Part *first = NULL;
    for (size_t i = 0; markers->plan && i < merge->plan.parts.len; i++) {
        const Part *part = merge->plan.parts.at[i];
        if (!selection_use(markers, part)->streams || !operator_file_prefix(path_base(part->file)))
            continue;
        if (part->plan.pass) {
            run_say(&merge->run, RM_WARNING,
                    "left out all operators' markers: %s is of another pass than the one that gives the dispatches "
                    "their ids and times; copy that pass's markers too",
                    part->input->location.path);
            return NULL;
        }
        first = first ? first : part;
    }
    return first;
}

/* `analyze` nests markers by thread, and processes on different hosts can have the same thread ids. */
static void add_thread(const Part *part, Str id, Buf *out) {
    int64_t local = 0;
    if (id_local(id, false, &local))
        buf_add_int(out, link_scoped(part, local));
    else
        buf_add_str(out, id);
}

/* A marker's text is NAME|KEY=VALUE|..., and the backward pass names there the thread of its forward pass. */
static void add_text(const Part *part, Str cell, Buf *out) {
    Str rest = cell_inside(cell), field = {0};
    buf_add_char(out, '"');
    for (bool is_name = true; str_split(&rest, '|', &field); is_name = false) {
        Str id = field;
        if (!is_name)
            buf_add_char(out, '|');
        if (is_name ||
            !(str_strip_prefix(&id, "ltid=") || str_strip_prefix(&id, "ftid=") || str_strip_prefix(&id, "tid="))) {
            buf_add_str(out, field);
            continue;
        }
        buf_add_str(out, str_between(field.at, id.at));
        add_thread(part, id, out);
    }
    buf_add_char(out, '"');
}

static const struct {
    const char *name, *ours;
} marker_columns[MARKER_COLUMNS] = {{"Domain", "Domain"},
                                    {"Function", "Function"},
                                    {"Process_Id", "PID"},
                                    {"Thread_Id", "TID"},
                                    {"Correlation_Id", "Correlation_ID"},
                                    {"Start_Timestamp", "Start_Timestamp"},
                                    {"End_Timestamp", "End_Timestamp"}};
enum { TEXT_COLUMN = 1, THREAD_COLUMN = 3 };

typedef struct {
    const MarkerWriter *writer;
    const Part *part;
    Buf *out, cell;
} Encoder;

static void add_marker(void *context, const Str *cells) {
    Encoder *encoder = context;
    for (size_t i = 0; i < MARKER_COLUMNS; i++) {
        Str cell = encoder->writer->columns[i] == NO_COLUMN ? STR("") : cells[encoder->writer->columns[i]];
        if (i == TEXT_COLUMN || i == THREAD_COLUMN) {
            encoder->cell.len = 0;
            (i == TEXT_COLUMN ? add_text : add_thread)(encoder->part, cell, &encoder->cell);
            cell = buf_str(&encoder->cell);
        }
        csv_add_guarded(encoder->out, cell);
    }
    buf_printf(encoder->out, "%u\n", encoder->part->plan.source->id);
}

static void begin(Consumer *consumer, Buf *out) {
    (void)consumer;
    for (size_t i = 0; i < MARKER_COLUMNS; i++)
        buf_printf(out, "%s,", marker_columns[i].name);
    buf_add_text(out, "GUID\n");
}

static bool take(Consumer *consumer, View *view) {
    consumer->records += merged_table_number(&((MarkerWriter *)consumer)->table, view);
    return true;
}

static void encode(const Consumer *consumer, View *view) {
    Encoder encoder = {(const MarkerWriter *)consumer, .out = &view->out.text};
    VEC_EACH (row, view->rows) {
        encoder.part = row->part;
        merged_table_visit(&encoder.writer->table, row, &view->scratch, add_marker, &encoder);
    }
    buf_free(&encoder.cell);
}

Consumer *marker_writer_start(const Selection *selection, void *context) {
    MarkerWriter *writer = context;
    merged_table_close(&writer->table);
    *writer = (MarkerWriter){.consumer = {.ignores_filters = true, .begin = begin, .take = take, .encode = encode}};
    merged_table_open(&writer->table, selection);
    for (size_t i = 0; i < MARKER_COLUMNS; i++)
        writer->columns[i] = columns_index(&writer->table.columns, marker_columns[i].ours);
    return &writer->consumer;
}
