#include "convert/kernel_rows.h"

#include "activity/launches.h"
#include "model/dialects.h"
#include "model/ids.h"
#include "syntax/json_text.h"

/* Its cells follow it, each as a CellSizes, a name and a value. */
typedef struct {
    size_t size; /* with the cells, rounded up to a multiple of 8 */
    Part *part;
    uint64_t offset;
    int64_t grid, block, launch; /* for launch_work_items(), if the first two are above 0 */
    uint32_t cells;
    bool on_rocm, dropped;
} PackedKernel;

typedef struct {
    uint32_t name, value;
} CellSizes;

typedef struct {
    Buf *out;
    PackedKernel kernel;
} Packing;

static void put(Packing *packing, Str column, Str value) {
    CellSizes sizes = {(uint32_t)column.len, (uint32_t)value.len};
    buf_add_str(packing->out, BYTES_OF(sizes));
    buf_add_str(packing->out, column);
    buf_add_str(packing->out, value);
    packing->kernel.cells++;
}

static void put_number(Packing *packing, const char *column, int64_t value) {
    char digits[INT_CHARS];
    put(packing, str_of(column),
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

/* One of the args of a kernel in a ROCm profiler's Perfetto trace. rocprof-sys writes sizes like (64,2,1), and `rocpd
 * convert` like 128 (x=64, y=2, z=1). */
static void put_rocm_arg(Packing *packing, Str key, Str text) {
    static const char *const columns[][2] = {{"dispatch_id", "Dispatch_ID"},
                                             {"queue", "Queue_ID"},
                                             {"stream_id", "Stream_ID"},
                                             {"stream_ID", "Stream_ID"},
                                             {"tid", "TID"},
                                             {"Kernel_ID", "Kernel_ID"},
                                             {"grid_size", "Grid_Size"},
                                             {"workgroup_size", "Workgroup_Size"},
                                             {"group_segment_size", "Group_Segment_Size"},
                                             {"private_segment_size", "Private_Segment_Size"},
                                             {"Scratch_Size", "Scratch_Size"},
                                             {"LDS_Block_Size", "LDS_Block_Size"},
                                             {"VGPR_Count", "VGPR_Count"},
                                             {"Accum_VGPR_Count", "Accum_VGPR_Count"},
                                             {"SGPR_Count", "SGPR_Count"}};
    Str rest = text, total = text;
    str_split(&rest, ' ', &total);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (str_is(key, columns[i][0]) && str_starts(text, "("))
            put_number(packing, columns[i][1], volume(text));
        else if (str_is(key, columns[i][0]))
            put(packing, str_of(columns[i][1]), total);
    }
}

/* Only a few of PyTorch's args have a column in profilers' tables. Those of rocprof, and of a timeline that was made
 * from a table, are all cells. */
static void put_cells(Packing *packing, const Event *event, JsonScan *scan, Arena *arena) {
    const Source *source = event->part->plan.source;
    PackedKernel *kernel = &packing->kernel;
    json_scan_valid(scan, event->args, arena);
    bool is_rocprofs = !event->category.len || event_is_rocprofs(event);
    /* An `events` table calls every kernel as PyTorch does. */
    bool is_perfettos = (!str_is(event->category, "kernel") && !str_is(event->category, "Kernel")) ||
                        str_contains(event->args, "\"Kernel_ID\":") || str_contains(event->args, "\"begin_ns\":");
    bool is_table = is_rocprofs || str_contains(event->args, "\"Source_Dispatch_ID\":") ||
                    str_contains(event->args, "\"Agent_Id\":");
    TimeSpan span = is_rocprofs ? event_exact_span(event) : (TimeSpan){event->time, event_end(event)};
    int64_t time = 0, offset = source ? source->offset_ns : 0;
    /* An earlier merge may have moved the kernel too, and left its args as they were. */
    if (is_rocprofs && event->part->input->facts.rocmerge_wrote && parse_digits(event_arg(event, "BeginNs"), &time))
        offset = time_difference(span.start, time);
    put(packing, STR("Kernel_Name"), json_unescape(event->name, arena));
    if (event->gpu >= 0)
        put_number(packing, "GPU_ID", event->gpu);
    VEC_EACH (member, scan->members) {
        Str key = member_key(scan->copy, member), value = member_value(scan->copy, member),
            text = json_unescape(json_unquoted(value), arena);
        if (member->depth > 1 || str_is(key, "device") || str_is(key, "gpu-id") || str_is(key, "KernelName") ||
            str_is(key, "DurationNs") || str_is(key, "BeginNs") || str_is(key, "EndNs"))
            continue;
        /* omnitrace gives the address of a stream, not its number. */
        if (str_is(key, "stream") && str_starts(text, "0x"))
            continue;
        if (str_is(key, "stream") || str_is(key, "correlation"))
            put(packing, key.at[0] == 's' ? STR("Stream_ID") : STR("Correlation_ID"), text);
        else if (is_rocprofs && (str_is(key, "DispatchNs") || str_is(key, "CompleteNs")) && parse_int(text, &time))
            put_number(packing, key.at[0] == 'D' ? "DispatchNs" : "CompleteNs",
                       (int64_t)((uint64_t)time + (uint64_t)offset));
        else if (is_table || str_is(key, "Grid_Size") || str_is(key, "Workgroup_Size"))
            put(packing, str_is(key, "Source_Dispatch_ID") ? STR("Dispatch_ID") : json_unescape(key, arena), text);
        else if (str_is(key, "shared memory"))
            put(packing, STR("LDS_Per_Workgroup"), text);
        else if (str_is(key, "grid") || str_is(key, "block"))
            *(key.at[0] == 'g' ? &kernel->grid : &kernel->block) = volume(value);
        else if (is_perfettos)
            put_rocm_arg(packing, key, text);
    }
    if (kernel->block > 0)
        put_number(packing, "Workgroup_Size", kernel->block);
    /* Its value depends on the launch, which may come later in the file. */
    if (kernel->grid > 0 && kernel->block > 0) {
        put(packing, STR("Grid_Size"), STR(""));
        kernel->on_rocm = str_contains(event->args, "\"kind\":");
        if (!event->correlation.len ||
            !id_local(event->correlation, event->part->input->facts.rocmerge_wrote, &kernel->launch))
            kernel->launch = -1;
    }
    put_number(packing, "Start_Timestamp", span.start);
    put_number(packing, "End_Timestamp", span.end);
}

void kernel_pack(const Event *event, JsonScan *scan, Arena *arena, Buf *out) {
    size_t start = out->len;
    Packing packing = {out, {.part = event->part, .offset = event->offset, .launch = -1, .dropped = event->dropped}};
    buf_commit(out, buf_reserve(out, sizeof(PackedKernel)) + sizeof(PackedKernel));
    put_cells(&packing, event, scan, arena);
    buf_add(out, "\0\0\0\0\0\0\0", -out->len & 7);
    packing.kernel.size = out->len - start;
    memcpy(out->at + start, &packing.kernel, sizeof packing.kernel);
}

static const PackedKernel *next_kernel(Str *packed) {
    const PackedKernel *kernel = packed->len ? (const void *)packed->at : NULL;
    *packed = str_from(*packed, kernel ? kernel->size : 0);
    return kernel;
}

/* Reads the cell at `at`, and returns where the next one starts. */
static const char *read_cell(const char *at, Str *name, Str *value) {
    CellSizes sizes;
    memcpy(&sizes, at, sizeof sizes);
    *name = (Str){at + sizeof sizes, sizes.name};
    *value = (Str){name->at + name->len, sizes.value};
    return value->at + value->len;
}

void kernels_learn_columns(Str packed, Names *columns) {
    for (const PackedKernel *kernel = NULL; (kernel = next_kernel(&packed));) {
        const char *at = (const char *)(kernel + 1);
        for (uint32_t i = 0; i < kernel->cells; i++) {
            Str name, value;
            at = read_cell(at, &name, &value);
            /* Nearly all kernels have the same cells in the same order, which spares the hashing. */
            bool is_known = i < names_count(columns) && str_eq(names_get(columns, i), name);
            if (!is_known && name.len && names_count(columns) <= MAX_COLUMNS)
                names_add(columns, name);
        }
    }
}

const Layout *kernel_layout(Layouts *layouts, const Part *part) {
    const Names *columns = &part->totals.rare->kernel_columns;
    return dialect_layout_of_args(layouts, &(Strs){columns->list.at, columns->list.len, 0});
}

static Row unpack(const PackedKernel *kernel, const Layout *layout, Arena *arena) {
    const Names *columns = &kernel->part->totals.rare->kernel_columns;
    Str *values = arena_new(arena, layout->count, sizeof *values), name, value;
    const char *at = (const char *)(kernel + 1);
    for (uint32_t i = 0; i < kernel->cells; i++) {
        at = read_cell(at, &name, &value);
        uint32_t column = i < layout->count && str_eq(names_get(columns, i), name) ? i : names_find(columns, name);
        if (column != NOT_FOUND)
            values[column] = value;
    }
    char digits[INT_CHARS];
    if (kernel->grid > 0 && kernel->block > 0 && layout_has(layout, ROLE_GRID)) {
        int64_t items = launch_work_items(&kernel->part->totals.rare->launches, kernel->launch, kernel->grid,
                                          kernel->block, kernel->on_rocm);
        values[layout->at[ROLE_GRID]] = str_between(digits, items ? put_int(digits, items) : digits);
    }
    Row row = {.part = kernel->part, .offset = kernel->offset, .table = TABLE_DISPATCHES};
    RowBuilder builder = row_build(&row, layout, arena, CELL_ROOM(kernel->size) + INT_CHARS);
    for (uint32_t i = 0; i < layout->count; i++)
        row_add_value(&builder, values[i]);
    row_finish(&builder);
    row.start = int_or(row_cell(&row, ROLE_START), NO_TIME);
    row.end = int_or(row_cell(&row, ROLE_END), NO_TIME);
    return row;
}

void kernels_unpack(Str packed, const Selection *selection, Arena *arena, Rows *rows) {
    for (const PackedKernel *kernel = NULL; (kernel = next_kernel(&packed));)
        if (!kernel->dropped)
            vec_push(rows, unpack(kernel, selection_use(selection, kernel->part)->row_layout, arena));
}

Row kernel_to_row(const Event *event, const Layout *layout, Batch *batch) {
    batch->scratch.len = 0;
    kernel_pack(event, &batch->scan, &batch->arena, &batch->scratch);
    return unpack((const void *)batch->scratch.at, layout, &batch->arena);
}
