#include "convert/kernel_rows.h"

#include "model/dialects.h"
#include "model/ids.h"
#include "syntax/json_text.h"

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
    bool launched = event->correlation.len &&
                    id_local(event->correlation, event->part->input->facts.rocmerge_wrote, &id) &&
                    intset_has(&event->part->totals.launches.calls, id);
    if (launched && intset_has(&event->part->totals.launches.item_launches, id))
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
    int64_t grid = 0, block = 0, time = 0, offset = shifted ? event->part->plan.source->offset_ns : 0;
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
    names_add(&part->counting.kernel_columns, STR("Kernel_Name"));
    kernel_cells(event, false, batch, learn_column, &part->counting.kernel_columns);
}

const Layout *kernel_layout(Layouts *layouts, const Part *part) {
    const Names *columns = &part->totals.kernel_columns;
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
        if (event->kind != RECORD_KERNEL || event->dropped)
            continue;
        const Layout *layout = event->part->plan.row_layout;
        Gathered gathered = {&event->part->totals.kernel_columns, arena_new(&batch->arena, layout->count, sizeof(Str)),
                             0};
        kernel_cells(event, true, batch, gather_cell, &gathered);
        Row row = event_bare_row(event);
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
