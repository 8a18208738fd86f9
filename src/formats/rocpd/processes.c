/* Finds the processes of a rocpd database, and which kinds of record each has. */
#include "formats/rocpd/probe.h"

#include "syntax/json_scan.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

#include <inttypes.h>

/* Most properties of an agent are in its `extdata`, and the columns fill gaps. rocpd's uuids are unreliable. */
static void read_agents(RocpdProbe *probe, RocpdProcess *process, int64_t node) {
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
        v3_add_agent(&process->base, buf_str(own), database_text(rows, 0));
    }
    sqlite3_finalize(rows);
}

static void list_processes(RocpdProbe *probe) {
    size_t count = (size_t)probe_ask(probe, probe_prepare(probe, "SELECT count(*) FROM \"rocpd_info_process$\""));
    if (probe->input->facts.container->processes.len + count > MAX_SOURCES && !probe->database.failed) {
        database_fail(&probe->database, "it holds over 900,000 sources, which is the limit");
        probe->database.damaged = false;
    }
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT p.id, p.pid, p.nid, n.hostname, p.guid, p.environment, p.extdata "
                                              "FROM \"rocpd_info_process$\" p LEFT JOIN \"rocpd_info_node$\" n "
                                              "ON n.id = p.nid ORDER BY p.id");
    while (database_step(&probe->database, rows)) {
        RocpdProcess *process = v3_process_new(probe->input->facts.container, sizeof *process);
        ContainerProcess *facts = &process->base.facts;
        process->suffix = arena_copy(&facts->arena, str_of(probe->suffix)).at;
        process->id = sqlite3_column_int64(rows, 0);
        process->renames = str_is(json_find(database_text(rows, 6), "kernel_rename"), "true");
        process->is_cut_off = probe->is_cut_off;
        facts->recorded.pid = MAX(int_or(database_text(rows, 1), -1), -1);
        facts->recorded.host = arena_copy(&facts->arena, database_text(rows, 3));
        facts->guid = arena_copy(&facts->arena, database_text(rows, 4));
        for (Str rest = database_text(rows, 5), name, value; json_next_member(&rest, &name, &value);)
            environment_take(&facts->environment, &facts->recorded, &facts->arena, name, json_unquoted(value));
        read_agents(probe, process, sqlite3_column_int64(rows, 2));
    }
    sqlite3_finalize(rows);
}

static int compare_runs(const void *a, const void *b) {
    const DispatchRun *x = a, *y = b;
    return x->event != y->event ? ORDER(x->event, y->event) : ORDER(x->row, y->row);
}

static void index_dispatches(RocpdProbe *probe, RocpdProcess *process) {
    sqlite3_stmt *rows =
        probe_prepare(probe,
                      "SELECT event_id, id FROM \"rocpd_kernel_dispatch$\" WHERE event_id >= 0 AND id >= 0 "
                      "AND (%d OR +pid = %" PRId64 ") ORDER BY id",
                      !process->shares_tables, process->id);
    while (database_step(&probe->database, rows)) {
        DispatchRun one = {MAX(sqlite3_column_int64(rows, 0), 0), MAX(sqlite3_column_int64(rows, 1), 0), 1};
        DispatchRun *last = process->runs.len ? &process->runs.at[process->runs.len - 1] : NULL;
        if (last && one.event - last->event == last->length && one.row - last->row == last->length)
            last->length++;
        else
            vec_push(&process->runs, one);
    }
    sqlite3_finalize(rows);
    vec_sort(&process->runs, compare_runs);
}

/* The id of the first or last of the process's records. False if there is none. */
static bool find_end(RocpdProbe *probe, const RocpdProcess *process, RocpdQuery query, const char *order, int64_t *id) {
    Buf *sql = &probe->text;
    sql->len = 0;
    rocpd_add_source(sql, process, query);
    if (query == ROCPD_COUNTERS && process->has_stray_counts)
        buf_printf(sql, " AND r.event_id IN (SELECT event_id FROM \"rocpd_kernel_dispatch$\" WHERE pid = %" PRId64 ")",
                   process->id);
    sqlite3_stmt *row = probe_prepare(probe, "SELECT r.id%s ORDER BY r.id %s LIMIT 1", buf_text(sql), order);
    bool found = database_step(&probe->database, row);
    if (found)
        *id = sqlite3_column_int64(row, 0);
    sqlite3_finalize(row);
    return found;
}

/* With --salvage, a damaged table is given up, and the others are still read. */
static void forgive_damage(RocpdProbe *probe) {
    Database *database = &probe->database;
    if (database->failed && database->damaged && probe->head->salvage && database->allowance >= 0) {
        incident_note(&probe->input->learning.dropped_above, 0, database->reason);
        database->failed = false;
    }
}

static void add_members(RocpdProbe *probe, RocpdProcess *process) {
    Container *container = probe->input->facts.container;
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT && !probe->database.failed; query++) {
        int64_t first = 0, last = INT64_MAX;
        bool possible = probe_has_rows(probe, rocpd_places[query].table) &&
                        (query != ROCPD_COUNTERS || probe_has_rows(probe, "rocpd_kernel_dispatch"));
        if (possible && find_end(probe, process, query, "ASC", &first)) {
            find_end(probe, process, query, "DESC", &last);
            forgive_damage(probe);
            if (query == ROCPD_COUNTERS)
                index_dispatches(probe, process);
            ContainerMember *member =
                v3_add_member(container, &process->base.facts, rocpd_places[query].kind, probe->head->layouts);
            member->reader = &rocpd_reader;
            member->kind = query;
            member->begin = first;
            member->end = last;
        }
        forgive_damage(probe);
    }
    v3_add_agents_member(container, &process->base, probe->head->layouts);
}

/* Notes the rows of the query's table that fail `condition` as not read. True if there are any. */
static bool note_unread(RocpdProbe *probe, RocpdQuery query, const char *condition) {
    const RocpdPlace *place = &rocpd_places[query];
    if (!probe_has_rows(probe, place->table))
        return false;
    sqlite3_stmt *row = probe_prepare(
        probe,
        "SELECT count(*) FROM \"%s$\" r LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s WHERE (%s) IS NOT 1",
        place->table, place->joins, condition);
    int64_t count = probe_ask(probe, row);
    container_note_unread(probe->input->facts.container, (uint64_t)count, str_of(place->table));
    return count > 0;
}

/* Notes the counter values that belong to no dispatch. Those were sampled over time, and no output table takes them. */
static bool note_stray_counts(RocpdProbe *probe, bool streamed) {
    if (!probe_has_rows(probe, "rocpd_kernel_dispatch"))
        return note_unread(probe, ROCPD_COUNTERS, "0");
#define OF_A_DISPATCH "r.event_id IN (SELECT event_id FROM \"rocpd_kernel_dispatch$\")"
    return probe_has_rows(probe, "rocpd_sample") &&
           note_unread(probe, ROCPD_COUNTERS, streamed ? "r.sample_id IS NULL AND " OF_A_DISPATCH : OF_A_DISPATCH);
}

static void check_owners(RocpdProbe *probe) {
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

void probe_read_processes(RocpdProbe *probe) {
    const Container *container = probe->input->facts.container;
    size_t first = container->processes.len;
    probe_check_schema(probe);
    list_processes(probe);
    bool streamed = probe_check_table(probe, "rocpd_pmc_event", "sample_id"),
         shared = container->processes.len - first != 1;
    if (probe->database.failed)
        return;
    if (shared)
        check_owners(probe);
    note_unread(probe, ROCPD_INSTANTS, rocpd_places[ROCPD_INSTANTS].condition);
    bool stray = note_stray_counts(probe, streamed);
    forgive_damage(probe);
    for (size_t i = first; i < container->processes.len && !probe->database.failed; i++) {
        RocpdProcess *process = (RocpdProcess *)container->processes.at[i];
        process->shares_tables = shared;
        process->has_stray_counts = stray || shared;
        process->has_streamed_counts = streamed;
        add_members(probe, process);
    }
}
