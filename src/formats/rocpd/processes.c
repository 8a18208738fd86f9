/* Finds the processes of a rocpd database, and which kinds of record each has. */
#include "formats/rocpd/merged.h"

#include "syntax/json_scan.h"
#include "syntax/json_text.h"
#include "syntax/json_tree.h"
#include "syntax/json_walk.h"

/* Most properties of an agent are in its `extdata`, and the columns fill gaps. rocpd's uuids are unreliable. */
static void read_agents(DbProbe *probe, RocpdProcess *process, int64_t node) {
    if (!probe_has_table(probe, "rocpd_info_agent"))
        return;
    sqlite3_stmt *rows =
        probe_prepare(probe, "SELECT extdata, absolute_index AS node_id, logical_index AS logical_node_id, "
                             "type, name, vendor_name, product_name, model_name, min(id) "
                             "FROM \"rocpd_info_agent$\" WHERE nid = ? GROUP BY absolute_index");
    sqlite3_bind_int64(rows, 1, node);
    while (database_step(&probe->database, rows)) {
        Buf *own = &probe->text;
        own->len = 0;
        for (int i = 1; i < sqlite3_column_count(rows) - 1; i++) {
            buf_printf(own, "%c\"%s\":", i == 1 ? '{' : ',', sqlite3_column_name(rows, i));
            json_add_string(own, database_text(rows, i));
        }
        buf_add_char(own, '}');
        v3_add_agent(&process->db.base, buf_str(own), database_text(rows, 0));
    }
    sqlite3_finalize(rows);
}

static void list_processes(DbProbe *probe) {
    probe_limit_processes(probe, probe_count_rows(probe, "rocpd_info_process"));
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT p.id, p.pid, p.nid, n.hostname, p.guid, p.environment, p.extdata "
                                              "FROM \"rocpd_info_process$\" p LEFT JOIN \"rocpd_info_node$\" n "
                                              "ON n.id = p.nid ORDER BY p.id");
    while (database_step(&probe->database, rows)) {
        RocpdProcess *process = probe_add_process(probe, sizeof *process);
        ContainerProcess *facts = &process->db.base.facts;
        process->id = sqlite3_column_int64(rows, 0);
        process->renames = str_is(json_find(database_text(rows, 6), "kernel_rename"), "true");
        facts->recorded.pid = MAX(int_or(database_text(rows, 1), -1), -1);
        facts->recorded.host = arena_copy(&facts->arena, database_text(rows, 3));
        facts->guid = arena_copy(&facts->arena, database_text(rows, 4));
        for (Str rest = database_text(rows, 5), name, value; json_next_member(&rest, &name, &value);)
            environment_take(&facts->environment, &facts->recorded, &facts->arena, name, json_unquoted(value));
        read_agents(probe, process, sqlite3_column_int64(rows, 2));
    }
    sqlite3_finalize(rows);
}

/* The id of the first or last of the process's records. False if there is none. */
static bool find_end(DbProbe *probe, const RocpdProcess *process, RocpdQuery query, const char *order, int64_t *id) {
    sqlite3_stmt *row = rocpd_select(probe, process, query, "r.id", order);
    bool found = database_step(&probe->database, row);
    if (found)
        *id = sqlite3_column_int64(row, 0);
    sqlite3_finalize(row);
    return found;
}

static RowRange find_records(DbProbe *probe, const RocpdProcess *process, RocpdQuery query) {
    RowRange range = {.last = INT64_MAX};
    range.count =
        probe_has_rows(probe, rocpd_places[query].table) && find_end(probe, process, query, "ASC", &range.first);
    if (range.count)
        find_end(probe, process, query, "DESC", &range.last);
    return range;
}

static void add_members(DbProbe *probe, RocpdProcess *process, const RocpdValues *values) {
    Container *container = probe->input->facts.container;
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT && !probe->database.failed; query++) {
        RowRange range = query == ROCPD_COUNTERS  ? values->counters
                         : query == ROCPD_METRICS ? values->metrics
                                                  : find_records(probe, process, query);
        probe_forgive_damage(probe);
        if (!range.count)
            continue;
        V3Kind kind = query == ROCPD_REGIONS && process->rccl ? V3_RCCL_CALLS : rocpd_places[query].kind;
        ContainerMember *member = v3_add_member(container, &process->db.base.facts, kind, probe->head->layouts);
        member->reader = &rocpd_reader;
        member->kind = query;
        member->begin = range.first;
        member->end = range.last;
    }
    v3_add_agents_member(container, &process->db.base, probe->head->layouts);
}

static void check_owners(DbProbe *probe) {
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT; query++) {
        const RocpdPlace *place = &rocpd_places[query];
        if (!place->process || !probe_has_rows(probe, place->table))
            continue;
        sqlite3_stmt *row =
            probe_prepare(probe,
                          "SELECT 1 FROM \"%s$\" r LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s "
                          "WHERE %s NOT IN (SELECT id FROM \"rocpd_info_process$\") LIMIT 1",
                          place->table, place->joins, place->process);
        if (probe_ask(probe, row))
            database_fail(&probe->database, "%s has rows of a process that the database does not list", place->table);
    }
}

static void check_schema(DbProbe *probe) {
    static const char *const others[] = {"rocpd_info_node",
                                         "rocpd_info_process",
                                         "rocpd_info_thread",
                                         "rocpd_info_agent",
                                         "rocpd_info_pmc",
                                         "rocpd_info_queue",
                                         "rocpd_info_kernel_symbol",
                                         "rocpd_info_stream",
                                         "rocpd_string",
                                         "rocpd_event",
                                         "rocpd_track",
                                         "rocpd_arg"};
    probe_check_version(probe, 3, 3, "only version 3 is known; convert it with 'rocpd convert -f csv'");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        probe_check_table(probe, others[i], "id");
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT; query++)
        probe_check_table(probe, rocpd_places[query].table, "id");
}

/* rocprofv3 names its streams too, but counts them apart from their ids. */
static bool names_lanes(DbProbe *probe) {
    return probe_has_table(probe, "rocpd_info_queue") && probe_has_table(probe, "rocpd_info_stream") &&
           probe_ask(probe,
                     probe_prepare(probe, "SELECT 1 FROM \"rocpd_string$\" WHERE string IN "
                                          "('rocm_kernel_dispatch', 'rocm_memory_copy', 'rocm_scratch_memory')"));
}

/* Reads the tables at hand. */
static void read_run(DbProbe *probe) {
    Container *container = probe->input->facts.container;
    size_t first = container->processes.len;
    check_schema(probe);
    if (probe_has_table(probe, SOURCES_TABLE)) {
        merged_read_run(probe);
        return;
    }
    list_processes(probe);
    bool streamed = probe_has_column(probe, "rocpd_pmc_event", "sample_id"), lanes = names_lanes(probe),
         shared = container->processes.len - first != 1;
    if (probe->database.failed)
        return;
    if (shared)
        check_owners(probe);
    IntSet shown = {0};
    uint64_t values_read = 0;
    for (size_t i = first; i < container->processes.len && !probe->database.failed; i++) {
        RocpdProcess *process = (RocpdProcess *)container->processes.at[i];
        process->shares_tables = shared;
        process->has_streamed_counts = streamed;
        process->names_lanes = lanes;
        RocpdValues values = rocpd_find_values(probe, process, &shown);
        values_read += values.counters.count + values.metrics.count;
        probe_forgive_damage(probe);
        process->rccl = rccl_find(probe, process);
        probe_forgive_damage(probe);
        add_members(probe, process, &values);
    }
    if (!probe->database.failed) {
        rocpd_note_unread_samples(probe, &shown);
        uint64_t all = values_read == UINT64_MAX ? 0 : probe_count_rows(probe, "rocpd_pmc_event");
        container_note_unread(container, all - MIN(all, values_read), STR("rocpd_pmc_event"));
        /* The last three only describe records of other tables. */
        probe_note_other_tables(probe, "metadata info_ string event track arg pmc_event region sample kernel_dispatch "
                                       "memory_copy memory_allocate graph_launch blob_event disassembly_data");
        probe_forgive_damage(probe);
    }
    intmap_free(&shown);
}

static void read_processes(DbProbe *probe) {
    for (size_t i = 0; i < probe->tables.list.len && !probe->database.failed; i++) {
        Str suffix = probe->tables.list.at[i];
        if (str_strip_prefix(&suffix, "rocpd_metadata")) {
            probe->suffix = suffix.at;
            read_run(probe);
        }
    }
}

static DbOwner find_owner(DbProbe *probe, bool is_unclear) {
    if (probe_is_of_rpd(probe, is_unclear))
        return DB_OF_ANOTHER_FORMAT;
    FOR_EACH (table, probe->tables.list)
        if (str_starts(table, "rocpd_metadata"))
            return DB_MINE;
    Str stem = file_name_parse(probe->input->name).stem;
    return is_unclear && (probe_head_holds(probe, "rocpd_metadata") || str_strip_suffix(&stem, "_results"))
               ? DB_MINE
               : DB_UNKNOWN;
}

static void free_process(ContainerProcess *facts) {
    RocpdProcess *process = (RocpdProcess *)facts;
    vec_free(&process->dispatches);
    vec_free(&process->samples);
    vec_free(&process->regions);
    rccl_free(process->rccl);
    json_decref(process->description);
    v3_process_free(facts);
}

Verdict rocpd_probe(Input *input, Head *head, Error *error) {
    static const DbFormat format = {"rocpd", find_owner, read_processes, free_process};
    return db_probe(&format, input, head, error);
}
