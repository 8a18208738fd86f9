/* Checks a rocpd database, and finds its processes and what each recorded. */
#include "read/file_names.h"
#include "read/rocpd.h"
#include "syntax/json_scan.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

#include <inttypes.h>

#define SCHEMA_VERSION "3"

typedef struct {
    Input *input;
    Head *head;
    Database database;
    Names tables, views;
    const char *suffix; /* of the tables at hand */
    bool torn, unknown_version;
    Buf text;
} Probe;

static sqlite3_stmt *prepare(Probe *probe, const char *sql) {
    return database_prepare(&probe->database, sql, probe->suffix);
}

/* The first cell of the query's first row, or 0. */
static int64_t ask(Probe *probe, const char *sql) {
    sqlite3_stmt *statement = prepare(probe, sql);
    int64_t answer = database_step(&probe->database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return answer;
}

static Buf *new_text(Probe *probe) {
    probe->text.len = 0;
    return &probe->text;
}

static bool has_table(Probe *probe, const char *table) {
    buf_printf(new_text(probe), "%s%s", table, probe->suffix);
    return names_find(&probe->tables, buf_str(&probe->text)) != NOT_FOUND;
}

static bool has_rows(Probe *probe, const char *table) {
    if (!has_table(probe, table))
        return false;
    buf_printf(new_text(probe), "SELECT 1 FROM \"%s$\" LIMIT 1", table);
    return ask(probe, buf_text(&probe->text));
}

static void list_tables(Probe *probe) {
    sqlite3_stmt *rows = prepare(
        probe, "SELECT name, type = 'table' FROM sqlite_master WHERE type IN ('table', 'view') AND name GLOB 'rocpd_*' "
               "AND name NOT GLOB '*[^A-Za-z0-9_-]*' ORDER BY name");
    while (database_step(&probe->database, rows))
        names_add(sqlite3_column_int(rows, 1) ? &probe->tables : &probe->views, str_of(database_text(rows, 0).at));
    sqlite3_finalize(rows);
}

/* A computed column is code that the file supplies, and without its key a table is scanned for every look-up. Returns
 * whether the table has the `wanted` column. */
static bool check_table(Probe *probe, const char *table, const char *wanted) {
    if (!has_table(probe, table)) {
        if (names_find(&probe->views, buf_str(&probe->text)) != NOT_FOUND)
            database_fail(&probe->database, "its %s is a view, where rocpd has a table", table);
        return false;
    }
    buf_printf(new_text(probe), "PRAGMA table_xinfo(\"%s$\")", table);
    sqlite3_stmt *columns = prepare(probe, buf_text(&probe->text));
    bool keyed = false, computed = false, found = false;
    while (database_step(&probe->database, columns)) {
        Str name = database_text(columns, 1);
        keyed |= str_is_nocase(name, "id") && sqlite3_column_int(columns, 5) == 1;
        computed |= sqlite3_column_int(columns, 6) != 0;
        found |= wanted && str_is_nocase(name, wanted);
    }
    sqlite3_finalize(columns);
    if (!keyed || computed)
        database_fail(&probe->database, "its table %s %s, unlike rocpd's", table,
                      computed ? "has a computed column" : "is not keyed by id");
    return found;
}

static void check_version(Probe *probe) {
    check_table(probe, "rocpd_metadata", NULL);
    sqlite3_stmt *row = prepare(probe, "SELECT value FROM \"rocpd_metadata$\" WHERE tag = 'schema_version'");
    Str version = database_step(&probe->database, row) ? database_text(row, 0) : STR("none");
    if (!probe->database.failed && !str_is(version, SCHEMA_VERSION) && !str_starts(version, SCHEMA_VERSION ".")) {
        probe->unknown_version = true;
        database_fail(&probe->database,
                      "its rocpd schema version is %.16s, and only version " SCHEMA_VERSION
                      " is known; convert it with 'rocpd convert -f csv'",
                      version.at);
    }
    sqlite3_finalize(row);
}

static void check_tables(Probe *probe) {
    static const char *const others[] = {"rocpd_info_node",  "rocpd_info_process", "rocpd_info_thread",
                                         "rocpd_info_agent", "rocpd_info_pmc",     "rocpd_info_kernel_symbol",
                                         "rocpd_string",     "rocpd_event",        "rocpd_track"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        check_table(probe, others[i], NULL);
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT; query++)
        check_table(probe, rocpd_places[query].table, NULL);
}

static void free_process(Part *process) {
    vec_free(&((RocpdProcess *)process)->runs);
    v3_process_free(process);
}

/* An agent's own columns are always there, and `extdata` has the rest. The uuids are not to be trusted. */
static void read_agents(Probe *probe, RocpdProcess *process, int64_t node) {
    if (!has_table(probe, "rocpd_info_agent"))
        return;
    sqlite3_stmt *rows = prepare(probe, "SELECT extdata, absolute_index AS node_id, logical_index AS logical_node_id, "
                                        "type, name, vendor_name, product_name, model_name, min(id) "
                                        "FROM \"rocpd_info_agent$\" WHERE nid = ? GROUP BY absolute_index");
    sqlite3_bind_int64(rows, 1, node);
    while (database_step(&probe->database, rows)) {
        Buf *own = new_text(probe);
        for (int i = 1; i < sqlite3_column_count(rows) - 1; i++) {
            buf_printf(own, "%c\"%s\":", i == 1 ? '{' : ',', sqlite3_column_name(rows, i));
            json_add_string(own, database_text(rows, i));
        }
        buf_add_char(own, '}');
        v3_add_agent(&process->base, buf_str(own), database_text(rows, 0));
    }
    sqlite3_finalize(rows);
}

static void read_processes(Probe *probe) {
    sqlite3_stmt *rows = prepare(probe, "SELECT p.id, p.pid, p.nid, n.hostname, p.guid, p.environment, p.extdata "
                                        "FROM \"rocpd_info_process$\" p LEFT JOIN \"rocpd_info_node$\" n "
                                        "ON n.id = p.nid ORDER BY p.id");
    while (database_step(&probe->database, rows)) {
        if (probe->input->container->processes.len == MAX_SOURCES) {
            database_fail(&probe->database, "it holds over 900,000 sources, which is the limit");
            break;
        }
        RocpdProcess *process = v3_process_new(probe->input->container, sizeof *process);
        Part *facts = &process->base.facts;
        process->suffix = arena_copy(&facts->arena, str_of(probe->suffix)).at;
        process->id = sqlite3_column_int64(rows, 0);
        process->renames = str_is(json_find(database_text(rows, 6), "kernel_rename"), "true");
        process->torn = probe->torn;
        facts->recorded.pid = MAX(int_or(database_text(rows, 1), -1), -1);
        facts->recorded.host = arena_copy(&facts->arena, database_text(rows, 3));
        facts->guid = arena_copy(&facts->arena, database_text(rows, 4));
        for (Str rest = database_text(rows, 5), name, value; json_next_member(&rest, &name, &value);)
            environment_take(facts, name, json_unquoted(value));
        read_agents(probe, process, sqlite3_column_int64(rows, 2));
    }
    sqlite3_finalize(rows);
}

static int compare_runs(const void *a, const void *b) {
    const DispatchRun *x = a, *y = b;
    return x->event != y->event ? ORDER(x->event, y->event) : ORDER(x->row, y->row);
}

static void index_dispatches(Probe *probe, RocpdProcess *process) {
    buf_printf(new_text(probe),
               "SELECT event_id, id FROM \"rocpd_kernel_dispatch$\" WHERE event_id >= 0 AND id >= 0 "
               "AND (%d OR +pid = %" PRId64 ") ORDER BY id",
               !process->shares_tables, process->id);
    sqlite3_stmt *rows = prepare(probe, buf_text(&probe->text));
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
static bool find_end(Probe *probe, const RocpdProcess *process, RocpdQuery query, const char *order, int64_t *id) {
    Buf *sql = new_text(probe);
    buf_add_text(sql, "SELECT r.id");
    rocpd_add_source(sql, process, query);
    if (query == ROCPD_COUNTERS && process->has_stray_counts)
        buf_printf(sql, " AND r.event_id IN (SELECT event_id FROM \"rocpd_kernel_dispatch$\" WHERE pid = %" PRId64 ")",
                   process->id);
    buf_printf(sql, " ORDER BY r.id %s LIMIT 1", order);
    sqlite3_stmt *row = prepare(probe, buf_text(sql));
    bool found = database_step(&probe->database, row);
    if (found)
        *id = sqlite3_column_int64(row, 0);
    sqlite3_finalize(row);
    return found;
}

/* With --salvage, damage costs only the table that it is in. */
static void forgive_damage(Probe *probe) {
    Database *database = &probe->database;
    if (database->failed && database->damaged && probe->head->salvage && database->allowance >= 0) {
        incident_note(&probe->input->dropped_above, 0, database->reason);
        database->failed = false;
    }
}

static void add_members(Probe *probe, RocpdProcess *process) {
    Container *container = probe->input->container;
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT && !probe->database.failed; query++) {
        int64_t first = 0, last = INT64_MAX;
        bool possible = has_rows(probe, rocpd_places[query].table) &&
                        (query != ROCPD_COUNTERS || has_rows(probe, "rocpd_kernel_dispatch"));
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

/* Counts the rows of the query's table that meet `condition`, as records that are not read. */
static bool note_unread(Probe *probe, RocpdQuery query, const char *condition) {
    const RocpdPlace *place = &rocpd_places[query];
    if (!has_rows(probe, place->table))
        return false;
    buf_printf(
        new_text(probe),
        "SELECT count(*) FROM \"%s$\" r LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s WHERE (%s) IS NOT 1",
        place->table, place->joins, condition);
    int64_t count = ask(probe, buf_text(&probe->text));
    container_note_unread(probe->input->container, (uint64_t)count, str_of(place->table));
    return count > 0;
}

/* Counters that were sampled over time have no table here. Only a database with samples can hold them. */
static bool note_stray_counts(Probe *probe, bool streamed) {
    if (!has_rows(probe, "rocpd_kernel_dispatch"))
        return note_unread(probe, ROCPD_COUNTERS, "0");
#define OF_A_DISPATCH "r.event_id IN (SELECT event_id FROM \"rocpd_kernel_dispatch$\")"
    return has_rows(probe, "rocpd_sample") &&
           note_unread(probe, ROCPD_COUNTERS, streamed ? "r.sample_id IS NULL AND " OF_A_DISPATCH : OF_A_DISPATCH);
}

static void check_owners(Probe *probe) {
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT; query++) {
        const RocpdPlace *place = &rocpd_places[query];
        if (!place->process || !has_rows(probe, place->table))
            continue;
        buf_printf(new_text(probe),
                   "SELECT 1 FROM \"%s$\" r LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s "
                   "WHERE %s NOT IN (SELECT id FROM \"rocpd_info_process$\") LIMIT 1",
                   place->table, place->joins, place->process);
        if (ask(probe, buf_text(&probe->text)))
            database_fail(&probe->database, "%s has rows of a process that the database does not list", place->table);
    }
}

static void read_table_set(Probe *probe) {
    Parts *processes = &probe->input->container->processes;
    size_t first = processes->len;
    check_version(probe);
    check_tables(probe);
    read_processes(probe);
    bool streamed = check_table(probe, "rocpd_pmc_event", "sample_id"), shared = processes->len - first != 1;
    if (probe->database.failed)
        return;
    if (shared)
        check_owners(probe);
    note_unread(probe, ROCPD_INSTANTS, rocpd_places[ROCPD_INSTANTS].condition);
    bool stray = note_stray_counts(probe, streamed);
    forgive_damage(probe);
    for (size_t i = first; i < processes->len && !probe->database.failed; i++) {
        RocpdProcess *process = (RocpdProcess *)processes->at[i];
        process->shares_tables = shared;
        process->has_stray_counts = stray || shared;
        process->has_streamed_counts = streamed;
        add_members(probe, process);
    }
}

/* Damage that --salvage reads past. */
static bool tolerate(Probe *probe, const char *what, const char *advice, Error *error) {
    if (!probe->head->salvage)
        return fail(error, "%s: %s; %s, or use --salvage to keep what it holds", probe->input->location.path, what,
                    advice);
    incident_note(&probe->input->dropped_above, 0, what);
    return true;
}

static bool check_whole(Probe *probe, const char *log, Error *error) {
    if (log && !strcmp(log, "-wal"))
        return tolerate(probe, "its -wal file holds changes that the database lacks",
                        "once the profiler has finished, run 'PRAGMA wal_checkpoint' on it in sqlite3", error);
    if (log)
        return tolerate(probe, "its -journal file shows that a write to it was not finished",
                        "once the profiler has finished, run 'PRAGMA quick_check' on it in sqlite3", error);
    return !probe->torn || tolerate(probe, "the database is cut off", "copy it or profile again", error);
}

static bool refuse(Probe *probe, Error *error) {
    const Database *database = &probe->database;
    Input *input = probe->input;
    input->container->members.len = input->container->unread.len = 0;
    if (!database->damaged)
        return fail(error, "%s: %s", input->location.path, database->reason);
    if (probe->head->salvage)
        return input_unreadable(input, probe->head, database->reason, error);
    return fail(error, "%s: %s%s leave it out with --exclude or --salvage", input->location.path, database->reason,
                probe->unknown_version ? ", or" : "; profile again, or");
}

/* For a file whose schema cannot be read. */
static bool looks_like_rocpd(const Input *input, Head *head) {
    while (head->text.len < ((size_t)64 << 10) && head_grow(head)) {
    }
    Str stem = file_name_parse(input->name).stem;
    return str_contains(buf_str(&head->text), "rocpd_metadata") || str_strip_suffix(&stem, "_results");
}

static bool has_metadata(const Probe *probe) {
    VEC_EACH (table, probe->tables.list)
        if (str_starts(*table, "rocpd_metadata"))
            return true;
    return false;
}

static bool read_database(Probe *probe, Error *error) {
    Input *input = probe->input;
    bool in_place = input->seekable && !input->location.spill;
    stream_park(&probe->head->stream);
    const char *log = in_place ? database_pending_log(input->location.path) : NULL;
    probe->torn = database_is_cut_off(buf_str(&probe->head->text), input->location.size);
    if (in_place && database_open(&probe->database, input->location, probe->torn, probe->head->cancelled))
        list_tables(probe);
    bool unclear = !in_place || log || probe->torn || probe->database.failed;
    if (!has_metadata(probe) && !(unclear && looks_like_rocpd(input, probe->head))) {
        bool failed = probe->database.failed || log;
        input_skip(input,
                   log      ? "a database that is still being written, or was left so"
                   : failed ? "a database that cannot be read"
                            : "a database, but not rocpd",
                   failed);
        return true;
    }
    if (has_table(probe, "rocpd_op")) {
        input_skip(input, "a database of the RPD tracer, whose schema is not rocprofv3's rocpd", true);
        return true;
    }
    input->dialect = "rocpd";
    if (!in_place)
        return fail(error, "%s: a rocpd database is read in place; give it as a file, and not gzipped",
                    input->location.path);
    if (!check_whole(probe, log, error))
        return false;
    input->container = container_new(true, free_process);
    for (size_t i = 0; i < probe->tables.list.len && !probe->database.failed; i++) {
        Str suffix = probe->tables.list.at[i];
        if (str_strip_prefix(&suffix, "rocpd_metadata")) {
            probe->suffix = suffix.at;
            read_table_set(probe);
        }
    }
    VEC_EACH (member, input->container->members)
        member->size = input->location.size / input->container->members.len;
    return !probe->database.failed || refuse(probe, error);
}

Verdict rocpd_probe(Input *input, Head *head, Error *error) {
    if (!str_starts(buf_str(&head->text), "SQLite format 3"))
        return PROBE_OTHER;
    Probe probe = {.input = input, .head = head, .suffix = ""};
    bool ok = read_database(&probe, error);
    database_close(&probe.database);
    names_free(&probe.tables);
    names_free(&probe.views);
    buf_free(&probe.text);
    return ok ? PROBE_MINE : PROBE_FAILED;
}
