#include "formats/common/v3_rows.h"

#include "model/dialects.h"

#include <math.h>
#include <stdio.h>

#define MOST_COLUMNS 22
#define MOST_EXTRAS 2
/* LDS is allocated in blocks of this many bytes. */
#define LDS_BLOCK 512

/* clang-format off */
#define TIMES {"Start_Timestamp", FIELD_START}, {"End_Timestamp", FIELD_END}
#define RESOURCES {"LDS_Block_Size", FIELD_LDS}, {"Scratch_Size", FIELD_SCRATCH}, {"VGPR_Count", FIELD_VGPRS}, \
    {"Accum_VGPR_Count", FIELD_ACCUM_VGPRS}, {"SGPR_Count", FIELD_SGPRS}

static const struct {
    const char *in_database, *in_json;
    NamedField columns[MOST_COLUMNS];
    NamedField extras[MOST_EXTRAS + 1]; /* values that the CSV file lacks, for record_arg() */
} kinds[V3_KIND_COUNT] = {
    [V3_KERNELS] = {"rocpd kernels", "rocprofv3 JSON kernels", .columns = {
        {"Kind", FIELD_KIND}, {"Agent_Id", FIELD_AGENT}, {"Queue_Id", FIELD_QUEUE}, {"Stream_Id", FIELD_STREAM},
        {"Thread_Id", FIELD_TID}, {"Dispatch_Id", FIELD_DISPATCH}, {"Kernel_Id", FIELD_KERNEL},
        {"Kernel_Name", FIELD_NAME}, {"Correlation_Id", FIELD_CORRELATION}, TIMES, RESOURCES,
        {"Workgroup_Size_X", FIELD_WORKGROUP_X}, {"Workgroup_Size_Y", FIELD_WORKGROUP_Y},
        {"Workgroup_Size_Z", FIELD_WORKGROUP_Z}, {"Grid_Size_X", FIELD_GRID_X}, {"Grid_Size_Y", FIELD_GRID_Y},
        {"Grid_Size_Z", FIELD_GRID_Z}}},
    [V3_COUNTERS] = {"rocpd counters", "rocprofv3 JSON counters", .columns = {
        {"Correlation_Id", FIELD_CORRELATION}, {"Dispatch_Id", FIELD_DISPATCH}, {"Agent_Id", FIELD_AGENT},
        {"Queue_Id", FIELD_QUEUE}, {"Process_Id", FIELD_PID}, {"Thread_Id", FIELD_TID}, {"Grid_Size", FIELD_GRID},
        {"Kernel_Id", FIELD_KERNEL}, {"Kernel_Name", FIELD_NAME}, {"Workgroup_Size", FIELD_WORKGROUP}, RESOURCES,
        {"Counter_Name", FIELD_COUNTER_NAME}, {"Counter_Value", FIELD_COUNTER_VALUE}, TIMES}},
    [V3_CALLS] = {"rocpd API calls", "rocprofv3 JSON API calls", .columns = {
        {"Domain", FIELD_KIND}, {"Function", FIELD_NAME}, {"Process_Id", FIELD_PID}, {"Thread_Id", FIELD_TID},
        {"Correlation_Id", FIELD_CORRELATION}, TIMES}},
    [V3_COPIES] = {"rocpd copies", "rocprofv3 JSON copies", .columns = {
        {"Kind", FIELD_KIND}, {"Direction", FIELD_NAME}, {"Stream_Id", FIELD_STREAM}, {"Source_Agent_Id", FIELD_AGENT},
        {"Destination_Agent_Id", FIELD_TO_AGENT}, {"Correlation_Id", FIELD_CORRELATION}, TIMES},
        .extras = {{"TID", FIELD_TID}}},
    [V3_ALLOCATIONS] = {"rocpd allocations", "rocprofv3 JSON allocations", .columns = {
        {"Kind", FIELD_KIND}, {"Operation", FIELD_NAME}, {"Agent_Id", FIELD_AGENT}, {"Allocation_Size", FIELD_SIZE},
        {"Address", FIELD_ADDRESS}, {"Correlation_Id", FIELD_CORRELATION}, TIMES},
        .extras = {{"TID", FIELD_TID}}},
    [V3_SCRATCH] = {"rocpd scratch", "rocprofv3 JSON scratch", .columns = {
        {"Kind", FIELD_KIND}, {"Operation", FIELD_NAME}, {"Agent_Id", FIELD_AGENT}, {"Queue_Id", FIELD_QUEUE},
        {"Thread_Id", FIELD_TID}, {"Alloc_Flags", FIELD_FLAGS}, TIMES, {"Allocation_Size", FIELD_SIZE}}},
    [V3_SAMPLES] = {NULL, "rocprofv3 JSON samples", .columns = {
        {"Sample_Timestamp", FIELD_START}, {"Exec_Mask", FIELD_FLAGS}, {"Dispatch_Id", FIELD_DISPATCH},
        {"Instruction", FIELD_NAME}, {"Instruction_Comment", FIELD_COMMENT}, {"Correlation_Id", FIELD_CORRELATION}}},
};
/* clang-format on */

void v3_set_symbol(V3Record *record, const Value *symbol) {
    record->at[FIELD_NAME] = symbol[0];
    memcpy(&record->at[FIELD_LDS], &symbol[1], (SYMBOL_VALUES - 1) * sizeof *symbol);
    Value *lds = &record->at[FIELD_LDS];
    if (lds->form == VALUE_INT && lds->number > 0 && lds->number <= UINT32_MAX)
        lds->number = (lds->number + LDS_BLOCK - 1) / LDS_BLOCK * LDS_BLOCK;
}

ContainerMember *v3_add_member(Container *container, const ContainerProcess *process, V3Kind kind, Layouts *layouts) {
    Str key = str_of(kinds[kind].in_json);
    /* With its NUL, the key is no file's header. */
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
    if (!read_time(values[FIELD_START], &row.start) || !read_time(values[FIELD_END], &row.end))
        return "has a timestamp that is not a number";
    if (kind != V3_COUNTERS && row.start == NO_TIME && !values[FIELD_START].len)
        return "has no timestamp";
    if (values[FIELD_DISPATCH].len && !is_number(value_str(values[FIELD_DISPATCH])))
        return "has a dispatch id that is not a number";
    Str domain = value_str(values[FIELD_KIND]);
    if (kind == V3_CALLS && (str_starts(domain, "MARKER") || str_starts(domain, "ROCTX")))
        row.table = TABLE_MARKERS;
    if (values[FIELD_NAME].form == VALUE_INT)
        values[FIELD_NAME] = value_text(value_plain(values[FIELD_NAME], &batch->arena));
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
    dispatch->at[FIELD_GRID] = volume(&dispatch->at[FIELD_GRID_X]);
    dispatch->at[FIELD_WORKGROUP] = volume(&dispatch->at[FIELD_WORKGROUP_X]);
    for (size_t i = 0; i < counters->len && !fault; i++) {
        dispatch->at[FIELD_COUNTER_NAME] = value_text(counters->at[i].name);
        dispatch->at[FIELD_COUNTER_VALUE] = value_text(spell_count(counters->at[i].value, &batch->arena));
        fault = v3_add_row(batch, V3_COUNTERS, dispatch);
        if (!fault)
            batch->rows.at[batch->rows.len - 1].continues = i > 0;
    }
    return fault;
}
