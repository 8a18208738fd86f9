#include "formats/rocprof_compute/long_table.h"

void values_split(Str text, Str *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!text.len || !str_split(&text, ',', &values[i]))
            values[i] = STR("");
}

static void add_row(const Dispatch *call, Str suffix, Str counter, Str value, Buf *out) {
    buf_add(out, call->text.at, call->name_end);
    buf_add_str(out, suffix);
    buf_add(out, call->text.at + call->name_end, call->values_at - call->name_end);
    csv_add_value(out, counter, true);
    buf_add_str(out, value);
    buf_add_char(out, '\n');
}

void call_add_rows(const Dispatch *call, const Picks *counters, const Str *values, Str suffix, Buf *out) {
    size_t before = out->len;
    VEC_EACH (counter, *counters)
        if (values[counter_index].len)
            add_row(call, suffix, counter->name, values[counter_index], out);
    /* `analyze` numbers the dispatches that it finds, so one without a row would shift the ids of all later ones. */
    if (out->len == before)
        add_row(call, suffix, counters->at[0].name, STR(""), out);
}

/* The rows of a view on their way to its output. */
typedef struct {
    const ComputeColumns *columns;
    Filler *filler; /* or NULL */
    const Row *row;
    Dispatch call;
    Str *values;
    Buf *out;
} Encoder;

static void spell_call(const ComputeColumns *columns, const Row *row, const Str *cells, Dispatch *call) {
    Buf *text = &call->text;
    text->len = 0;
    VEC_EACH (pick, columns->dispatch) {
        csv_add_guarded(text, pick->column == NO_COLUMN ? STR("") : cells[pick->column]);
        if (pick->column == columns->name_column)
            call->name_end = text->len - 1 - str_starts(cells[pick->column], "\"");
    }
    buf_add_int(text, names_find(&columns->kernels, cells[columns->name_column]));
    buf_add_char(text, ',');
    if (columns->correlation_column != NO_COLUMN) {
        /* The markers are those of the main pass, so the id of a dispatch that it lacks would lead to a wrong one. */
        Str id = cells[columns->correlation_column];
        buf_printf(text, "%.*s,%u,", STR_ARG(id.len && !row->is_extra ? id : STR("0")), row->part->plan.source->id);
    }
    call->values_at = text->len;
    VEC_EACH (pick, columns->counters) {
        if (!str_starts(cells[pick->column], "\""))
            buf_add_str(text, cells[pick->column]);
        buf_add_char(text, ',');
    }
}

static void add_call(void *context, const Str *cells) {
    Encoder *encoder = context;
    const Picks *counters = &encoder->columns->counters;
    Dispatch *call = &encoder->call;
    spell_call(encoder->columns, encoder->row, cells, call);
    if (encoder->filler) {
        filler_add(encoder->filler, encoder->row->part->plan.source->id, cells, call, encoder->out);
        return;
    }
    values_split(str_from(buf_str(&call->text), call->values_at), encoder->values, counters->len);
    call_add_rows(call, counters, encoder->values, STR(""), encoder->out);
}

static void add_view(const LongWriter *writer, Filler *filler, View *view) {
    Encoder encoder = {writer->columns, filler, .values = mem_new(writer->columns->counters.len, sizeof(Str)),
                       .out = &view->out.text};
    VEC_EACH (row, view->rows)
        merged_table_visit(&writer->table, encoder.row = row, &view->scratch, add_call, &encoder);
    buf_free(&encoder.call.text);
    free(encoder.values);
}

static void begin(Consumer *consumer, Buf *out) {
    const ComputeColumns *columns = ((LongWriter *)consumer)->columns;
    VEC_EACH (pick, columns->dispatch)
        csv_add_name(out, pick->name, true);
    buf_printf(out, "Kernel_ID,%sCounter_Name,Counter_Value\n",
               columns->correlation_column == NO_COLUMN ? "" : "Correlation_Id,GUID,");
}

/* Filling needs the calls in order. Without it, any thread can spell the rows. */
static bool take(Consumer *consumer, View *view) {
    LongWriter *writer = (LongWriter *)consumer;
    consumer->records += merged_table_number(&writer->table, view);
    if (writer->machine->config.multiplexing)
        add_view(writer, &writer->filler, view);
    return true;
}

static void encode(const Consumer *consumer, View *view) {
    const LongWriter *writer = (const LongWriter *)consumer;
    if (!writer->machine->config.multiplexing)
        add_view(writer, NULL, view);
}

static void end(Consumer *consumer, Buf *out) {
    filler_finish(&((LongWriter *)consumer)->filler, out);
}

Consumer *long_writer_start(const Selection *selection, void *context) {
    LongWriter *writer = context;
    if (writer->table.columns.len)
        return refuse_restart(&writer->consumer);
    writer->consumer = (Consumer){.begin = begin, .take = take, .encode = encode, .end = end};
    writer->filler = (Filler){writer->columns, .sets = writer->machine->counter_sets};
    merged_table_open(&writer->table, selection);
    return &writer->consumer;
}

void long_writer_free(LongWriter *writer) {
    filler_free(&writer->filler);
    merged_table_close(&writer->table);
}
