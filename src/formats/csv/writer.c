#include "formats/csv/writer.h"

#include "formats/csv/columns.h"
#include "formats/csv/stats_writer.h"
#include "formats/registry.h"
#include "model/ids.h"
#include "model/masks.h"
#include "options/settings.h"

enum { TAG_ID, TAG_HOST, TAG_RANK, TAG_PID, TAG_FILE, TAG_PASS, TAG_END };

/* A part's source columns, each cell followed by a comma. */
typedef struct {
    uint32_t at[TAG_END + 1]; /* offsets in the writer's `tag_text` */
} Tag;

/* Under --native, the rows of one dispatch share its new id, wherever they stand. */
typedef struct {
    const Source *source;
    int64_t first_recorded, first_id, run; /* a run of consecutive ids needs no map */
    IntMap others;
} NativeIds;

typedef struct {
    Consumer consumer;
    CsvOptions options;
    CsvColumns table;
    Tag *tags;
    Buf tag_text, commas;
    size_t most_added; /* to a row's own text */
    int64_t next_id;
    NativeIds native_ids;
} CsvWriter;

void csv_writer_names(const Consumer *consumer, Strs *names) {
    const CsvColumns *table = &((const CsvWriter *)consumer)->table;
    VEC_EACH (column, table->columns.list)
        vec_push(names, column->name);
    if (table->unpivots) {
        vec_push(names, STR("Counter_Name"));
        vec_push(names, STR("Counter_Value"));
    }
    for (Role role = ROLE_SOURCE_ID; role < ROLE_COUNT; role++)
        if ((role != ROLE_SOURCE_DISPATCH || table->has_recorded_id) && (role != ROLE_SOURCE_PASS || table->has_pass))
            vec_push(names, str_of(role_column(role)));
}

static void begin(Consumer *consumer, Buf *out) {
    Strs names = {0};
    csv_writer_names(consumer, &names);
    VEC_EACH (name, names) {
        buf_add_column_name(out, *name, ((CsvWriter *)consumer)->options.guard);
        buf_add_char(out, ',');
    }
    out->at[out->len - 1] = '\n';
    vec_free(&names);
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
    if (!parse_int(row_cell(row, ROLE_ID), &recorded) || recorded < 0 || !spreads_dispatches(row->part->plan.source))
        return writer->next_id++;
    if (ids->source != row->part->plan.source) {
        intmap_free(&ids->others);
        *ids = (NativeIds){.source = row->part->plan.source, .first_recorded = recorded, .first_id = writer->next_id};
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

static bool take(Consumer *consumer, View *view) {
    CsvWriter *writer = (CsvWriter *)consumer;
    VEC_EACH (row, view->rows) {
        row->id = writer->options.native ? native_id(writer, row) : writer->next_id++;
        for (uint32_t i = 0; writer->table.unpivots && i < row->layout->count; i++)
            consumer->records += is_measured(row, i);
    }
    consumer->records += writer->table.unpivots ? 0 : view->rows.len;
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

static char *put_own(const CsvWriter *writer, Str cell, char *to) {
    return writer->options.guard ? cell_put_guarded(to, cell) : put_cell(to, cell);
}

/* The one cell of a step that neither copies nor leaves empty. */
static inline char *put_worked_out(const CsvWriter *writer, const Op *op, const Row *row, char *to) {
    if (op->kind == OP_ID)
        return put_int(to, row->id);
    if (op->kind == OP_SCOPE || op->kind == OP_LINK)
        return put_scoped(to, op, row);
    if (op->column != NO_COLUMN && row_column(row, op->column).len)
        return put_own(writer, row_column(row, op->column), to);
    return put_derived(to, op, row);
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
        else
            to = put_worked_out(writer, op, row, to);
        *to++ = ',';
    }
    return to;
}

/* The cells from `first` to `last` of the row's tag, with commas between them. */
static Str tag_cells(const CsvWriter *writer, const Row *row, int first, int last) {
    const uint32_t *at = writer->tags[row->part->plan.number].at;
    return (Str){writer->tag_text.at + at[first], at[last + 1] - at[first] - 1};
}

/* A merged file's row keeps the cell that it has; any other gets its part's. */
static char *put_kept(const CsvWriter *writer, const Row *row, Role role, int otherwise, char *to) {
    Str cell = row_cell(row, role);
    return cell.len ? put_own(writer, cell, to) : put_cell(to, tag_cells(writer, row, otherwise, otherwise));
}

static char *put_recorded_id(const Row *row, char *to) {
    Str id = row_cell(row, layout_has(row->layout, ROLE_SOURCE_DISPATCH) ? ROLE_SOURCE_DISPATCH : ROLE_ID);
    return id.len ? put_cell(to, id) : put_int(to, -1);
}

static char *put_source(const CsvWriter *writer, const Row *row, char *to) {
    bool merged = layout_is_merged(row->layout);
    to = put_cell(to, tag_cells(writer, row, TAG_ID, merged ? TAG_PID : TAG_FILE));
    if (UNLIKELY(merged)) {
        *to++ = ',';
        to = put_kept(writer, row, ROLE_SOURCE_FILE, TAG_FILE, to);
    }
    if (writer->table.has_recorded_id) {
        *to++ = ',';
        to = put_recorded_id(row, to);
    }
    if (writer->table.has_pass) {
        *to++ = ',';
        to = put_kept(writer, row, ROLE_SOURCE_PASS, TAG_PASS, to);
    }
    *to = '\n';
    return to + 1;
}

/* The cell that was just written at `*to`, which moves to its end. */
static Str written(char **to, char *end) {
    Str cell = str_between(*to, end);
    *to = end;
    return cell;
}

void csv_writer_cells(const Consumer *consumer, const Row *row, Buf *scratch, Str *cells) {
    const CsvWriter *writer = (const CsvWriter *)consumer;
    scratch->len = 0;
    char *to = buf_reserve(scratch, row_text(row).len + writer->most_added);
    VEC_EACH (op, writer->table.ops[row->layout->number]) {
        if (op->kind != OP_COPY && op->kind != OP_EMPTY) {
            *cells++ = written(&to, put_worked_out(writer, op, row, to));
            continue;
        }
        for (uint32_t i = 0; i < op->count; i++) {
            Str cell = op->kind == OP_COPY ? row_column(row, op->column + i) : STR("");
            *cells++ = row->risky ? written(&to, put_own(writer, cell, to)) : cell;
        }
    }
    for (int i = TAG_ID; i <= TAG_PID; i++)
        *cells++ = tag_cells(writer, row, i, i);
    *cells++ = layout_is_merged(row->layout) ? written(&to, put_kept(writer, row, ROLE_SOURCE_FILE, TAG_FILE, to))
                                             : tag_cells(writer, row, TAG_FILE, TAG_FILE);
    if (writer->table.has_recorded_id)
        *cells++ = written(&to, put_recorded_id(row, to));
    if (writer->table.has_pass)
        *cells = written(&to, put_kept(writer, row, ROLE_SOURCE_PASS, TAG_PASS, to));
}

static void encode_unpivoted(const CsvWriter *writer, const Row *row, View *view) {
    Buf *out = &view->out.text, *shared = &view->scratch;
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
        buf_commit(out, put_own(writer, value, to));
        buf_add_char(out, ',');
        buf_add_str(out, str_between(after, end));
    }
}

static void encode(const Consumer *consumer, View *view) {
    const CsvWriter *writer = (const CsvWriter *)consumer;
    Buf *out = &view->out.text;
    VEC_EACH (row, view->rows) {
        if (writer->table.unpivots)
            encode_unpivoted(writer, row, view);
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
    const Source *source = part->plan.source;
    uint32_t *at = writer->tags[part->plan.number].at;
    at[TAG_ID] = (uint32_t)writer->tag_text.len;
    at[TAG_HOST] = add_tag_int(writer, source->id);
    at[TAG_RANK] = add_tag_cell(writer, host_or_unknown(source->who.host));
    at[TAG_PID] = add_tag_int(writer, source->who.rank);
    at[TAG_FILE] = add_tag_int(writer, source->who.pid);
    at[TAG_PASS] = add_tag_cell(writer, part->file);
    at[TAG_END] = add_tag_cell(writer, part->plan.pass_label.len ? part->plan.pass_label : STR("unknown"));
    return at[TAG_END] - at[TAG_ID];
}

static void free_writer(Consumer *consumer) {
    CsvWriter *writer = (CsvWriter *)consumer;
    csv_columns_free(&writer->table);
    intmap_free(&writer->native_ids.others);
    buf_free(&writer->tag_text);
    buf_free(&writer->commas);
    free(writer->tags);
    free(writer);
}

Consumer *csv_table_writer_new(const Selection *selection, CsvOptions options) {
    const Plan *plan = selection->plan;
    CsvWriter *writer = mem_new(1, sizeof *writer);
    writer->consumer = (Consumer){.begin = begin, .take = take, .encode = encode, .free = free_writer};
    writer->options = options;
    writer->table.has_pass = options.with_pass;
    csv_columns_build(&writer->table, selection, options.native);
    writer->tags = mem_new(plan->parts.len, sizeof *writer->tags);
    size_t longest_tag = 0, width = writer->table.columns.list.len;
    VEC_EACH (part, plan->parts) {
        size_t length = (*part)->plan.source ? add_tag(writer, *part) : 0;
        longest_tag = MAX(longest_tag, length);
    }
    memset(buf_reserve(&writer->commas, width), ',', width);
    /* A comma and a guard for each column, and the few numbers that are worked out. */
    writer->most_added = longest_tag + 2 * width + (size_t)12 * INT_CHARS;
    writer->consumer.columns =
        (uint32_t)width + 5 +
        (uint32_t)(2 * writer->table.unpivots + writer->table.has_recorded_id + writer->table.has_pass);
    return &writer->consumer;
}

Consumer *csv_writer_new(const Selection *selection) {
    const Settings *settings = selection->plan->settings;
    const RmOptions *options = settings->options;
    if (selection->table == TABLE_STATS && !options->native)
        return stats_writer_new(selection);
    return csv_table_writer_new(selection, (CsvOptions){.native = options->native,
                                                        .guard = !options->raw_text,
                                                        .with_pass = settings->passes == PASSES_STACK});
}
