/* Where rocpd keeps each field of each kind of record. */
#include "formats/rocpd/rocpd.h"

#include <inttypes.h>

const RocpdPlace rocpd_places[ROCPD_QUERY_COUNT] = {
    [ROCPD_KERNELS] = {V3_KERNELS, "rocpd_kernel_dispatch", "", NULL, "r.pid", "KERNEL_DISPATCH"},
    [ROCPD_COUNTERS] = {V3_COUNTERS, "rocpd_pmc_event", NULL, NULL, NULL, NULL},
    [ROCPD_REGIONS] = {V3_CALLS, "rocpd_region", "", NULL, "r.pid", NULL},
    /* rocpd stores a call or a marker that took no time as a sample. */
    [ROCPD_INSTANTS] = {V3_CALLS, "rocpd_sample",
                        "LEFT JOIN \"rocpd_track$\" t ON t.id = r.track_id "
                        "LEFT JOIN \"rocpd_string$\" c ON c.id = e.category_id",
                        "(substr(c.string, 1, 100) LIKE '%API%' OR c.string = 'OMPT')", "t.pid", NULL},
    [ROCPD_COPIES] = {V3_COPIES, "rocpd_memory_copy", "", NULL, "r.pid", "MEMORY_COPY"},
    [ROCPD_ALLOCATIONS] = {V3_ALLOCATIONS, "rocpd_memory_allocate", "", "r.level IS NOT 'SCRATCH'", "r.pid",
                           "MEMORY_ALLOCATION"},
    [ROCPD_SCRATCH] = {V3_SCRATCH, "rocpd_memory_allocate", "", "r.level IS 'SCRATCH'", "r.pid", "SCRATCH_MEMORY"},
    [ROCPD_METRICS] = {V3_METRICS, "rocpd_pmc_event", NULL, NULL, NULL, NULL},
};

const char *const rocpd_lookups[LOOKUP_COUNT] = {
    [IN_STRINGS] = "SELECT string FROM \"rocpd_string$\" WHERE id = ?",
    [IN_THREADS] = "SELECT tid FROM \"rocpd_info_thread$\" WHERE id = ?",
    [IN_AGENTS] = "SELECT 'Agent ' || coalesce(logical_index, absolute_index) FROM \"rocpd_info_agent$\" WHERE id = ?",
    [IN_SYMBOLS] = ("SELECT coalesce(nullif(display_name, ''), kernel_name), group_segment_size, arch_vgpr_count, "
                    "accum_vgpr_count, sgpr_count FROM \"rocpd_info_kernel_symbol$\" WHERE id = ?"),
    [IN_COUNTERS] = "SELECT name FROM \"rocpd_info_pmc$\" WHERE id = ?",
    [IN_METRICS] =
        ("SELECT CAST(p.name AS TEXT), a.type_index FROM \"rocpd_info_pmc$\" p LEFT JOIN \"rocpd_info_agent$\" a "
         "ON a.id = p.agent_id AND a.type = 'GPU' WHERE p.id = ?"),
    [IN_QUEUES] = "SELECT name FROM \"rocpd_info_queue$\" WHERE id = ?",
    [IN_STREAMS] = "SELECT name FROM \"rocpd_info_stream$\" WHERE id = ?",
};

/* FIELD_COMMENT holds a string's id or a JSON object, from which the reader takes a name or flags. */
/* clang-format off */
#define SPAN {"r.start", ROLE_START, AS_IS}, {"r.\"end\"", ROLE_END, AS_IS}, {"r.tid", ROLE_TID, IN_THREADS}
#define LINK {"e.stack_id", ROLE_CORRELATION, AS_IS}
#define CALL {"e.category_id", ROLE_CATEGORY, IN_STRINGS}, {"e.extdata", FIELD_COMMENT, AS_IS}, LINK
#define MEMORY {"r.agent_id", ROLE_AGENT, IN_AGENTS}, {"r.size", FIELD_SIZE, AS_IS}, SPAN, LINK

const RocpdColumn rocpd_columns[ROCPD_QUERY_COUNT][ROCPD_MOST_COLUMNS] = {
    [ROCPD_KERNELS] = {
        {"r.agent_id", ROLE_AGENT, IN_AGENTS}, {"r.group_segment_size", FIELD_LDS, AS_IS},
        {"r.kernel_id", ROLE_KERNEL_ID, IN_SYMBOLS},
        {"r.dispatch_id", ROLE_ID, AS_IS}, {"r.queue_id", ROLE_QUEUE, AS_IS},
        {"r.stream_id", ROLE_STREAM, AS_IS}, SPAN, {"r.private_segment_size", FIELD_SCRATCH, AS_IS},
        {"r.workgroup_size_x", ROLE_WORKGROUP_X, AS_IS}, {"r.workgroup_size_y", ROLE_WORKGROUP_Y, AS_IS},
        {"r.workgroup_size_z", ROLE_WORKGROUP_Z, AS_IS}, {"r.grid_size_x", ROLE_GRID_X, AS_IS},
        {"r.grid_size_y", ROLE_GRID_Y, AS_IS}, {"r.grid_size_z", ROLE_GRID_Z, AS_IS},
        {"r.region_name_id", FIELD_COMMENT, AS_IS}, LINK},
    [ROCPD_REGIONS] = {{"r.name_id", ROLE_NAME, IN_STRINGS}, SPAN, CALL},
    [ROCPD_INSTANTS] = {
        {"t.name_id", ROLE_NAME, IN_STRINGS}, {"r.timestamp", ROLE_START, AS_IS}, {"r.timestamp", ROLE_END, AS_IS},
        {"t.tid", ROLE_TID, IN_THREADS}, CALL},
    [ROCPD_COPIES] = {
        {"r.name_id", ROLE_NAME, IN_STRINGS}, {"r.stream_id", ROLE_STREAM, AS_IS}, {"r.size", FIELD_SIZE, AS_IS},
        {"r.src_agent_id", ROLE_AGENT, IN_AGENTS}, {"r.dst_agent_id", ROLE_TO_AGENT, IN_AGENTS}, SPAN, LINK},
    [ROCPD_ALLOCATIONS] = {
        {"'MEMORY_ALLOCATION_' || CASE r.level WHEN 'VIRTUAL' THEN 'VMEM_' ELSE '' END || "
         "CASE r.type WHEN 'ALLOC' THEN 'ALLOCATE' ELSE r.type END", ROLE_NAME, AS_IS},
        {"printf('0x%016x', r.address)", FIELD_ADDRESS, AS_IS}, MEMORY},
    [ROCPD_SCRATCH] = {
        {"'SCRATCH_MEMORY_' || CASE r.type WHEN 'RECLAIM' THEN 'ASYNC_RECLAIM' ELSE r.type END", ROLE_NAME, AS_IS},
        {"r.queue_id", ROLE_QUEUE, AS_IS}, {"r.extdata", FIELD_COMMENT, AS_IS}, MEMORY},
};
/* clang-format on */

void rocpd_add_source(Buf *sql, const RocpdProcess *process, RocpdQuery query) {
    const RocpdPlace *place = &rocpd_places[query];
    buf_printf(sql, " FROM \"%s$\" r NOT INDEXED", place->table);
    if (place->joins)
        buf_printf(sql, " LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s", place->joins);
    buf_printf(sql, " WHERE %s", place->condition ? place->condition : "1");
    if (process->shares_tables && place->process)
        buf_printf(sql, " AND +%s = %" PRId64, place->process, process->id);
    if (!place->joins && process->has_streamed_counts)
        buf_add_text(sql, " AND r.sample_id IS NULL");
}

sqlite3_stmt *rocpd_select(DbProbe *probe, const RocpdProcess *process, RocpdQuery query, const char *columns,
                           const char *order) {
    probe->text.len = 0;
    rocpd_add_source(&probe->text, process, query);
    return probe_prepare(probe, "SELECT %s%s ORDER BY r.id %s", columns, buf_text(&probe->text), order);
}
