#include "convert/to_rows.h"

#include "convert/to_events.h"
#include "model/dialects.h"
#include "model/event_parse.h"
#include "model/ids.h"
#include "syntax/json_text.h"

const Layout *events_layout(Layouts *layouts) {
    static const struct {
        const char *name;
        Role role;
    } names[] = {{"Category", ROLE_CATEGORY}, {"Name", ROLE_NAME}, {NULL, ROLE_START},      {NULL, ROLE_END},
                 {NULL, ROLE_DURATION},       {NULL, ROLE_GPU},    {NULL, ROLE_STREAM},     {NULL, ROLE_TID},
                 {NULL, ROLE_CORRELATION},    {NULL, ROLE_ARGS},   {NULL, ROLE_THREAD_NAME}};
    Column columns[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Str name = str_of(names[i].name ? names[i].name : role_column(names[i].role));
        columns[i] = (Column){name, column_for(names[i].role).type, .role = names[i].role, .native = name};
    }
    return layouts_add(
        layouts, &(Layout){.dialect = "events", .table = TABLE_EVENTS, .count = COUNT_OF(columns), .columns = columns});
}

/* The event's args, with its linking ids scoped. */
static Str scoped_args(const Event *event, Arena *arena) {
    if (!event->args.len)
        return STR("{}");
    const char *from = event->args.at, *end = from + event->args.len;
    char *text = arena_alloc(arena, event->args.len + (size_t)event->edit_count * INT_CHARS + PADDING), *to = text;
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; edit++) {
        Str id = edit_value(event, edit);
        if (edit->kind >= EDIT_ID && id.at > from && id.at < end) {
            to = put_int(copy_padded(to, from, (size_t)(id.at - from)), edit_scoped(event, edit));
            from = id.at + id.len;
        }
    }
    return str_between(text, copy_padded(to, from, (size_t)(end - from)));
}

typedef struct {
    Str category, name, stream, tid, correlation, args; /* plain text */
    int64_t gpu;
} EventCells;

/* NO_TIME gives an empty cell. */
static void add_number(RowBuilder *builder, int64_t time) {
    if (time == NO_TIME)
        row_add_empty(builder);
    else
        row_add_int(builder, time);
}

static Str if_integer(Str text) {
    int64_t number = 0;
    return parse_int(text, &number) ? text : STR("");
}

static Str unless_integer(Str text) {
    return if_integer(text).len ? STR("") : text;
}

/* The writer works out DurationNs. */
static void build_event_row(Row *row, const EventCells *cells, const Layout *layout, Arena *arena) {
    size_t length = cells->category.len + cells->name.len + cells->stream.len + cells->tid.len +
                    cells->correlation.len + cells->args.len;
    RowBuilder builder = row_build(row, layout, arena, CELL_ROOM(length) + (size_t)4 * INT_CHARS);
    row_add_value(&builder, cells->category);
    row_add_value(&builder, cells->name);
    add_number(&builder, row->start);
    add_number(&builder, row->end);
    row_add_empty(&builder);
    add_number(&builder, cells->gpu < 0 ? NO_TIME : cells->gpu);
    row_add_value(&builder, if_integer(cells->stream));
    row_add_value(&builder, if_integer(cells->tid));
    row_add_value(&builder, cells->correlation);
    row_add_value(&builder, cells->args);
    row_add_value(&builder, unless_integer(cells->tid));
    row_finish(&builder);
    row->table = TABLE_EVENTS;
}

static bool recast_row(Batch *batch, Row *row, const Layout *layout, ArgKeys *keys) {
    Arena *arena = &batch->arena;
    Event holder;
    if (!row_to_args(row, batch, keys, &holder))
        return fail(&batch->error, "%s: a row's Args is not JSON", row->part->input->location.path);
    EventCells cells = {row_category(row),
                        value_plain(row_name(row), arena),
                        cell_value(row_cell(row, ROLE_STREAM), arena),
                        value_plain(row_thread(row), arena),
                        cell_inside(row_cell(row, ROLE_CORRELATION)),
                        scoped_args(&holder, arena),
                        row_gpu(row)};
    if (row->layout->table != TABLE_EVENTS) {
        build_event_row(row, &cells, layout, arena);
        return true;
    }
    /* A merged table's row keeps its other cells, the source columns among them. */
    const Row old = *row;
    RowBuilder builder = row_build(row, old.layout, arena, row_text(&old).len + CELL_ROOM(cells.args.len));
    for (uint32_t i = 0; i < old.layout->count; i++) {
        if (i == old.layout->at[ROLE_ARGS])
            row_add_value(&builder, cells.args);
        else
            row_add_cell(&builder, row_column(&old, i));
    }
    row_finish(&builder);
    return true;
}

/* As plain text. A counter belongs to its process, so a name in the place of its tid is only a lane's. */
static Str thread_of(const Event *event, Arena *arena) {
    Str tid = event_recorded_tid(event);
    return event->phase == 'C' ? if_integer(tid) : json_unescape(tid, arena);
}

bool rows_to_event_rows(const Layout *layout, Batch *batch, Rows *rows) {
    Arena *arena = &batch->arena;
    ArgKeys keys = {0};
    VEC_EACH (row, *rows)
        if (!recast_row(batch, row, layout, &keys))
            return false;
    VEC_EACH (event, batch->events) {
        if (!event_is_record(event) || event->dropped)
            continue;
        EventCells cells = {json_unescape(event_category(event), arena),
                            json_unescape(event->name, arena),
                            event->stream,
                            thread_of(event, arena),
                            event->correlation,
                            scoped_args(event, arena),
                            event->gpu};
        Row row = event_bare_row(event);
        build_event_row(&row, &cells, layout, arena);
        vec_push(rows, row);
    }
    return true;
}

const Layout *calls_layout(Layouts *layouts, Table table) {
    bool copies = table == TABLE_COPIES;
    Str header[] = {copies ? STR("Kind") : STR("Domain"),
                    copies ? STR("Direction") : STR("Function"),
                    copies ? STR("GPU_ID") : STR("TID"),
                    STR("Correlation_ID"),
                    STR("Start_Timestamp"),
                    STR("End_Timestamp"),
                    copies ? STR("Bytes") : STR("Thread_Name")};
    return dialect_layout(layouts, &(Strs){header, COUNT_OF(header), 0});
}

/* In capitals, as rocprofv3 has it. */
static Str domain_of(const Event *event, Table table, Arena *arena) {
    if (table != TABLE_API)
        return table == TABLE_COPIES ? STR("MEMORY_COPY") : STR("MARKER");
    Str category = event_category(event);
    char *capitals = arena_alloc(arena, category.len);
    for (size_t i = 0; i < category.len; i++)
        capitals[i] = (char)(is_letter(category.at[i]) ? category.at[i] & ~0x20 : category.at[i]);
    return (Str){capitals, category.len};
}

/* As PyTorch and as rocprofv3 name it. NO_TIME if it is not recorded. */
static int64_t bytes_of(const Event *event) {
    int64_t bytes = 0;
    return parse_digits(event_arg(event, "bytes"), &bytes) || parse_digits(event_arg(event, "copy_bytes"), &bytes)
               ? bytes
               : NO_TIME;
}

Row call_to_row(const Event *event, const Layout *layout, Arena *arena) {
    Table table = event_table(event);
    Str domain = domain_of(event, table, arena), name = json_unescape(event->name, arena),
        tid = thread_of(event, arena);
    Row row = event_bare_row(event);
    RowBuilder builder =
        row_build(&row, layout, arena,
                  CELL_ROOM(domain.len + name.len + tid.len + event->correlation.len) + (size_t)5 * INT_CHARS);
    row_add_value(&builder, domain);
    row_add_value(&builder, name);
    if (table == TABLE_COPIES)
        add_number(&builder, event->gpu < 0 ? NO_TIME : event->gpu);
    else
        row_add_value(&builder, if_integer(tid));
    row_add_value(&builder, event->correlation);
    add_number(&builder, row.start);
    add_number(&builder, row.end);
    if (table == TABLE_COPIES)
        add_number(&builder, bytes_of(event));
    else
        row_add_value(&builder, unless_integer(tid));
    row_finish(&builder);
    row.table = (uint8_t)table;
    return row;
}
