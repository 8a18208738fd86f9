/* Decides whether a database is rocpd, and whether it is whole enough to be read. */
#include "formats/rocpd/probe.h"
#include "model/file_names.h"

static void free_process(ContainerProcess *process) {
    vec_free(&((RocpdProcess *)process)->runs);
    v3_process_free(process);
}

/* Fails with this damage, or only notes it if --salvage was given. */
static bool tolerate(RocpdProbe *probe, const char *what, const char *advice, Error *error) {
    if (!probe->head->salvage)
        return fail(error, "%s: %s; %s, or use --salvage to keep what it holds", probe->input->location.path, what,
                    advice);
    incident_note(&probe->input->learning.dropped_above, 0, what);
    return true;
}

static bool check_whole(RocpdProbe *probe, const char *log, Error *error) {
    if (log && !strcmp(log, "-wal"))
        return tolerate(probe, "its -wal file holds changes that the database lacks",
                        "once the profiler has finished, run 'PRAGMA wal_checkpoint' on it in sqlite3", error);
    if (log)
        return tolerate(probe, "its -journal file shows that a write to it was not finished",
                        "once the profiler has finished, run 'PRAGMA quick_check' on it in sqlite3", error);
    return !probe->is_cut_off || tolerate(probe, "the database is cut off", "copy it or profile again", error);
}

static bool refuse(RocpdProbe *probe, Error *error) {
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

/* Guesses from the first bytes and the name, for a file whose schema cannot be read. */
static bool looks_like_rocpd(const Input *input, Head *head) {
    while (head->text.len < ((size_t)64 << 10) && head_grow(head)) {
    }
    Str stem = file_name_parse(input->name).stem;
    return str_contains(buf_str(&head->text), "rocpd_metadata") || str_strip_suffix(&stem, "_results");
}

static bool has_metadata(const RocpdProbe *probe) {
    FOR_EACH (table, probe->tables.list)
        if (str_starts(table, "rocpd_metadata"))
            return true;
    return false;
}

static bool read_database(RocpdProbe *probe, Error *error) {
    Input *input = probe->input;
    bool in_place = input->facts.seekable && !input->location.spill;
    stream_park(&probe->head->stream);
    const char *log = in_place ? database_pending_log(input->location.path) : NULL;
    probe->is_cut_off = database_is_cut_off(buf_str(&probe->head->text), input->location.size);
    if (in_place && database_open(&probe->database, input->location, probe->is_cut_off, probe->head->cancelled))
        probe_list_tables(probe);
    bool unclear = !in_place || log || probe->is_cut_off || probe->database.failed;
    if (!has_metadata(probe) && !(unclear && looks_like_rocpd(input, probe->head))) {
        bool failed = probe->database.failed || log;
        input_skip(input,
                   log      ? "a database that is still being written, or was left so"
                   : failed ? "a database that cannot be read"
                            : "a database, but not rocpd",
                   failed);
        return true;
    }
    if (probe_has_table(probe, "rocpd_op")) {
        input_skip(input, "a database of the RPD tracer, whose schema is not rocprofv3's rocpd", true);
        return true;
    }
    input->learning.dialect = "rocpd";
    if (!in_place)
        return fail(error, "%s: a rocpd database is read in place; give it as a file, and not gzipped",
                    input->location.path);
    if (!check_whole(probe, log, error))
        return false;
    input->learning.container = container_new(true, free_process);
    for (size_t i = 0; i < probe->tables.list.len && !probe->database.failed; i++) {
        Str suffix = probe->tables.list.at[i];
        if (str_strip_prefix(&suffix, "rocpd_metadata")) {
            probe->suffix = suffix.at;
            probe_read_processes(probe);
        }
    }
    VEC_EACH (member, input->facts.container->members)
        member->size = input->location.size / input->facts.container->members.len;
    return !probe->database.failed || refuse(probe, error);
}

Verdict rocpd_probe(Input *input, Head *head, Error *error) {
    if (!str_starts(buf_str(&head->text), "SQLite format 3"))
        return PROBE_OTHER;
    RocpdProbe probe = {.input = input, .head = head, .suffix = ""};
    bool ok = read_database(&probe, error);
    database_close(&probe.database);
    names_free(&probe.tables);
    names_free(&probe.views);
    buf_free(&probe.text);
    return ok ? PROBE_MINE : PROBE_FAILED;
}
