#include "model/dialects.h"

#include "syntax/csv_cell.h"

/* Lists of names are separated by spaces, and compared loosely: by their letters and digits, in any case. */

typedef struct {
    const char *name; /* in the output; NULL for the role's */
    Role role;
    const char *v1, *v2, *v3, *v57; /* as each generation spells it; rocprofiler-compute spells it as the output does */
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

/* Columns that keep their names. Knowing them mends their letter case, and tells them from counters. */
static const char numeric_columns[] =
    "queue-index vgpr fbar DispatchNs CompleteNs XCC_Index Group_Segment_Size Duration Graph_Exec_Id Graph_Node_Id "
    "Allocation_Size Alloc_Flags ROCTX_ID Timestamp Sample_Timestamp Exec_Mask Shader_Engines Wave_Count";
static const char text_columns[] = "sig obj Kind Domain Function Operation Direction Address Message Instruction "
                                   "Instruction_Comment PC_Sample GPU_Address";

typedef enum { V1, V2, V3 } Generation;

typedef struct {
    const char *label;
    Table table;
    Route route;
    const char *needs;                  /* the columns that tell it, by any of their names */
    const char *name, *category, *time; /* the columns with those roles; `time` where there is no Start_Timestamp */
    const char *own;                    /* spellings of its own */
    bool counters;                      /* any other column is a counter */
    bool verbatim;                      /* its columns only look like the others' */
} Dialect;

#define KERNELS .table = TABLE_DISPATCHES, .name = "Kernel_Name"

/* The first that matches wins. */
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
    {"API calls", .table = TABLE_API, .route = ROUTE_BY_DOMAIN, .needs = "Domain Function Start_Timestamp",
     .name = "Function", .category = "Domain"},
    {"rocprofv2 markers", .table = TABLE_MARKERS, .needs = "Domain ROCTX_ID Message", .name = "Message",
     .category = "Domain", .time = "Timestamp"},
    {"rocprofv3 copies", .table = TABLE_COPIES, .needs = "Direction Source_Agent_Id Start_Timestamp",
     .name = "Direction"},
    {"copies", .table = TABLE_COPIES, .needs = "Kind Direction GPU_ID Start_Timestamp", .name = "Direction"},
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

/* The list's spelling of `name`, or an empty one. */
static Str listed(const char *list, Str name) {
    for (Str rest = str_of(list ? list : ""), word; str_split(&rest, ' ', &word);)
        if (word.len && str_eq_loosely(name, word))
            return word;
    return (Str){0};
}

static bool is_numeric_role(Role role) {
    return role != ROLE_GUID && role != ROLE_COUNTER_NAME && role != ROLE_ARGS && role != ROLE_SOURCE_HOST &&
           role != ROLE_SOURCE_FILE && role != ROLE_SOURCE_PASS;
}

/* rocprofiler-compute's join leaves copies of its passes' other columns, as Wave_Size_3. */
static Str without_copy_number(Str name) {
    Str stem = name;
    while (stem.len && is_digit(stem.at[stem.len - 1]))
        stem.len--;
    return stem.len < name.len && str_strip_suffix(&stem, "_") ? stem : (Str){0};
}

/* Fills in the column if profilers know it. */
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
            *column = (Column){str_of(output), native, alias->role, strcmp(output, "Kernel_Name") != 0};
            return true;
        }
    }
    for (Role role = ROLE_ID; role < ROLE_COUNT; role++) {
        if (spells(name, role_column(role)) && (!verbatim || role == ROLE_GUID || role >= ROLE_SOURCE_ID)) {
            *column = (Column){str_of(role_column(role)), str_of(role_column(role)), role, is_numeric_role(role)};
            return true;
        }
    }
    Str numeric = listed(numeric_columns, name), known = numeric.len ? numeric : listed(text_columns, name);
    if (known.len)
        *column = (Column){known, known, ROLE_OTHER, numeric.len > 0};
    return known.len > 0;
}

/* A needed name that ends in '!' must be there under that very spelling, loosely. */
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

static bool is_unnamed(Str name) {
    return !name.len || str_starts(name, "Unnamed: ");
}

static Column describe(const Dialect *dialect, Generation generation, bool merged, Str name) {
    Column column = {name, name, ROLE_OTHER, false}, original;
    Str own = listed(dialect->own, name), stem = without_copy_number(name);
    if (own.len) {
        column.name = column.native = own;
        column.numeric = dialect->table == TABLE_STATS && !str_is(own, "Name") && !str_is(own, "Domain");
    } else if (!find_known(name, generation, dialect->verbatim, &column) &&
               (dialect->counters || (merged && dialect->table == TABLE_DISPATCHES)) &&
               !(stem.len && find_known(stem, generation, false, &original))) {
        column = (Column){name, name, ROLE_COUNTER, true};
    }
    /* A merged file's names are final: --native kept the producer's, and any other is already the output's. */
    if (merged && column.role < ROLE_ID && str_eq(column.name, column.native))
        column.name = name;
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
        column = (Column){str_of(role_column(ROLE_SOURCE_DISPATCH)), column.native, ROLE_SOURCE_DISPATCH, true};
    return column;
}

static bool has(const Strs *header, const char *name) {
    VEC_EACH (each, *header)
        if (spells(*each, name))
            return true;
    return false;
}

/* A merged table may mix dialects, and so have columns that would tell a narrower one. */
static void settle_merged(Layout *draft, const Strs *header) {
    if (draft->route == ROUTE_BY_OPERATION && has(header, "Dispatch_ID"))
        draft->route = ROUTE_NONE;
    draft->dialect = "merged table";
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
            Str name = header->at[i];
            name = str_from(name, merged && str_starts(name, "'") && text_needs_guard(name));
            leading &= is_unnamed(name);
            columns[i] = is_unnamed(name) ? (Column){.role = leading ? ROLE_DROPPED : ROLE_UNNAMED}
                                          : describe(&chosen, generation, merged, name);
            if (!merged && columns[i].role >= ROLE_SOURCE_ID && dialect->table != TABLE_SAMPLES)
                columns[i].role = ROLE_OTHER;
        }
        if (merged)
            settle_merged(&draft, header);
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
