#include "model/dialects.h"

#include "syntax/csv_cell.h"

/* In this file, lists of names are separated by spaces. Names are compared by their letters and digits, in any case. */

/* A column that the profilers call by different names. */
typedef struct {
    const char *name; /* in the output; NULL for the usual name of the role */
    Role role;
    const char *v1, *v2, *v3, *v57; /* in rocprof, rocprofv2, rocprofv3 and ROCm 5.7's rocprofv2 */
} Alias;

static const Alias aliases[] = {
    {"Dispatch_ID", ROLE_ID, "Index", "Dispatch_ID", "Dispatch_Id", NULL},
    {"Kernel_Name", ROLE_OTHER, "KernelName", "Kernel_Name", "Kernel_Name", NULL},
    {NULL, ROLE_GPU, "gpu-id", NULL, NULL, NULL},
    {NULL, ROLE_QUEUE, "queue-id", NULL, "Queue_Id", NULL},
    {NULL, ROLE_STREAM, NULL, NULL, "Stream_Id", NULL},
    {NULL, ROLE_PID, "pid", NULL, "Process_Id", NULL},
    {NULL, ROLE_TID, "tid", NULL, "Thread_Id", NULL},
    {NULL, ROLE_GRID, "grd", NULL, NULL, "GRD"},
    {NULL, ROLE_WORKGROUP, "wgr", NULL, NULL, "WGR"},
    {"LDS_Per_Workgroup", ROLE_OTHER, "lds", NULL, "LDS_Block_Size", "LDS"},
    {"Scratch_Per_Workitem", ROLE_OTHER, "scr", NULL, "Scratch_Size", "SCR"},
    {"Scratch_Per_Workitem", ROLE_OTHER, NULL, NULL, "Private_Segment_Size", NULL},
    {"Arch_VGPR", ROLE_OTHER, "arch_vgpr", NULL, "VGPR_Count", NULL},
    {"Accum_VGPR", ROLE_OTHER, "accum_vgpr", NULL, "Accum_VGPR_Count", "ACCUM_VGPR"},
    {"SGPR", ROLE_OTHER, "sgpr", NULL, "SGPR_Count", NULL},
    {"Wave_Size", ROLE_OTHER, "wave_size", NULL, NULL, NULL},
    {NULL, ROLE_KERNEL_ID, NULL, NULL, "Kernel_Id", NULL},
    {NULL, ROLE_START, "BeginNs", NULL, NULL, NULL},
    {NULL, ROLE_END, "EndNs", "Stop_Timestamp", NULL, NULL},
    {NULL, ROLE_CORRELATION, NULL, NULL, "Correlation_Id", NULL},
};

/* Columns that keep their names, by type. Knowing them mends their letter case, and tells them from counters. */
static const char *const plain_columns[] = {
    [TYPE_TEXT] = ("sig obj Kind Domain Function Operation Direction Address Message Instruction Instruction_Comment "
                   "PC_Sample GPU_Address"),
    [TYPE_ID] = "queue-index XCC_Index Graph_Exec_Id Graph_Node_Id ROCTX_ID",
    [TYPE_COUNT] = "vgpr fbar Group_Segment_Size Allocation_Size Alloc_Flags Exec_Mask Shader_Engines Wave_Count",
    [TYPE_TIMESTAMP] = "DispatchNs CompleteNs Timestamp Sample_Timestamp",
    [TYPE_NANOSECONDS] = "Duration",
};

/* The types of the columns that a dialect lists as its `own`. Any other of them is text. */
static const char *const own_columns[] = {
    [TYPE_ID] = "Event_ID Queue_Index Node_Id Logical_Node_Id Location_Id Gpu_Id Group_Rank Peer",
    [TYPE_COUNT] = "Calls Cpu_Cores_Count Simd_Count Bytes Group_Size",
    [TYPE_NANOSECONDS] = "TotalDurationNs MinNs MaxNs SelfCpuNs SelfGpuNs TotalGpuNs",
    [TYPE_MEAN_NANOSECONDS] = "AverageNs StdDev",
    [TYPE_PERCENT] = "Percentage",
};

typedef enum { V1, V2, V3 } Generation;

typedef struct {
    const char *label;
    Table table;
    Route route;
    const char *needs;                  /* the columns that a header must have, by any of their names */
    const char *name, *category, *time; /* the columns with those roles; `time` where there is no Start_Timestamp */
    const char *own;                    /* columns that it spells in its own way */
    bool counters;                      /* any other column is a counter */
    bool verbatim;                      /* no aliases apply: an agent's Gpu_Id, say, is not GPU_ID */
} Dialect;

#define KERNELS .table = TABLE_DISPATCHES, .name = "Kernel_Name"

/* A header has the first dialect that it matches. */
static const Dialect dialects[] = {
    {"events", .table = TABLE_EVENTS, .needs = "Event_ID Category Name Source_ID", .name = "Name",
     .category = "Category", .own = "Event_ID Category Name"},
    {"rocprofv3 counters", KERNELS, .needs = "Kernel_Name Counter_Name Counter_Value Dispatch_ID Agent_Id"},
    {"long counters", KERNELS, .needs = "Kernel_Name Counter_Name Counter_Value Dispatch_ID"},
    {"rocprofv2 operations", KERNELS, .route = ROUTE_BY_OPERATION,
     .needs = "Domain Operation Kernel_Name Start_Timestamp", .category = "Operation"},
    {"rocprofv3 kernels", KERNELS, .needs = "Kind Kernel_Name Agent_Id Start_Timestamp"},
    {"rocprofv2 5.7 kernels", KERNELS, .needs = "Dispatch_ID! Kernel_Name GRD!", .own = "Queue_Index SIG OBJ",
     .counters = true},
    {"rocprof v1 kernels", KERNELS, .needs = "Index! Kernel_Name", .counters = true},
    {"rocprofv2 kernels", KERNELS, .needs = "Dispatch_ID Kernel_Name", .counters = true},
    {"kernels", KERNELS, .needs = "Kernel_Name Start_Timestamp End_Timestamp", .counters = true},
    {"counters by id", .table = TABLE_DISPATCHES, .needs = "Dispatch_ID Counter_Name Counter_Value"},
    {"rocprofiler-compute dispatches", .table = TABLE_DISPATCHES,
     .needs = "Dispatch_ID GPU_ID Kernel_ID Grid_Size Start_Timestamp End_Timestamp"},
    {"API calls", .table = TABLE_API, .route = ROUTE_BY_DOMAIN, .needs = "Domain Function Start_Timestamp",
     .name = "Function", .category = "Domain", .own = "Bytes Communicator Group_Size Group_Rank Peer"},
    {"rocprofv2 markers", .table = TABLE_MARKERS, .needs = "Domain ROCTX_ID Message", .name = "Message",
     .category = "Domain", .time = "Timestamp"},
    {"rocprofv3 copies", .table = TABLE_COPIES, .needs = "Direction Source_Agent_Id Start_Timestamp",
     .name = "Direction", .own = "Bytes"},
    {"copies", .table = TABLE_COPIES, .needs = "Kind Direction GPU_ID Start_Timestamp", .name = "Direction",
     .category = "Kind", .own = "Bytes"},
    {"rocprofv2 copies", .table = TABLE_COPIES, .needs = "Domain Operation Start_Timestamp", .name = "Operation"},
    {"rocprofv3 scratch", .table = TABLE_SCRATCH, .needs = "Operation Alloc_Flags Start_Timestamp",
     .name = "Operation"},
    {"rocprofv3 allocations", .table = TABLE_ALLOCATIONS, .needs = "Operation Allocation_Size Start_Timestamp",
     .name = "Operation"},
    {"rocprofv3 samples", .table = TABLE_SAMPLES, .needs = "Sample_Timestamp Instruction", .name = "Instruction",
     .time = "Sample_Timestamp"},
    {"rocprofv2 samples", .table = TABLE_SAMPLES, .needs = "Timestamp PC_Sample", .name = "PC_Sample",
     .time = "Timestamp"},
    {"rocprofv3 agents", .table = TABLE_AGENTS, .needs = "Node_Id Agent_Type", .verbatim = true,
     .own = "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Location_Id Domain Gpu_Id Name Vendor_Name "
            "Product_Name Model_Name"},
    {"stats", .table = TABLE_STATS, .needs = "Name Calls TotalDurationNs", .name = "Name", .category = "Domain",
     .verbatim = true, .own = "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev Domain"},
    {"operator summary", .table = TABLE_STATS, .needs = "Name Calls SelfGpuNs", .name = "Name", .verbatim = true,
     .own = "Name Calls SelfCpuNs SelfGpuNs TotalGpuNs"},
};

static bool spells(Str name, const char *spelling) {
    return spelling && str_eq_loosely(name, str_of(spelling));
}

/* Returns the list's spelling of `name`, which is empty if the list lacks it. */
static Str listed(const char *list, Str name) {
    for (Str rest = str_of(list ? list : ""), word; str_split(&rest, ' ', &word);)
        if (word.len && str_eq_loosely(name, word))
            return word;
    return (Str){0};
}

/* Gives the column the spelling and the type that one of these lists has for `name`, if any has. */
static bool find_listed(const char *const *lists, size_t count, Str name, Column *column) {
    for (ColumnType type = 0; type < count; type++) {
        Str known = listed(lists[type], name);
        if (known.len) {
            *column = (Column){.name = known, .native = known, .type = type};
            return true;
        }
    }
    return false;
}

/* rocprofiler-compute numbers the columns that its passes repeat, as in Wave_Size_3. Returns the name without that. */
static Str without_copy_number(Str name) {
    Str stem = name;
    while (stem.len && is_digit(stem.at[stem.len - 1]))
        stem.len--;
    return stem.len < name.len && str_strip_suffix(&stem, "_") ? stem : (Str){0};
}

/* Fills in the column if `name` is one that profilers are known to write, and says whether it is. */
static bool find_known(Str name, Generation generation, bool verbatim, Column *column) {
    for (const Alias *alias = aliases; !verbatim && alias < aliases + COUNT_OF(aliases); alias++) {
        const char *output = alias->name ? alias->name : role_column(alias->role);
        const char *usual = generation == V1 ? alias->v1 : generation == V3 ? alias->v3 : alias->v57;
        const char *spellings[] = {usual, output, alias->v1, alias->v2, alias->v3};
        Str native = {0};
        for (size_t i = 0; i < COUNT_OF(spellings); i++)
            if (spells(name, spellings[i]) && (!native.len || (str_is(name, spellings[i]) && generation == V2)))
                native = str_of(spellings[i]);
        if (native.len) {
            ColumnType type = alias->role                     ? column_for(alias->role).type
                              : strcmp(output, "Kernel_Name") ? TYPE_COUNT
                                                              : TYPE_NAME;
            *column = (Column){str_of(output), type, .role = alias->role, .native = native};
            return true;
        }
    }
    for (Role role = ROLE_ID; role < ROLE_COUNT; role++) {
        if (spells(name, role_column(role)) && (!verbatim || role == ROLE_GUID || role >= ROLE_SOURCE_ID)) {
            *column = column_for(role);
            return true;
        }
    }
    return find_listed(plain_columns, COUNT_OF(plain_columns), name, column);
}

/* A needed name that ends in '!' must be in the header itself: none of its aliases will do. */
static bool matches(const Dialect *dialect, const Strs *header, const Column *columns) {
    for (Str rest = str_of(dialect->needs), word; str_split(&rest, ' ', &word);) {
        bool very = str_strip_suffix(&word, "!"), found = false;
        for (size_t i = 0; i < header->len && !found; i++)
            found = str_eq_loosely(header->at[i], word) || (!very && str_eq(columns[i].name, word));
        if (!found)
            return false;
    }
    return true;
}

static Column describe(const Dialect *dialect, Generation generation, bool merged, Str name) {
    Column column = {.name = name, .native = name}, original = {0};
    Str own = listed(dialect->own, name), stem = without_copy_number(name);
    if (own.len) {
        column.name = column.native = own;
        find_listed(own_columns, COUNT_OF(own_columns), own, &column);
        /* An agent's Domain is a part of its PCI address. */
        column.type = dialect->table == TABLE_AGENTS && str_is(own, "Domain") ? TYPE_ID : column.type;
    } else if (!find_known(name, generation, dialect->verbatim, &column)) {
        bool has_counters = dialect->counters || (merged && dialect->table == TABLE_DISPATCHES);
        if (has_counters && !(stem.len && find_known(stem, generation, false, &original)))
            column.role = ROLE_COUNTER;
        /* An agent's properties are too many to list, and all but its names are integers. */
        column.type = column.role == ROLE_COUNTER      ? TYPE_NUMBER
                      : dialect->table == TABLE_AGENTS ? TYPE_COUNT
                                                       : original.type;
    }
    bool is_renamed = !str_eq(column.name, column.native);
    if (merged)
        column.native = name;
    if (dialect->name && str_is(column.name, dialect->name))
        column.role = ROLE_NAME;
    else if (dialect->category && str_is(column.name, dialect->category))
        column.role = ROLE_CATEGORY;
    else if (dialect->time && str_is(column.name, dialect->time))
        column.role = ROLE_START;
    else if (dialect->table == TABLE_EVENTS && str_is(column.name, "Event_ID"))
        column.role = ROLE_ID;
    else if (dialect->table == TABLE_SAMPLES && column.role == ROLE_ID)
        column = (Column){column_for(ROLE_SOURCE_DISPATCH).name, TYPE_ID, .role = ROLE_SOURCE_DISPATCH,
                          .native = column.native};
    /* A merged file's names stay as they are, whether they are rocmerge's or, after --native, the profiler's. */
    if (merged && column.role < ROLE_ID && !is_renamed)
        column.name = name;
    column.type = column.role == ROLE_NAME ? TYPE_NAME : column.type;
    return column;
}

static bool has(const Strs *header, const char *name) {
    FOR_EACH (each, *header)
        if (spells(each, name))
            return true;
    return false;
}

static const Layout *find_layout(Layouts *pool, const Strs *header, bool has_counters) {
    Column *columns = mem_new(header->len, sizeof *columns);
    for (size_t i = 0; i < header->len; i++)
        find_known(header->at[i], V2, false, &columns[i]);
    const Dialect *dialect = dialects;
    while (dialect < dialects + COUNT_OF(dialects) && !matches(dialect, header, columns))
        dialect++;
    const Layout *layout = NULL;
    if (dialect < dialects + COUNT_OF(dialects)) {
        bool merged = has(header, "Source_ID") && has(header, "Source_Host") && has(header, "Source_File");
        bool v3 = has(header, "Agent_Id") || has(header, "Process_Id") || has(header, "Kind") ||
                  has(header, "Sample_Timestamp");
        Generation generation = has(header, "Index") ? V1 : v3 ? V3 : V2;
        Layout draft = {.dialect = dialect->label,
                        .table = dialect->table,
                        .route = dialect->route,
                        .count = (uint32_t)header->len,
                        .columns = columns};
        Dialect chosen = *dialect;
        chosen.counters |= has_counters;
        bool leading = true;
        for (size_t i = 0; i < header->len; i++) {
            Str name = merged ? text_unguarded(header->at[i]) : header->at[i];
            bool is_unnamed = !name.len || str_starts(name, "Unnamed: ");
            leading &= is_unnamed;
            columns[i] = is_unnamed ? (Column){.role = leading ? ROLE_DROPPED : ROLE_UNNAMED}
                                    : describe(&chosen, generation, merged, name);
            if (!merged && columns[i].role >= ROLE_SOURCE_ID && dialect->table != TABLE_SAMPLES)
                columns[i].role = ROLE_OTHER;
        }
        if (merged)
            draft.dialect = "merged table";
        /* Merged dispatches may have the columns of rocprofv2's mixed operations, but all their rows are kernels. */
        if (merged && draft.route == ROUTE_BY_OPERATION && has(header, "Dispatch_ID"))
            draft.route = ROUTE_NONE;
        layout = layouts_add(pool, &draft);
    }
    free(columns);
    return layout;
}

const Layout *dialect_layout(Layouts *pool, const Strs *header) {
    return find_layout(pool, header, false);
}

const Layout *dialect_layout_of_args(Layouts *pool, const Strs *header) {
    return find_layout(pool, header, true);
}

bool dialect_takes_for_counter(Str name) {
    Column known;
    return name.len && name.at[0] != to_lower(name.at[0]) && !find_known(name, V2, false, &known) &&
           !str_strip_suffix(&name, "_Id");
}
