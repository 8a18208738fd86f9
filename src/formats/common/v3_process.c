#include "formats/common/v3_process.h"

#include "model/dialects.h"
#include "model/reader.h"
#include "syntax/json_walk.h"

#include <strings.h>

/* The columns of agent_info.csv, less three that pack bit fields. Most match a JSON key, apart from letter case. */
static const char *const agent_columns[] = {
    /* clang-format off */
    "Node_Id", "Logical_Node_Id", "Agent_Type", "Cpu_Cores_Count", "Simd_Count", "Cpu_Core_Id_Base", "Simd_Id_Base",
    "Max_Waves_Per_Simd", "Lds_Size_In_Kb", "Gds_Size_In_Kb", "Num_Gws", "Wave_Front_Size", "Num_Xcc", "Cu_Count",
    "Array_Count", "Num_Shader_Banks", "Simd_Arrays_Per_Engine", "Cu_Per_Simd_Array", "Simd_Per_Cu",
    "Max_Slots_Scratch_Cu", "Gfx_Target_Version", "Vendor_Id", "Device_Id", "Location_Id", "Domain", "Drm_Render_Minor",
    "Num_Sdma_Engines", "Num_Sdma_Xgmi_Engines", "Num_Sdma_Queues_Per_Engine", "Num_Cp_Queues",
    "Max_Engine_Clk_Ccompute", "Max_Engine_Clk_Fcompute", "Cu_Per_Engine", "Max_Waves_Per_Cu", "Family_Id",
    "Workgroup_Max_Size", "Grid_Max_Size", "Local_Mem_Size", "Hive_Id", "Gpu_Id", "Workgroup_Max_Dim_X",
    "Workgroup_Max_Dim_Y", "Workgroup_Max_Dim_Z", "Grid_Max_Dim_X", "Grid_Max_Dim_Y", "Grid_Max_Dim_Z", "Name",
    "Vendor_Name", "Product_Name", "Model_Name",
    /* clang-format on */
};
enum { NODE_COLUMN = 0, TYPE_COLUMN = 2 };

void *v3_process_new(Container *container, size_t size) {
    V3Process *process = mem_new(1, size);
    process->facts.recorded = UNKNOWN_IDENTITY;
    process->facts.number = (uint32_t)container->processes.len;
    vec_push(&container->processes, &process->facts);
    return process;
}

void v3_process_free(ContainerProcess *process) {
    vec_free(&((V3Process *)process)->agents);
    vec_free(&process->agents);
    arena_free(&process->arena);
    free(process);
}

/* Fills in the column of this key. An object such as {"x":1,"y":2} fills the columns KEY_X and KEY_Y. */
static void take_property(Str *cells, Str key, Str value, Arena *arena) {
    for (size_t i = 0; i < COUNT_OF(agent_columns); i++) {
        Str column = i == TYPE_COLUMN ? STR("type") : str_of(agent_columns[i]);
        if (cells[i].len || column.len < key.len || strncasecmp(column.at, key.at, key.len) != 0)
            continue;
        Str found = column.len == key.len ? value : STR("");
        if (column.len == key.len + 2 && column.at[key.len] == '_')
            found = json_find(value, (char[]){to_lower(column.at[key.len + 1]), 0});
        if (found.len && (found.at[0] | 0x20) != '{' && !str_is(found, "null"))
            cells[i] = arena_copy(arena, json_plain(found, arena));
    }
}

void v3_add_agent(V3Process *process, Str first, Str second) {
    Arena *arena = &process->facts.arena;
    Str *cells = arena_new(arena, COUNT_OF(agent_columns), sizeof *cells), key, value;
    Str recorded = json_find(first, "id.handle").len ? first : json_find(second, "id.handle").len ? second : STR("{}");
    while (json_next_member(&first, &key, &value) || json_next_member(&second, &key, &value))
        take_property(cells, key, value, arena);
    int64_t type = int_or(cells[TYPE_COLUMN], -1);
    if (type >= 0)
        cells[TYPE_COLUMN] = type == 1 ? STR("CPU") : type == 2 ? STR("GPU") : STR("UNK");
    vec_push(&process->agents, (V3Agent){int_or(cells[NODE_COLUMN], -1), cells, arena_copy(arena, recorded)});
}

Str v3_recorded_agent(const ContainerProcess *process, int64_t node) {
    VEC_EACH (agent, ((const V3Process *)process)->agents)
        if (agent->node == node)
            return agent->recorded;
    return STR("{}");
}

static void cut_agents(Batch *batch, Cursor *cursor, size_t block_size) {
    (void)block_size;
    cursor->progress = 1;
    batch->follows = FOLLOWS_NOTHING;
}

static void decode_agents(Batch *batch) {
    VEC_EACH (agent, ((const V3Process *)batch->input->facts.member->process)->agents) {
        Row row = {.start = NO_TIME, .end = NO_TIME, .table = TABLE_AGENTS};
        size_t room = 0;
        for (size_t i = 0; i < COUNT_OF(agent_columns); i++)
            room += CELL_ROOM(agent->cells[i].len);
        RowBuilder builder = row_build(&row, batch->input->facts.layout, &batch->arena, room);
        for (size_t i = 0; i < COUNT_OF(agent_columns); i++)
            row_add_value(&builder, agent->cells[i]);
        row_finish(&builder);
        vec_push(&batch->rows, row);
    }
}

static int compare_agents(const void *a, const void *b) {
    return ORDER(((const V3Agent *)a)->node, ((const V3Agent *)b)->node);
}

void v3_add_agents_member(Container *container, V3Process *process, Layouts *layouts) {
    static const Reader reader = {.cut = cut_agents, .decode = decode_agents};
    if (!process->agents.len)
        return;
    vec_sort(&process->agents, compare_agents);
    Str header[COUNT_OF(agent_columns)];
    for (size_t i = 0; i < COUNT_OF(agent_columns); i++)
        header[i] = str_of(agent_columns[i]);
    vec_push(&container->members,
             (ContainerMember){.container = container,
                               .reader = &reader,
                               .layout = dialect_layout(layouts, &(Strs){header, COUNT_OF(header), 0}),
                               .dialect = container->is_database ? "rocpd agents" : "rocprofv3 JSON agents",
                               .process = &process->facts});
}
