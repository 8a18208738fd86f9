#include "formats/common/v3_rows.h"

#include "convert/to_rows.h"
#include "model/dialects.h"
#include "syntax/json_text.h"

#include <math.h>
#include <stdio.h>

/* LDS is allocated in blocks of this many bytes. */
#define LDS_BLOCK 512

/* clang-format off */
#define TIMES {"Start_Timestamp", ROLE_START}, {"End_Timestamp", ROLE_END}
#define CALL {"Domain", ROLE_CATEGORY}, {"Function", ROLE_NAME}, {"Process_Id", ROLE_PID}, {"Thread_Id", ROLE_TID}, \
    {"Correlation_Id", ROLE_CORRELATION}, TIMES
#define RESOURCES {"LDS_Block_Size", FIELD_LDS}, {"Scratch_Size", FIELD_SCRATCH}, {"VGPR_Count", FIELD_VGPRS}, \
    {"Accum_VGPR_Count", FIELD_ACCUM_VGPRS}, {"SGPR_Count", FIELD_SGPRS}

static const struct {
    const char *in_database, *in_json;
    V3Shape shape;
} kinds[V3_KIND_COUNT] = {
    [V3_KERNELS] = {"rocpd kernels", "rocprofv3 JSON kernels", .shape.columns = {
        {"Kind", ROLE_CATEGORY}, {"Agent_Id", ROLE_AGENT}, {"Queue_Id", ROLE_QUEUE}, {"Stream_Id", ROLE_STREAM},
        {"Thread_Id", ROLE_TID}, {"Dispatch_Id", ROLE_ID}, {"Kernel_Id", ROLE_KERNEL_ID},
        {"Kernel_Name", ROLE_NAME}, {"Correlation_Id", ROLE_CORRELATION}, TIMES, RESOURCES,
        {"Workgroup_Size_X", ROLE_WORKGROUP_X}, {"Workgroup_Size_Y", ROLE_WORKGROUP_Y},
        {"Workgroup_Size_Z", ROLE_WORKGROUP_Z}, {"Grid_Size_X", ROLE_GRID_X}, {"Grid_Size_Y", ROLE_GRID_Y},
        {"Grid_Size_Z", ROLE_GRID_Z}}},
    [V3_COUNTERS] = {"rocpd counters", "rocprofv3 JSON counters", .shape.columns = {
        {"Correlation_Id", ROLE_CORRELATION}, {"Dispatch_Id", ROLE_ID}, {"Agent_Id", ROLE_AGENT},
        {"Queue_Id", ROLE_QUEUE}, {"Process_Id", ROLE_PID}, {"Thread_Id", ROLE_TID}, {"Grid_Size", ROLE_GRID},
        {"Kernel_Id", ROLE_KERNEL_ID}, {"Kernel_Name", ROLE_NAME}, {"Workgroup_Size", ROLE_WORKGROUP}, RESOURCES,
        {"Counter_Name", ROLE_COUNTER_NAME}, {"Counter_Value", ROLE_COUNTER_VALUE}, TIMES}},
    [V3_CALLS] = {"rocpd API calls", "rocprofv3 JSON API calls", .shape.columns = {CALL}},
    [V3_RCCL_CALLS] = {"rocpd API calls with arguments", NULL, .shape.columns = {
        CALL, {"Bytes", FIELD_SIZE}, {"Communicator", FIELD_COMMUNICATOR}, {"Group_Size", FIELD_GROUP_SIZE},
        {"Group_Rank", FIELD_GROUP_RANK}, {"Peer", FIELD_PEER}}},
    [V3_COPIES] = {"rocpd copies", "rocprofv3 JSON copies", .shape.columns = {
        {"Kind", ROLE_CATEGORY}, {"Direction", ROLE_NAME}, {"Stream_Id", ROLE_STREAM}, {"Source_Agent_Id", ROLE_AGENT},
        {"Destination_Agent_Id", ROLE_TO_AGENT}, {"Correlation_Id", ROLE_CORRELATION}, TIMES, {"Bytes", FIELD_SIZE}},
        .shape.extras = {{"TID", ROLE_TID}}},
    [V3_ALLOCATIONS] = {"rocpd allocations", "rocprofv3 JSON allocations", .shape.columns = {
        {"Kind", ROLE_CATEGORY}, {"Operation", ROLE_NAME}, {"Agent_Id", ROLE_AGENT}, {"Allocation_Size", FIELD_SIZE},
        {"Address", FIELD_ADDRESS}, {"Correlation_Id", ROLE_CORRELATION}, TIMES},
        .shape.extras = {{"TID", ROLE_TID}}},
    [V3_SCRATCH] = {"rocpd scratch", "rocprofv3 JSON scratch", .shape.columns = {
        {"Kind", ROLE_CATEGORY}, {"Operation", ROLE_NAME}, {"Agent_Id", ROLE_AGENT}, {"Queue_Id", ROLE_QUEUE},
        {"Thread_Id", ROLE_TID}, {"Alloc_Flags", FIELD_FLAGS}, TIMES, {"Allocation_Size", FIELD_SIZE}}},
    [V3_SAMPLES] = {NULL, "rocprofv3 JSON samples", .shape.columns = {
        {"Sample_Timestamp", ROLE_START}, {"Exec_Mask", FIELD_FLAGS}, {"Dispatch_Id", ROLE_ID},
        {"Instruction", ROLE_NAME}, {"Instruction_Comment", FIELD_COMMENT}, {"Correlation_Id", ROLE_CORRELATION}}},
    [V3_METRICS] = {.in_database = "rocpd metrics"},
};
/* clang-format on */

void v3_set_symbol(V3Record *record, const Value *symbol) {
    Value *lds = &record->at[FIELD_LDS], dispatched = *lds;
    record->at[ROLE_NAME] = symbol[0];
    memcpy(lds, &symbol[1], (SYMBOL_VALUES - 1) * sizeof *symbol);
    if (dispatched.form == VALUE_INT && dispatched.number > value_or(*lds, -1))
        *lds = dispatched;
    if (lds->form == VALUE_INT && lds->number > 0 && lds->number <= UINT32_MAX)
        lds->number = (lds->number + LDS_BLOCK - 1) / LDS_BLOCK * LDS_BLOCK;
}

const Layout *v3_layout(Layouts *layouts, const char *key, const V3Shape *shape) {
    /* Layouts are also remembered by header line. The key includes its NUL, so that it equals no such line. */
    Str whole_key = {key, strlen(key) + 1};
    const Layout *layout = layouts_recall(layouts, whole_key);
    if (!layout) {
        Strs header = {0};
        for (const NamedField *column = shape->columns; column->name; column++)
            vec_push(&header, str_of(column->name));
        layout = dialect_layout(layouts, &header);
        layouts_remember(layouts, whole_key, layout);
        vec_free(&header);
    }
    return layout;
}

ContainerMember *v3_add_member(Container *container, const ContainerProcess *process, V3Kind kind, Layouts *layouts) {
    const char *key = kinds[kind].in_json ? kinds[kind].in_json : kinds[kind].in_database;
    const Layout *layout = kind == V3_METRICS ? events_layout(layouts) : v3_layout(layouts, key, &kinds[kind].shape);
    vec_push(&container->members,
             (ContainerMember){.container = container,
                               .layout = layout,
                               .dialect = container->is_database ? kinds[kind].in_database : kinds[kind].in_json,
                               .process = process,
                               .kind = kind});
    return &container->members.at[container->members.len - 1];
}

/* Profilers write an unset time as the largest unsigned number, which arrives here as text. */
static bool read_time(Value value, int64_t *time) {
    *time = value.form == VALUE_INT ? value.number : NO_TIME;
    return !value.len || is_number(value_str(value));
}

static RowValues *pick_values(const V3Shape *shape, uint32_t columns, const Value *fields, Arena *arena) {
    RowValues *values = arena_reserve(arena, sizeof *values + (columns + V3_MOST_EXTRAS) * sizeof(Value));
    Value *to = values->at;
    size_t text_bytes = 0;
    for (uint32_t i = 0; i < columns; i++)
        text_bytes += (*to++ = fields[shape->columns[i].field]).len;
    for (const NamedField *extra = shape->extras; extra->name; extra++)
        *to++ = fields[extra->field];
    *values = (RowValues){shape->extras, text_bytes};
    arena_commit(arena, to);
    return values;
}

const char *v3_add_shaped_row(Batch *batch, const V3Shape *shape, Table table, V3Record *record) {
    const Layout *layout = batch->input->facts.layout;
    Value *values = record->at;
    Row row = {.layout = layout, .offset = record->offset, .table = (uint8_t)table};
    if (!read_time(values[ROLE_START], &row.start) || !read_time(values[ROLE_END], &row.end))
        return "has a timestamp that is not a number";
    if (row.start == NO_TIME && !values[ROLE_START].len && !layout_is_long(layout))
        return "has no timestamp";
    if (values[ROLE_ID].len && !is_number(value_str(values[ROLE_ID])))
        return "has a dispatch id that is not a number";
    if (values[ROLE_NAME].form == VALUE_INT)
        values[ROLE_NAME] = value_text(value_plain(values[ROLE_NAME], &batch->arena));
    row.values = pick_values(shape, layout->count, values, &batch->arena);
    vec_push(&batch->rows, row);
    return NULL;
}

/* Databases keep all that has a name and a duration with the calls: also sampled stacks, the functions that rocprof-sys
 * instrumented, and the driver's events. Those are events of their own category. */
static Table table_of_region(Str domain) {
    if (LIKELY(str_starts(domain, "HIP_") || str_starts(domain, "HSA_")))
        return TABLE_API;
    if (is_marker_domain(domain))
        return TABLE_MARKERS;
    bool is_call = category_kind(domain) == RECORD_API_CALL || !domain.len || str_contains(domain, "_API") ||
                   str_contains(domain, "_api") || str_is(domain, "mpi") || str_is(domain, "OMPT");
    return is_call ? TABLE_API : TABLE_EVENTS;
}

const char *v3_add_row(Batch *batch, V3Kind kind, V3Record *record) {
    Table table = batch->input->facts.layout->table;
    return v3_add_shaped_row(batch, &kinds[kind].shape,
                             table == TABLE_API ? table_of_region(value_str(record->at[ROLE_CATEGORY])) : table,
                             record);
}

const char *v3_add_metric(Batch *batch, uint64_t offset, Str name, Value time, Str value) {
    const Layout *layout = batch->input->facts.layout;
    Arena *arena = &batch->arena;
    if (time.form != VALUE_INT || time.number == NO_TIME)
        return "has a timestamp that is not a number";
    RowValues *values = arena_new(arena, 1, sizeof *values + layout->count * sizeof(Value));
    values->at[layout->at[ROLE_CATEGORY]] = value_text(STR(COUNTER_CATEGORY));
    values->at[layout->at[ROLE_NAME]] = value_text(arena_copy(arena, name));
    values->at[layout->at[ROLE_START]] = time;
    Buf *args = &batch->scratch;
    args->len = 0;
    buf_add_text(args, "{\"value\":");
    (json_is_number(value) ? buf_add_str : json_add_string)(args, value);
    buf_add_char(args, '}');
    values->at[layout->at[ROLE_ARGS]] = value_text(arena_copy(arena, buf_str(args)));
    *values = (RowValues){kinds[V3_METRICS].shape.extras, sizeof COUNTER_CATEGORY + name.len + args->len};
    vec_push(&batch->rows, (Row){.values = values,
                                 .layout = layout,
                                 .offset = offset,
                                 .start = time.number,
                                 .end = NO_TIME,
                                 .table = TABLE_EVENTS});
    return NULL;
}

void v3_count(V3Counters *counters, V3Counter instance) {
    size_t place = counters->len;
    while (place && counters->at[place - 1].id > instance.id)
        place--;
    if (place && counters->at[place - 1].id == instance.id) {
        counters->at[place - 1].value += instance.value;
        return;
    }
    vec_reserve(counters, 1);
    memmove(&counters->at[place + 1], &counters->at[place], (counters->len++ - place) * sizeof instance);
    counters->at[place] = instance;
}

Value v3_volume(const Value *sides) {
    int64_t product = 1;
    for (int i = 0; i < 3; i++)
        if (sides[i].form != VALUE_INT || __builtin_mul_overflow(product, sides[i].number, &product))
            return (Value){0};
    return value_int(product);
}

/* Spells a counter's value as rocprofv3's CSV does: with six decimals from 1 up, and nine significant digits below. */
static Str spell_count(double value, Arena *arena) {
    enum { ROOM = 400 };
    char *text = arena_reserve(arena, ROOM);
    char *end = value >= 1 && value < 9e18 && value == floor(value)
                    ? mempcpy(put_int(text, (int64_t)value), ".000000", 7)
                    : text + snprintf(text, ROOM, value >= 1 ? "%.6f" : "%.8e", value);
    arena_commit(arena, end);
    return str_between(text, end);
}

const char *v3_add_counter_rows(Batch *batch, V3Record *dispatch, V3Counters *counters) {
    const char *fault = NULL;
    dispatch->at[ROLE_GRID] = v3_volume(&dispatch->at[ROLE_GRID_X]);
    dispatch->at[ROLE_WORKGROUP] = v3_volume(&dispatch->at[ROLE_WORKGROUP_X]);
    for (size_t i = 0; i < counters->len && !fault; i++) {
        dispatch->at[ROLE_COUNTER_NAME] = value_text(counters->at[i].name);
        dispatch->at[ROLE_COUNTER_VALUE] = value_text(spell_count(counters->at[i].value, &batch->arena));
        fault = v3_add_row(batch, V3_COUNTERS, dispatch);
        if (!fault)
            batch->rows.at[batch->rows.len - 1].continues = i > 0;
    }
    return fault;
}
