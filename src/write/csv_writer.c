#include "write/csv_writer.h"

#include "model/ids.h"
#include "model/masks.h"
#include "write/csv_columns.h"

/* A part's source columns, each cell followed by a comma. */
typedef struct {
    uint32_t begin, file, pass, end; /* offsets in the writer's `tag_text` */
} Tag;

/* Under --native, the rows of one dispatch share its new id, wherever they stand. */
typedef struct {
    const Source *source;
    int64_t first_recorded, first_id, run; /* a run of consecutive ids needs no map */
    IntMap others;
} NativeIds;

typedef struct {
    Sink sink;
    CsvOptions options;
    CsvColumns table;
    Tag *tags;
    Buf tag_text, commas;
    size_t most_added; /* to a row's own text */
    int64_t next_id;
    NativeIds native_ids;
} CsvWriter;

static void begin(Sink *sink, Buf *out) {
    const CsvWriter *writer = (CsvWriter *)sink;
    VEC_EACH (column, writer->table.columns.list) {
        buf_add_column_name(out, column->name, writer->options.guard);
        buf_add_char(out, ',');
    }
    buf_add_text(out, writer->table.unpivots ? "Counter_Name,Counter_Value," : "");
    for (Role role = ROLE_SOURCE_ID; role < ROLE_COUNT; role++)
        if ((role != ROLE_SOURCE_DISPATCH || writer->table.has_recorded_id) &&
            (role != ROLE_SOURCE_PASS || writer->table.has_pass))
            buf_printf(out, "%s,", role_column(role));
    out->at[out->len - 1] = '\n';
}

static bool spreads_dispatches(const Source *source) {
    VEC_EACH (part, source->parts)
        if ((*part)->layout && layout_is_long((*part)->layout))
            return true;
    return false;
}

static int64_t native_id(CsvWriter *writer, const Row *row) {
    NativeIds *ids = &writer->native_ids;
    int64_t recorded = 0;
    if (!parse_int(row_cell(row, ROLE_ID), &recorded) || recorded < 0 || !spreads_dispatches(row->part->source))
        return writer->next_id++;
    if (ids->source != row->part->source) {
        intmap_free(&ids->others);
        *ids = (NativeIds){.source = row->part->source, .first_recorded = recorded, .first_id = writer->next_id};
    }
    int64_t distance = recorded - ids->first_recorded;
    if (distance == ids->run && ids->first_id + ids->run == writer->next_id) {
        ids->run++;
        writer->next_id++;
    }
    if (distance >= 0 && distance < ids->run)
        return ids->first_id + distance;
    if (!intmap_get(&ids->others, (uint64_t)recorded))
        intmap_put(&ids->others, (uint64_t)recorded, (uint64_t)++writer->next_id);
    return (int64_t)intmap_get(&ids->others, (uint64_t)recorded) - 1;
}

static bool is_measured(const Row *row, uint32_t column) {
    return row->layout->columns[column].role == ROLE_COUNTER && row_column(row, column).len;
}

static bool order(Sink *sink, Batch *batch) {
    CsvWriter *writer = (CsvWriter *)sink;
    VEC_EACH (row, batch->rows) {
        row->id = writer->options.native ? native_id(writer, row) : writer->next_id++;
        for (uint32_t i = 0; writer->table.unpivots && i < row->layout->count; i++)
            sink->records += is_measured(row, i);
    }
    sink->records += writer->table.unpivots ? 0 : batch->rows.len;
    return true;
}

static char *put_cell(char *to, Str cell) {
    return cell.len ? copy_padded(to, cell.at, cell.len) : to;
}

/* Rounded or reversed timestamps give no duration at all, since a wrong one would look right. */
static int64_t duration_of(const Row *row) {
    int64_t duration = 0;
    bool known = row->start != NO_TIME && row->end != NO_TIME && !row->rounded;
    return known && !__builtin_sub_overflow(row->end, row->start, &duration) ? duration : -1;
}

static char *put_derived(char *to, const Op *op, const Row *row) {
    if (op->kind == OP_ADDRESS)
        return put_gpu_address(to, row);
    int64_t value = op->kind == OP_DURATION ? duration_of(row) : op->kind == OP_GPU ? row_gpu(row) : -1;
    if (op->kind == OP_VOLUME && !row_volume(row, (Role)op->count, &value))
        return to;
    return value < 0 ? to : put_int(to, value);
}

static char *put_scoped(char *to, const Op *op, const Row *row) {
    Str cell = row_column(row, op->column);
    if (!cell.len)
        return to;
    int64_t local = id_within(row->part, cell_inside(cell));
    return put_int(to, op->kind == OP_LINK ? link_scoped(row->part, local) : id_scoped(row->part, local));
}

static char *put_guarded(char *to, const Op *op, const Row *row) {
    for (uint32_t i = op->column; i < op->column + op->count; i++) {
        to = cell_put_guarded(to, row_column(row, i));
        *to++ = ',';
    }
    return to - 1;
}

/* Writes the columns before the source columns, each followed by a comma. */
static char *put_columns(const CsvWriter *writer, const Row *row, char *to) {
    const Ops *ops = &writer->table.ops[row->layout->number];
    const uint32_t *cuts = row->cuts;
    for (const Op *op = ops->at, *end = op + ops->len; op < end; op++) {
        if (op->kind == OP_COPY && LIKELY(!row->risky || !writer->options.guard))
            to = copy_padded(to, row->text + cuts[op->column], cuts[op->column + op->count] - cuts[op->column] - 1);
        else if (op->kind == OP_COPY)
            to = put_guarded(to, op, row);
        else if (op->kind == OP_EMPTY)
            to = copy_padded(to, writer->commas.at, op->count - 1);
        else if (op->kind == OP_ID)
            to = put_int(to, row->id);
        else if (op->kind == OP_SCOPE || op->kind == OP_LINK)
            to = put_scoped(to, op, row);
        else if (op->column != NO_COLUMN && row_column(row, op->column).len)
            to = writer->options.guard ? cell_put_guarded(to, row_column(row, op->column))
                                       : put_cell(to, row_column(row, op->column));
        else
            to = put_derived(to, op, row);
        *to++ = ',';
    }
    return to;
}

/* A merged file's row keeps the cell that it has; any other gets its part's. */
static char *put_kept(const CsvWriter *writer, const Row *row, Role role, Str otherwise, char *to) {
    Str cell = row_cell(row, role);
    if (!cell.len)
        return copy_padded(to, otherwise.at, otherwise.len);
    to = writer->options.guard ? cell_put_guarded(to, cell) : put_cell(to, cell);
    *to++ = ',';
    return to;
}

static char *put_source(const CsvWriter *writer, const Row *row, char *to) {
    const Tag *tag = &writer->tags[row->part->number];
    const char *text = writer->tag_text.at;
    if (LIKELY(!layout_is_merged(row->layout))) {
        to = copy_padded(to, text + tag->begin, tag->pass - tag->begin);
    } else {
        to = copy_padded(to, text + tag->begin, tag->file - tag->begin);
        to = put_kept(writer, row, ROLE_SOURCE_FILE, str_between(text + tag->file, text + tag->pass), to);
    }
    if (writer->table.has_recorded_id) {
        Str id = row_cell(row, layout_has(row->layout, ROLE_SOURCE_DISPATCH) ? ROLE_SOURCE_DISPATCH : ROLE_ID);
        to = id.len ? put_cell(to, id) : put_int(to, -1);
        *to++ = ',';
    }
    if (writer->table.has_pass)
        to = put_kept(writer, row, ROLE_SOURCE_PASS, str_between(text + tag->pass, text + tag->end), to);
    to[-1] = '\n';
    return to;
}

static void encode_unpivoted(const CsvWriter *writer, const Row *row, Batch *batch) {
    Buf *out = &batch->out.text, *shared = &batch->scratch;
    shared->len = 0;
    char *before = buf_reserve(shared, row_text(row).len + writer->most_added);
    char *after = put_columns(writer, row, before), *end = put_source(writer, row, after);
    for (uint32_t i = 0; i < row->layout->count; i++) {
        if (!is_measured(row, i))
            continue;
        Str value = row_column(row, i);
        buf_add_str(out, str_between(before, after));
        buf_add_cell(out, row->layout->columns[i].name, writer->options.guard);
        buf_add_char(out, ',');
        char *to = buf_reserve(out, value.len + 1);
        buf_commit(out, writer->options.guard ? cell_put_guarded(to, value) : put_cell(to, value));
        buf_add_char(out, ',');
        buf_add_str(out, str_between(after, end));
    }
}

static void encode(const Sink *sink, Batch *batch) {
    const CsvWriter *writer = (const CsvWriter *)sink;
    Buf *out = &batch->out.text;
    VEC_EACH (row, batch->rows) {
        if (writer->table.unpivots)
            encode_unpivoted(writer, row, batch);
        else
            buf_commit(out,
                       put_source(writer, row,
                                  put_columns(writer, row, buf_reserve(out, row_text(row).len + writer->most_added))));
    }
}

static uint32_t add_tag_cell(CsvWriter *writer, Str text) {
    buf_add_cell(&writer->tag_text, text, writer->options.guard);
    buf_add_char(&writer->tag_text, ',');
    return (uint32_t)writer->tag_text.len;
}

static uint32_t add_tag_int(CsvWriter *writer, int64_t value) {
    char digits[INT_CHARS];
    return add_tag_cell(writer, str_between(digits, put_int(digits, value)));
}

static size_t add_tag(CsvWriter *writer, const Part *part) {
    const Source *source = part->source;
    Tag *tag = &writer->tags[part->number];
    tag->begin = (uint32_t)writer->tag_text.len;
    add_tag_int(writer, source->id);
    add_tag_cell(writer, host_or_unknown(source->who.host));
    add_tag_int(writer, source->who.rank);
    tag->file = add_tag_int(writer, source->who.pid);
    tag->pass = add_tag_cell(writer, part->file);
    tag->end = add_tag_cell(writer, part->pass_label.len ? part->pass_label : STR("unknown"));
    return tag->end - tag->begin;
}

static void free_writer(Sink *sink) {
    CsvWriter *writer = (CsvWriter *)sink;
    csv_columns_free(&writer->table);
    intmap_free(&writer->native_ids.others);
    buf_free(&writer->tag_text);
    buf_free(&writer->commas);
    free(writer->tags);
    free(writer);
}

Sink *csv_writer_new(const Plan *plan, CsvOptions options) {
    CsvWriter *writer = mem_new(1, sizeof *writer);
    writer->sink = (Sink){.begin = begin, .order = order, .encode = encode, .free = free_writer};
    writer->options = options;
    writer->table.has_pass = options.with_pass;
    csv_columns_build(&writer->table, plan, options.native);
    writer->tags = mem_new(plan->parts.len, sizeof *writer->tags);
    size_t longest_tag = 0, width = writer->table.columns.list.len;
    VEC_EACH (part, plan->parts) {
        size_t length = (*part)->source ? add_tag(writer, *part) : 0;
        longest_tag = MAX(longest_tag, length);
    }
    memset(buf_reserve(&writer->commas, width), ',', width);
    /* A comma and a guard for each column, and the few numbers that are worked out. */
    writer->most_added = longest_tag + 2 * width + (size_t)12 * INT_CHARS;
    writer->sink.columns =
        (uint32_t)width + 5 +
        (uint32_t)(2 * writer->table.unpivots + writer->table.has_recorded_id + writer->table.has_pass);
    return &writer->sink;
}
