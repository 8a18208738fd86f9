/* Decides whether a database is whole enough to be read. */
#include "formats/common/db_probe.h"

/* Fails with this damage, or only notes it if --salvage was given. */
static bool tolerate(DbProbe *probe, const char *what, const char *advice, Error *error) {
    if (!probe->head->salvage)
        return fail(error, "%s: %s; %s, or use --salvage to keep what it holds", probe->input->location.path, what,
                    advice);
    incident_note(&input_learning(probe->input)->dropped_above, 0, what);
    return true;
}

static bool check_whole(DbProbe *probe, const char *log, Error *error) {
    if (log && !strcmp(log, "-wal"))
        return tolerate(probe, "its -wal file holds changes that the database lacks",
                        "once the profiler has finished, run 'PRAGMA wal_checkpoint' on it in sqlite3", error);
    if (log)
        return tolerate(probe, "its -journal file shows that a write to it was not finished",
                        "once the profiler has finished, run 'PRAGMA quick_check' on it in sqlite3", error);
    return !probe->is_cut_off || tolerate(probe, "the database is cut off", "copy it or profile again", error);
}

static bool refuse(DbProbe *probe, Error *error) {
    const Database *database = &probe->database;
    Input *input = probe->input;
    input->facts.container->members.len = input->facts.container->unread.len = 0;
    if (!database->damaged)
        return fail(error, "%s: %s", input->location.path, database->reason);
    if (probe->head->salvage)
        return input_unreadable(input, probe->head, database->reason, error);
    return fail(error, "%s: %s%s leave it out with --exclude or --salvage", input->location.path, database->reason,
                probe->unknown_version ? ", or" : "; profile again, or");
}

static bool read_database(const DbFormat *format, DbProbe *probe, Error *error) {
    Input *input = probe->input;
    input->learning.container = container_new(true, format->free_process);
    format->read_processes(probe);
    VEC_EACH (member, input->facts.container->members)
        member->size = input->location.size / input->facts.container->members.len;
    return !probe->database.failed || refuse(probe, error);
}

static Verdict judge(const DbFormat *format, DbProbe *probe, Error *error) {
    Input *input = probe->input;
    stream_park(&probe->head->stream);
    const char *log = database_pending_log(&input->location);
    probe->is_cut_off = database_is_cut_off(buf_str(&probe->head->text), input->location.size);
    if (database_open(&probe->database, input->location, probe->is_cut_off, probe->head->cancelled))
        probe_list_tables(probe);
    DbOwner owner = format->find_owner(probe, log || probe->is_cut_off || probe->database.failed);
    if (owner == DB_OF_ANOTHER_FORMAT)
        return PROBE_OTHER;
    if (owner == DB_UNKNOWN) {
        bool failed = probe->database.failed || log;
        input_skip(input,
                   log      ? "a database that is still being written, or was left so"
                   : failed ? "a database that cannot be read"
                            : "a database, but not rocpd",
                   failed);
        return PROBE_MINE;
    }
    input->learning.dialect = format->name;
    return check_whole(probe, log, error) && read_database(format, probe, error) ? PROBE_MINE : PROBE_FAILED;
}

Verdict db_probe(const DbFormat *format, Input *input, Head *head, Error *error) {
    if (!str_starts(buf_str(&head->text), "SQLite format 3"))
        return PROBE_OTHER;
    DbProbe probe = {.input = input, .head = head, .suffix = ""};
    Verdict verdict = judge(format, &probe, error);
    database_close(&probe.database);
    names_free(&probe.tables);
    names_free(&probe.views);
    buf_free(&probe.text);
    return verdict;
}

bool probe_head_holds(DbProbe *probe, const char *text) {
    while (probe->head->text.len < ((size_t)64 << 10) && head_grow(probe->head)) {
    }
    return str_contains(buf_str(&probe->head->text), text);
}

bool probe_is_of_rpd(DbProbe *probe, bool is_unclear) {
    if (probe->tables.list.len || !is_unclear)
        return probe_has_table(probe, "rocpd_op");
    return probe_head_holds(probe, "rocpd_api_ops") || str_contains(path_base(probe->input->name), ".rpd");
}

void *probe_add_process(DbProbe *probe, size_t size) {
    DbProcess *process = v3_process_new(probe->input->facts.container, size);
    process->suffix = arena_copy(&process->base.facts.arena, str_of(probe->suffix)).at;
    process->is_cut_off = probe->is_cut_off;
    return process;
}

void probe_limit_processes(DbProbe *probe, size_t more) {
    if (probe->input->facts.container->processes.len + more > MAX_SOURCES && !probe->database.failed) {
        database_fail(&probe->database, "it holds over 900,000 sources, which is the limit");
        probe->database.damaged = false;
    }
}

void probe_forgive_damage(DbProbe *probe) {
    Database *database = &probe->database;
    if (database->failed && database->damaged && probe->head->salvage && database->allowance >= 0) {
        incident_note(&input_learning(probe->input)->dropped_above, 0, database->reason);
        database->failed = false;
    }
}
