/* The tables of rocpd's schema 3, with their columns in its order, and our own views of them. '$' stands for the suffix
 * of the tables' names. */
#include "formats/rocpd/merged.h"

/* clang-format off */
#define REFERS(table) " REFERENCES rocpd_" table "$ (id), "
#define OWNER "nid INTEGER NOT NULL" REFERS("info_node") "pid INTEGER NOT NULL" REFERS("info_process")
#define THREAD "tid INTEGER" REFERS("info_thread")
#define AGENT(column) column " INTEGER" REFERS("info_agent")
#define STRING(column) column " INTEGER" REFERS("string")
#define EVENT "event_id INTEGER" REFERS("event")
#define LANES "queue_id INTEGER" REFERS("info_queue") "stream_id INTEGER" REFERS("info_stream")
#define SPAN "start BIGINT NOT NULL, \"end\" BIGINT NOT NULL, "
#define JSON(column) column " TEXT NOT NULL DEFAULT '{}'"
#define EXTDATA JSON("extdata")
#define OF_KERNEL \
    OWNER THREAD AGENT("agent_id") "kernel_id INTEGER NOT NULL" REFERS("info_kernel_symbol") \
    "dispatch_id INTEGER NOT NULL, " LANES SPAN "private_segment_size INTEGER, group_segment_size INTEGER, " \
    "workgroup_size_x INTEGER NOT NULL, workgroup_size_y INTEGER NOT NULL, workgroup_size_z INTEGER NOT NULL, " \
    "grid_size_x INTEGER NOT NULL, grid_size_y INTEGER NOT NULL, grid_size_z INTEGER NOT NULL, " \
    STRING("region_name_id") EVENT EXTDATA

const DbTableInfo db_tables[DB_TABLE_COUNT] = {
    [DB_DISPATCHES] = {"rocpd_kernel_dispatch", OF_KERNEL},
    [DB_EXTRA_DISPATCHES] = {"rocpd_rocmerge_extra_dispatch", OF_KERNEL},
    [DB_COPIES] = {"rocpd_memory_copy",
        OWNER THREAD SPAN STRING("name_id") AGENT("dst_agent_id") "dst_address INTEGER, " AGENT("src_agent_id")
        "src_address INTEGER, size INTEGER NOT NULL, " LANES STRING("region_name_id") EVENT EXTDATA},
    [DB_ALLOCATIONS] = {"rocpd_memory_allocate",
        OWNER THREAD AGENT("agent_id") "type TEXT, level TEXT, " SPAN "address INTEGER, size INTEGER NOT NULL, "
        LANES EVENT EXTDATA},
    [DB_REGIONS] = {"rocpd_region", OWNER THREAD SPAN STRING("name_id") EVENT EXTDATA},
    [DB_SAMPLES] = {"rocpd_sample",
        "track_id INTEGER NOT NULL" REFERS("track") "timestamp BIGINT NOT NULL, " EVENT EXTDATA},
    [DB_EVENTS] = {"rocpd_event",
        STRING("category_id") "stack_id INTEGER, parent_stack_id INTEGER, correlation_id INTEGER, "
        JSON("call_stack") ", " JSON("line_info") ", " EXTDATA},
    [DB_VALUES] = {"rocpd_pmc_event", EVENT "pmc_id INTEGER NOT NULL" REFERS("info_pmc") "value REAL, " EXTDATA},
    [DB_ARGUMENTS] = {"rocpd_arg",
        EVENT "position INTEGER NOT NULL, type TEXT NOT NULL, name TEXT NOT NULL, value TEXT, " EXTDATA},
    [DB_METADATA] = {"rocpd_metadata", "tag TEXT NOT NULL, value TEXT NOT NULL"},
    [DB_STRINGS] = {"rocpd_string", "string TEXT NOT NULL"},
    [DB_NODES] = {"rocpd_info_node",
        "hash BIGINT NOT NULL, machine_id TEXT NOT NULL, system_name TEXT, hostname TEXT, \"release\" TEXT, "
        "version TEXT, hardware_name TEXT, domain_name TEXT"},
    [DB_PROCESSES] = {"rocpd_info_process",
        "nid INTEGER NOT NULL" REFERS("info_node") "ppid INTEGER, pid INTEGER NOT NULL, init BIGINT, fini BIGINT, "
        "start BIGINT, \"end\" BIGINT, command TEXT, " JSON("environment") ", " EXTDATA},
    [DB_THREADS] = {"rocpd_info_thread",
        "nid INTEGER NOT NULL" REFERS("info_node") "ppid INTEGER, pid INTEGER NOT NULL" REFERS("info_process")
        "tid INTEGER NOT NULL, name TEXT, start BIGINT, \"end\" BIGINT, " EXTDATA},
    [DB_AGENTS] = {"rocpd_info_agent",
        OWNER "type TEXT, absolute_index INTEGER, logical_index INTEGER, type_index INTEGER, uuid INTEGER, name TEXT, "
        "model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT, " EXTDATA},
    [DB_QUEUES] = {"rocpd_info_queue", OWNER "name TEXT, " EXTDATA},
    [DB_STREAMS] = {"rocpd_info_stream", OWNER "name TEXT, " EXTDATA},
    [DB_COUNTERS] = {"rocpd_info_pmc",
        OWNER AGENT("agent_id") "target_arch TEXT, event_code INTEGER, instance_id INTEGER, name TEXT NOT NULL, "
        "symbol TEXT NOT NULL, description TEXT, long_description TEXT, component TEXT, units TEXT, value_type TEXT, "
        "block TEXT, expression TEXT, is_constant INTEGER, is_derived INTEGER, " EXTDATA},
    [DB_CODE_OBJECTS] = {"rocpd_info_code_object",
        OWNER AGENT("agent_id") "uri TEXT, load_base BIGINT, load_size BIGINT, load_delta BIGINT, storage_type TEXT, "
        EXTDATA},
    [DB_SYMBOLS] = {"rocpd_info_kernel_symbol",
        OWNER "code_object_id INTEGER NOT NULL" REFERS("info_code_object") "kernel_name TEXT, display_name TEXT, "
        "kernel_object INTEGER, kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER, "
        "group_segment_size INTEGER, private_segment_size INTEGER, sgpr_count INTEGER, arch_vgpr_count INTEGER, "
        "accum_vgpr_count INTEGER, " EXTDATA},
    [DB_TRACKS] = {"rocpd_track", OWNER THREAD STRING("name_id") EXTDATA},
    [DB_SOURCES] = {SOURCES_TABLE,
        "rank INTEGER, host TEXT, pid INTEGER, gpus TEXT, file TEXT, description TEXT NOT NULL, agents TEXT NOT NULL"},
};

/* Each view calls the table of its records `r`. Optiq asks them for the file's guid, and not for a source's. */
#define WHO "r.id, substr('$', 2) AS guid, s.id AS source_id, s.rank, s.host, p.pid, t.tid, " \
    "c.string AS category, "
#define WHEN ", r.start, r.\"end\", r.\"end\" - r.start AS duration"
/* In the tables, 0 is no link. A join on that would pair each such record with all others. */
#define LINK ", nullif(e.stack_id, 0) AS stack_id, r.event_id"
#define LAST LINK ", r.extdata"
#define JOIN(table, alias, id) " LEFT JOIN rocpd_" table "$ " alias " ON " alias ".id = " id
#define OWNED_BY(row) JOIN("event", "e", "r.event_id") JOIN("string", "c", "e.category_id") \
    JOIN("info_process", "p", row ".pid") JOIN("rocmerge_source", "s", row ".pid") JOIN("info_thread", "t", row ".tid")
#define DISPATCH "a.type_index AS gpu, r.dispatch_id, r.kernel_id"
#define OF_DISPATCH OWNED_BY("r") JOIN("info_kernel_symbol", "k", "r.kernel_id") JOIN("info_agent", "a", "r.agent_id")
#define STREAM JOIN("info_stream", "st", "r.stream_id")
#define COUNTERS_OF(table) \
    "SELECT " WHO "k.display_name AS kernel_name, " DISPATCH WHEN ", n.name AS counter_name, v.value" LINK \
    " FROM rocpd_pmc_event$ v JOIN rocpd_" table "$ r ON r.id = v.event_id" OF_DISPATCH \
    JOIN("info_pmc", "n", "v.pmc_id")

const DbTableInfo db_views[] = {
    {"sources", "SELECT id AS source_id, rank, host, pid, gpus, file FROM " SOURCES_TABLE "$"},
    {"kernels",
        "SELECT " WHO "k.display_name AS name, " DISPATCH ", q.name AS queue, st.name AS stream" WHEN ", "
        "r.grid_size_x AS grid_x, r.grid_size_y AS grid_y, r.grid_size_z AS grid_z, r.workgroup_size_x AS workgroup_x, "
        "r.workgroup_size_y AS workgroup_y, r.workgroup_size_z AS workgroup_z, r.group_segment_size AS lds_size, "
        "r.private_segment_size AS scratch_size, k.arch_vgpr_count AS vgpr_count, k.accum_vgpr_count, k.sgpr_count"
        LAST " FROM rocpd_kernel_dispatch$ r" OF_DISPATCH JOIN("info_queue", "q", "r.queue_id") STREAM},
    {"counters_collection", COUNTERS_OF("kernel_dispatch")},
    {"extra_counters", COUNTERS_OF("rocmerge_extra_dispatch")},
    {"regions",
        "SELECT " WHO "n.string AS name" WHEN LAST " FROM rocpd_region$ r" OWNED_BY("r")
        JOIN("string", "n", "r.name_id")},
    {"samples",
        "SELECT " WHO "n.string AS name, r.timestamp" LAST " FROM rocpd_sample$ r" JOIN("track", "k", "r.track_id")
        OWNED_BY("k") JOIN("string", "n", "k.name_id")},
    {"memory_copies",
        "SELECT " WHO "n.string AS name, st.name AS stream_name" WHEN ", nullif(r.size, 0) AS size, "
        "a.type AS src_agent_type, a.type_index AS src_agent_type_index, b.type AS dst_agent_type, "
        "b.type_index AS dst_agent_type_index" LAST " FROM rocpd_memory_copy$ r" OWNED_BY("r")
        JOIN("string", "n", "r.name_id") JOIN("info_agent", "a", "r.src_agent_id")
        JOIN("info_agent", "b", "r.dst_agent_id") STREAM},
    {"memory_allocations",
        "SELECT " WHO "r.type, r.level, a.type AS agent_type, a.type_index AS agent_type_index" WHEN
        ", r.address, r.size" LAST " FROM rocpd_memory_allocate$ r" OWNED_BY("r") JOIN("info_agent", "a", "r.agent_id")},
    {0},
};
/* clang-format on */

void fields_of_layout(const Layout *layout, Field *fields) {
    static const NamedField named[] = {{"Kind", ROLE_CATEGORY},
                                       {"LDS_Per_Workgroup", FIELD_LDS},
                                       {"Scratch_Per_Workitem", FIELD_SCRATCH},
                                       {"Arch_VGPR", FIELD_VGPRS},
                                       {"Accum_VGPR", FIELD_ACCUM_VGPRS},
                                       {"SGPR", FIELD_SGPRS},
                                       {"Allocation_Size", FIELD_SIZE},
                                       {"Bytes", FIELD_SIZE}};
    bool taken[FIELD_COUNT] = {[ROLE_CATEGORY] = layout_has(layout, ROLE_CATEGORY)};
    for (uint32_t i = 0; i < layout->count; i++) {
        fields[i] = layout->columns[i].role;
        for (const NamedField *known = named; fields[i] == ROLE_OTHER && known < named + COUNT_OF(named); known++) {
            if (!taken[known->field] && str_is(layout->columns[i].name, known->name)) {
                fields[i] = known->field;
                taken[known->field] = true;
            }
        }
    }
}
