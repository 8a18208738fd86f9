#include "merge/to_rows.h"

#include "merge/to_events.h"
#include "model/ids.h"
#include "read/chrome_event.h"
#include "read/dialects.h"
#include "syntax/json_text.h"

const Layout *events_layout(Layouts *layouts) {
    static const struct {
        const char *name;
        Role role;
    } names[] = {{"Category", ROLE_CATEGORY}, {"Name", ROLE_NAME}, {NULL, ROLE_START},  {NULL, ROLE_END},
                 {NULL, ROLE_DURATION},       {NULL, ROLE_GPU},    {NULL, ROLE_STREAM}, {NULL, ROLE_TID},
                 {NULL, ROLE_CORRELATION},    {NULL, ROLE_ARGS}};
    Column columns[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Str name = str_of(names[i].name ? names[i].name : role_column(names[i].role));
        columns[i] = (Column){name, name, names[i].role, false};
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
    row_add_value(&builder, cells->stream);
    row_add_value(&builder, cells->tid);
    row_add_value(&builder, cells->correlation);
    row_add_value(&builder, cells->args);
    row_finish(&builder);
    row->table = TABLE_EVENTS;
}

static Row row_for(const Event *event) {
    return (Row){.part = event->part,
                 .offset = event->offset,
                 .start = event->time,
                 .end = event->duration == NO_TIME ? NO_TIME : event->time + event->duration};
}

static bool recast_row(Batch *batch, Row *row, const Layout *layout) {
    Arena *arena = &batch->arena;
    Event holder;
    batch->input = row->part->input;
    batch->scratch.len = 0;
    buf_add_text(&batch->scratch, "{\"ph\":\"M\",\"args\":");
    row_add_args(row, arena, &batch->scratch);
    buf_add_char(&batch->scratch, '}');
    if (!event_from_text(batch, &batch->scratch, &holder))
        return fail(&batch->error, "%s: a row's Args is not JSON", row->part->input->location.path);
    holder.part = row->part;
    EventCells cells = {row_category(row),
                        cell_value(row_name(row), arena),
                        cell_value(row_cell(row, ROLE_STREAM), arena),
                        cell_value(row_cell(row, ROLE_TID), arena),
                        cell_inside(row_cell(row, ROLE_CORRELATION)),
                        scoped_args(&holder, arena),
                        row_gpu(row)};
    if (row->table != TABLE_EVENTS) {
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

/* A merged timeline's tid is a lane, which need not be a thread that ran. */
static Str recorded_tid(const Event *event) {
    if (!event->part->merged_entry)
        return event->tid;
    const char *key = event->args.len ? memmem(event->args.at, event->args.len, "\"TID\":", 6) : NULL;
    if (key)
        return (Str){key + 6, strspn(key + 6, "0123456789")};
    return int_or(event->tid, 0) < FIRST_SPARE_TID ? event->tid : event->stream;
}

bool records_to_event_rows(Batch *batch, const Layout *layout) {
    Arena *arena = &batch->arena;
    VEC_EACH (row, batch->rows)
        if (!recast_row(batch, row, layout))
            return false;
    VEC_EACH (event, batch->events) {
        if (!event_is_record(event) || event->dropped)
            continue;
        EventCells cells = {json_unescape(event_category(event), arena),
                            json_unescape(event->name, arena),
                            event->stream,
                            json_unescape(recorded_tid(event), arena),
                            event->correlation,
                            scoped_args(event, arena),
                            event->gpu};
        Row row = row_for(event);
        build_event_row(&row, &cells, layout, arena);
        vec_push(&batch->rows, row);
    }
    batch->events.len = 0;
    return true;
}

const Layout *calls_layout(Layouts *layouts, Table table) {
    bool copies = table == TABLE_COPIES;
    Str header[] = {copies ? STR("Kind") : STR("Domain"),
                    copies ? STR("Direction") : STR("Function"),
                    copies ? STR("GPU_ID") : STR("TID"),
                    STR("Correlation_ID"),
                    STR("Start_Timestamp"),
                    STR("End_Timestamp")};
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

void events_to_calls(Batch *batch, Table table) {
    Arena *arena = &batch->arena;
    VEC_EACH (event, batch->events) {
        if (event->dropped || event_table(event) != table)
            continue;
        Str domain = domain_of(event, table, arena), name = json_unescape(event->name, arena),
            tid = json_unescape(recorded_tid(event), arena);
        Row row = row_for(event);
        RowBuilder builder =
            row_build(&row, event->part->row_layout, arena, CELL_ROOM(event->text.len) + (size_t)4 * INT_CHARS);
        row_add_value(&builder, domain);
        row_add_value(&builder, name);
        if (table == TABLE_COPIES)
            add_number(&builder, event->gpu < 0 ? NO_TIME : event->gpu);
        else
            row_add_value(&builder, tid);
        row_add_value(&builder, event->correlation);
        add_number(&builder, row.start);
        add_number(&builder, row.end);
        row_finish(&builder);
        row.table = (uint8_t)table;
        vec_push(&batch->rows, row);
    }
    batch->events.len = 0;
}

typedef void TakeCell(void *context, Str column, Str value);

static void take_int(TakeCell *take, void *context, const char *column, int64_t value, Arena *arena) {
    char *digits = arena_alloc(arena, INT_CHARS);
    take(context, str_of(column),
         str_between(digits, value || strcmp(column, "Grid_Size") != 0 ? put_int(digits, value) : digits));
}

/* The product of a list like [32,2,1], or 0. */
static int64_t volume(Str list) {
    int64_t product = 1;
    if (!(str_strip_prefix(&list, "[") && str_strip_suffix(&list, "]")) &&
        !(str_strip_prefix(&list, "(") && str_strip_suffix(&list, ")")))
        return 0;
    for (Str side; str_split(&list, ',', &side);)
        if (__builtin_mul_overflow(product, int_or(side, 0), &product))
            return 0;
    return product;
}

/* Grid_Size counts work-items, or is 0 if that is unknown. PyTorch's grid is what the launch was given: blocks, except
 * for two of HIP's functions. Without the launch, only a grid that is no multiple of its block tells. */
static int64_t work_items(const Event *event, int64_t grid, int64_t block, bool on_rocm) {
    int64_t id = 0, items = 0;
    bool launched = event->correlation.len && id_local(event->correlation, event->part->input->rocmerge_wrote, &id) &&
                    intset_has(&event->part->api_calls, id);
    if (launched && intset_has(&event->part->item_launches, id))
        return grid;
    return (launched || !on_rocm || block == 1 || grid % block) && !__builtin_mul_overflow(grid, block, &items) ? items
                                                                                                                : 0;
}

/* One of the args of a kernel in a ROCm profiler's Perfetto trace. rocprof-sys writes sizes like (64,1,1). */
static void take_rocm_arg(TakeCell *take, void *context, Str key, Str text, Arena *arena) {
    static const char *const columns[][2] = {{"dispatch_id", "Dispatch_ID"},
                                             {"queue", "Queue_ID"},
                                             {"stream_id", "Stream_ID"},
                                             {"tid", "TID"},
                                             {"Kernel_ID", "Kernel_ID"},
                                             {"grid_size", "Grid_Size"},
                                             {"workgroup_size", "Workgroup_Size"},
                                             {"group_segment_size", "Group_Segment_Size"},
                                             {"private_segment_size", "Private_Segment_Size"}};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (str_is(key, columns[i][0]) && str_starts(text, "("))
            take_int(take, context, columns[i][1], volume(text), arena);
        else if (str_is(key, columns[i][0]))
            take(context, str_of(columns[i][1]), text);
    }
}

/* Calls `take` with each cell of the kernel's row. PyTorch's args have a few that profilers' tables have too; those of
 * rocprof, and of a timeline made from a table, are a table's cells. */
static void kernel_cells(const Event *event, bool shifted, Batch *batch, TakeCell *take, void *context) {
    Arena *arena = &batch->arena;
    JsonScan *scan = &batch->scan;
    json_scan_valid(scan, event->args, arena);
    bool is_table = !event->category.len || str_contains(event->args, "\"Source_Dispatch_ID\":") ||
                    str_contains(event->args, "\"Agent_Id\":");
    int64_t grid = 0, block = 0, time = 0, offset = shifted ? event->part->source->offset_ns : 0;
    take(context, STR("Kernel_Name"), json_unescape(event->name, arena));
    if (event->gpu >= 0)
        take_int(take, context, "GPU_ID", event->gpu, arena);
    VEC_EACH (member, scan->members) {
        Str key = member_key(scan->copy, member), value = member_value(scan->copy, member),
            text = json_unescape(json_unquoted(value), arena);
        if (member->depth > 1 || str_is(key, "device") || str_is(key, "gpu-id") || str_is(key, "KernelName") ||
            str_is(key, "DurationNs") || str_is(key, "BeginNs") || str_is(key, "EndNs"))
            continue;
        if (str_is(key, "stream") || str_is(key, "correlation"))
            take(context, key.at[0] == 's' ? STR("Stream_ID") : STR("Correlation_ID"), text);
        else if (!event->category.len && (str_is(key, "DispatchNs") || str_is(key, "CompleteNs")) &&
                 parse_int(text, &time))
            take_int(take, context, key.at[0] == 'D' ? "DispatchNs" : "CompleteNs",
                     (int64_t)((uint64_t)time + (uint64_t)offset), arena);
        else if (is_table)
            take(context, str_is(key, "Source_Dispatch_ID") ? STR("Dispatch_ID") : json_unescape(key, arena), text);
        else if (str_contains(event->category, "kernel_dispatch"))
            take_rocm_arg(take, context, key, text, arena);
        else if (str_is(key, "shared memory"))
            take(context, STR("LDS_Per_Workgroup"), text);
        else if (str_is(key, "grid") || str_is(key, "block"))
            *(key.at[0] == 'g' ? &grid : &block) = volume(value);
    }
    if (block > 0)
        take_int(take, context, "Workgroup_Size", block, arena);
    if (grid > 0 && block > 0)
        take_int(take, context, "Grid_Size", work_items(event, grid, block, str_contains(event->args, "\"kind\":")),
                 arena);
    TimeSpan span = event->category.len ? (TimeSpan){event->time, event_end(event)} : event_exact_span(event);
    take_int(take, context, "Start_Timestamp", span.start, arena);
    take_int(take, context, "End_Timestamp", span.end, arena);
}

static void learn_column(void *columns, Str column, Str value) {
    (void)value;
    if (column.len && names_count(columns) < MAX_COLUMNS)
        names_add(columns, column);
}

void kernel_learn_columns(Part *part, const Event *event, Batch *batch) {
    names_add(&part->kernel_columns, STR("Kernel_Name"));
    kernel_cells(event, false, batch, learn_column, &part->kernel_columns);
}

const Layout *kernel_layout(Layouts *layouts, const Part *part) {
    const Names *columns = &part->kernel_columns;
    return dialect_layout_of_args(layouts, &(Strs){columns->list.at, columns->list.len, 0});
}

typedef struct {
    const Names *columns;
    Str *values;
    size_t length;
} Gathered;

static void gather_cell(void *context, Str column, Str value) {
    Gathered *gathered = context;
    uint32_t number = names_find(gathered->columns, column);
    if (number != NOT_FOUND)
        gathered->values[number] = value;
    gathered->length += CELL_ROOM(value.len);
}

void events_to_dispatches(Batch *batch) {
    VEC_EACH (event, batch->events) {
        if (event->kind != EVENT_KERNEL || event->dropped)
            continue;
        const Layout *layout = event->part->row_layout;
        Gathered gathered = {&event->part->kernel_columns, arena_new(&batch->arena, layout->count, sizeof(Str)), 0};
        kernel_cells(event, true, batch, gather_cell, &gathered);
        Row row = row_for(event);
        RowBuilder builder = row_build(&row, layout, &batch->arena, gathered.length);
        for (uint32_t i = 0; i < layout->count; i++)
            row_add_value(&builder, gathered.values[i]);
        row_finish(&builder);
        row.table = TABLE_DISPATCHES;
        row.start = int_or(row_cell(&row, ROLE_START), NO_TIME);
        row.end = int_or(row_cell(&row, ROLE_END), NO_TIME);
        vec_push(&batch->rows, row);
    }
    batch->events.len = 0;
}
