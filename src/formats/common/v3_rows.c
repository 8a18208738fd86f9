#include "formats/common/v3_rows.h"

#include "model/dialects.h"

#include <math.h>
#include <stdio.h>

#define MOST_COLUMNS 22
#define MOST_EXTRAS 2
/* LDS is allocated in blocks of this many bytes. */
#define LDS_BLOCK 512

/* clang-format off */
#define TIMES {"Start_Timestamp", ROLE_START}, {"End_Timestamp", ROLE_END}
#define RESOURCES {"LDS_Block_Size", FIELD_LDS}, {"Scratch_Size", FIELD_SCRATCH}, {"VGPR_Count", FIELD_VGPRS}, \
    {"Accum_VGPR_Count", FIELD_ACCUM_VGPRS}, {"SGPR_Count", FIELD_SGPRS}

static const struct {
    const char *in_database, *in_json;
    NamedField columns[MOST_COLUMNS];
    NamedField extras[MOST_EXTRAS + 1]; /* values that the CSV file lacks, for record_arg() */
} kinds[V3_KIND_COUNT] = {
    [V3_KERNELS] = {"rocpd kernels", "rocprofv3 JSON kernels", .columns = {
        {"Kind", ROLE_CATEGORY}, {"Agent_Id", ROLE_AGENT}, {"Queue_Id", ROLE_QUEUE}, {"Stream_Id", ROLE_STREAM},
        {"Thread_Id", ROLE_TID}, {"Dispatch_Id", ROLE_ID}, {"Kernel_Id", ROLE_KERNEL_ID},
        {"Kernel_Name", ROLE_NAME}, {"Correlation_Id", ROLE_CORRELATION}, TIMES, RESOURCES,
        {"Workgroup_Size_X", ROLE_WORKGROUP_X}, {"Workgroup_Size_Y", ROLE_WORKGROUP_Y},
        {"Workgroup_Size_Z", ROLE_WORKGROUP_Z}, {"Grid_Size_X", ROLE_GRID_X}, {"Grid_Size_Y", ROLE_GRID_Y},
        {"Grid_Size_Z", ROLE_GRID_Z}}},
    [V3_COUNTERS] = {"rocpd counters", "rocprofv3 JSON counters", .columns = {
        {"Correlation_Id", ROLE_CORRELATION}, {"Dispatch_Id", ROLE_ID}, {"Agent_Id", ROLE_AGENT},
        {"Queue_Id", ROLE_QUEUE}, {"Process_Id", ROLE_PID}, {"Thread_Id", ROLE_TID}, {"Grid_Size", ROLE_GRID},
        {"Kernel_Id", ROLE_KERNEL_ID}, {"Kernel_Name", ROLE_NAME}, {"Workgroup_Size", ROLE_WORKGROUP}, RESOURCES,
        {"Counter_Name", ROLE_COUNTER_NAME}, {"Counter_Value", ROLE_COUNTER_VALUE}, TIMES}},
    [V3_CALLS] = {"rocpd API calls", "rocprofv3 JSON API calls", .columns = {
        {"Domain", ROLE_CATEGORY}, {"Function", ROLE_NAME}, {"Process_Id", ROLE_PID}, {"Thread_Id", ROLE_TID},
        {"Correlation_Id", ROLE_CORRELATION}, TIMES}},
    [V3_COPIES] = {"rocpd copies", "rocprofv3 JSON copies", .columns = {
        {"Kind", ROLE_CATEGORY}, {"Direction", ROLE_NAME}, {"Stream_Id", ROLE_STREAM}, {"Source_Agent_Id", ROLE_AGENT},
        {"Destination_Agent_Id", ROLE_TO_AGENT}, {"Correlation_Id", ROLE_CORRELATION}, TIMES},
        .extras = {{"TID", ROLE_TID}}},
    [V3_ALLOCATIONS] = {"rocpd allocations", "rocprofv3 JSON allocations", .columns = {
        {"Kind", ROLE_CATEGORY}, {"Operation", ROLE_NAME}, {"Agent_Id", ROLE_AGENT}, {"Allocation_Size", FIELD_SIZE},
        {"Address", FIELD_ADDRESS}, {"Correlation_Id", ROLE_CORRELATION}, TIMES},
        .extras = {{"TID", ROLE_TID}}},
    [V3_SCRATCH] = {"rocpd scratch", "rocprofv3 JSON scratch", .columns = {
        {"Kind", ROLE_CATEGORY}, {"Operation", ROLE_NAME}, {"Agent_Id", ROLE_AGENT}, {"Queue_Id", ROLE_QUEUE},
        {"Thread_Id", ROLE_TID}, {"Alloc_Flags", FIELD_FLAGS}, TIMES, {"Allocation_Size", FIELD_SIZE}}},
    [V3_SAMPLES] = {NULL, "rocprofv3 JSON samples", .columns = {
        {"Sample_Timestamp", ROLE_START}, {"Exec_Mask", FIELD_FLAGS}, {"Dispatch_Id", ROLE_ID},
        {"Instruction", ROLE_NAME}, {"Instruction_Comment", FIELD_COMMENT}, {"Correlation_Id", ROLE_CORRELATION}}},
};
/* clang-format on */

void v3_set_symbol(V3Record *record, const Value *symbol) {
    record->at[ROLE_NAME] = symbol[0];
    memcpy(&record->at[FIELD_LDS], &symbol[1], (SYMBOL_VALUES - 1) * sizeof *symbol);
    Value *lds = &record->at[FIELD_LDS];
    if (lds->form == VALUE_INT && lds->number > 0 && lds->number <= UINT32_MAX)
        lds->number = (lds->number + LDS_BLOCK - 1) / LDS_BLOCK * LDS_BLOCK;
}

ContainerMember *v3_add_member(Container *container, const ContainerProcess *process, V3Kind kind, Layouts *layouts) {
    Str key = str_of(kinds[kind].in_json);
    /* Layouts are also remembered by header line. The key includes its NUL, so that it equals no such line. */
    key.len++;
    const Layout *layout = layouts_recall(layouts, key);
    if (!layout) {
        Strs header = {0};
        for (size_t i = 0; i < MOST_COLUMNS && kinds[kind].columns[i].name; i++)
            vec_push(&header, str_of(kinds[kind].columns[i].name));
        layout = dialect_layout(layouts, &header);
        layouts_remember(layouts, key, layout);
        vec_free(&header);
    }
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

static RowValues *pick_values(V3Kind kind, uint32_t columns, const Value *fields, Arena *arena) {
    RowValues *values = arena_reserve(arena, sizeof *values + (columns + MOST_EXTRAS) * sizeof(Value));
    Value *to = values->at;
    size_t text_bytes = 0;
    for (uint32_t i = 0; i < columns; i++)
        text_bytes += (*to++ = fields[kinds[kind].columns[i].field]).len;
    for (const NamedField *extra = kinds[kind].extras; extra->name; extra++)
        *to++ = fields[extra->field];
    *values = (RowValues){kinds[kind].extras, text_bytes};
    arena_commit(arena, to);
    return values;
}

const char *v3_add_row(Batch *batch, V3Kind kind, V3Record *record) {
    const Layout *layout = batch->input->facts.layout;
    Value *values = record->at;
    Row row = {.layout = layout, .offset = record->offset, .table = (uint8_t)layout->table};
    if (!read_time(values[ROLE_START], &row.start) || !read_time(values[ROLE_END], &row.end))
        return "has a timestamp that is not a number";
    if (kind != V3_COUNTERS && row.start == NO_TIME && !values[ROLE_START].len)
        return "has no timestamp";
    if (values[ROLE_ID].len && !is_number(value_str(values[ROLE_ID])))
        return "has a dispatch id that is not a number";
    Str domain = value_str(values[ROLE_CATEGORY]);
    if (kind == V3_CALLS && (str_starts(domain, "MARKER") || str_starts(domain, "ROCTX")))
        row.table = TABLE_MARKERS;
    if (values[ROLE_NAME].form == VALUE_INT)
        values[ROLE_NAME] = value_text(value_plain(values[ROLE_NAME], &batch->arena));
    row.values = pick_values(kind, layout->count, values, &batch->arena);
    vec_push(&batch->rows, row);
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

static Value volume(const Value *sides) {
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
    dispatch->at[ROLE_GRID] = volume(&dispatch->at[ROLE_GRID_X]);
    dispatch->at[ROLE_WORKGROUP] = volume(&dispatch->at[ROLE_WORKGROUP_X]);
    for (size_t i = 0; i < counters->len && !fault; i++) {
        dispatch->at[ROLE_COUNTER_NAME] = value_text(counters->at[i].name);
        dispatch->at[ROLE_COUNTER_VALUE] = value_text(spell_count(counters->at[i].value, &batch->arena));
        fault = v3_add_row(batch, V3_COUNTERS, dispatch);
        if (!fault)
            batch->rows.at[batch->rows.len - 1].continues = i > 0;
    }
    return fault;
}
