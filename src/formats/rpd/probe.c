/* Finds the processes of an RPD file, and where each one's records lie. The file lists none, so this reads the pid of
 * every call and the type of every operation. */
#include "convert/to_rows.h"
#include "formats/rpd/rpd.h"

/* A process's reader passes over the others' rows that lie among its own. This bounds that work. */
#define MOST_INTERLEAVED 1024

/* The rows of one member, and the positions of its first and last in their table. */
typedef struct {
    RowRange rows;
    uint64_t first_position, last_position;
} Extent;

typedef struct {
    int64_t pid, base;
    Extent extents[RPD_KIND_COUNT];
} Found;

typedef struct {
    DbProbe *probe;
    RpdFile file;
    VEC(Found) found;
    IntMap numbers; /* from a pid to 1 + its index in `found` */
    uint64_t rows;  /* seen so far, in all tables */
} Survey;

static void add_row(Survey *survey, int64_t pid, RpdKind kind, int64_t id) {
    uint64_t number = intmap_get(&survey->numbers, (uint64_t)pid);
    if (!number) {
        vec_push(&survey->found, (Found){pid, MAX(id, 0) >> RPD_SESSION_BITS << RPD_SESSION_BITS, {{{0}, 0, 0}}});
        intmap_put(&survey->numbers, (uint64_t)pid, number = survey->found.len);
        probe_limit_processes(survey->probe, survey->found.len);
    }
    Extent *extent = &survey->found.at[number - 1].extents[kind];
    extent->first_position = extent->rows.count ? extent->first_position : survey->rows;
    extent->last_position = survey->rows;
    row_range_add(&extent->rows, id);
}

static void survey_calls(Survey *survey) {
    RpdFile *file = &survey->file;
    sqlite3_stmt *rows = probe_prepare(survey->probe, "SELECT id, pid FROM rocpd_api ORDER BY id");
    for (; database_step(&survey->probe->database, rows); survey->rows++) {
        int64_t id = sqlite3_column_int64(rows, 0), pid = MAX(sqlite3_column_int64(rows, 1), 0);
        uint64_t session = (uint64_t)id >> RPD_SESSION_BITS, number = intmap_get(&file->session_numbers, session);
        if (!number) {
            vec_push(&file->session_pids, pid);
            intmap_put(&file->session_numbers, session, file->session_pids.len);
        } else if (file->session_pids.at[number - 1] != pid) {
            file->session_pids.at[number - 1] = RPD_SEVERAL_PIDS;
        }
        add_row(survey, pid, RPD_CALLS, id);
    }
    sqlite3_finalize(rows);
}

static void index_links(DbProbe *probe, RowIndex *links) {
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT op_id, id FROM rocpd_api_ops ORDER BY id");
    while (database_step(&probe->database, rows))
        row_index_add(links, sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1));
    sqlite3_finalize(rows);
    row_index_sort(links);
}

int64_t rpd_session_pid(const RpdFile *file, int64_t operation) {
    uint64_t number = intmap_get(&file->session_numbers, (uint64_t)operation >> RPD_SESSION_BITS);
    return number ? file->session_pids.at[number - 1] : rpd_unknown_pid(operation);
}

static bool step_to(DbProbe *probe, sqlite3_stmt *statement, int64_t first, int64_t second) {
    if (!statement)
        return false;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
    return database_step(&probe->database, statement);
}

/* Only an integer leads to a string, here as in the reader. */
static int64_t string_id(sqlite3_stmt *row, int column) {
    return sqlite3_column_type(row, column) == SQLITE_INTEGER ? sqlite3_column_int64(row, column) : INT64_MIN;
}

static void survey_operations(Survey *survey) {
    DbProbe *probe = survey->probe;
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT id, opType_id, description_id FROM rocpd_op ORDER BY id"),
                 *names = probe_prepare(probe, "SELECT (SELECT string FROM rocpd_string WHERE id = ?1), "
                                               "(SELECT string FROM rocpd_string WHERE id = ?2)"),
                 *caller = probe_prepare(probe, "SELECT a.pid FROM rocpd_api_ops l JOIN rocpd_api a "
                                                "ON a.id = l.api_id WHERE l.id = ?1 AND l.op_id = ?2");
    IntMap kinds = {0}; /* from a type and a description to 1 + their kind */
    uint64_t unread = 0;
    for (; database_step(&probe->database, rows); survey->rows++) {
        int64_t id = sqlite3_column_int64(rows, 0), type = string_id(rows, 1), description = string_id(rows, 2),
                pid = rpd_session_pid(&survey->file, id), link = 0;
        uint64_t key = hash_mix(hash_mix(0, (uint64_t)type), (uint64_t)description), kind = intmap_get(&kinds, key);
        if (!kind && step_to(probe, names, type, description)) {
            /* The reader reports an operation whose names are missing. */
            bool is_named =
                sqlite3_column_type(names, 0) != SQLITE_NULL && sqlite3_column_type(names, 1) != SQLITE_NULL;
            kind = 1 + (is_named ? rpd_operation_kind(database_text(names, 0), database_text(names, 1)) : RPD_KERNELS);
            intmap_put(&kinds, key, kind);
        }
        if (pid == RPD_SEVERAL_PIDS)
            pid = row_index_find(&survey->file.links, id, &link) && step_to(probe, caller, link, id)
                      ? MAX(sqlite3_column_int64(caller, 0), 0)
                      : rpd_unknown_pid(id);
        if (kind && kind <= RPD_KIND_COUNT)
            add_row(survey, pid, (RpdKind)kind - 1, id);
        else
            unread++;
    }
    container_note_unread(probe->input->facts.container, unread, STR("rocpd_op"));
    intmap_free(&kinds);
    sqlite3_finalize(rows);
    sqlite3_finalize(names);
    sqlite3_finalize(caller);
}

/* One process samples the clocks of all GPUs, and the file does not say which. They go with the first that used one. */
static void survey_metrics(Survey *survey) {
    DbProbe *probe = survey->probe;
    RowRange rows = {.count = probe_count_rows(probe, "rocpd_monitor")};
    Found *owner = survey->found.at;
    for (size_t i = survey->found.len; i-- > 0;)
        owner = survey->found.at[i].extents[RPD_KERNELS].rows.count ? &survey->found.at[i] : owner;
    if (!owner || !rows.count) {
        container_note_unread(probe->input->facts.container, rows.count, STR("rocpd_monitor"));
        return;
    }
    rows.first = probe_ask(probe, probe_prepare(probe, "SELECT min(id) FROM rocpd_monitor"));
    rows.last = probe_ask(probe, probe_prepare(probe, "SELECT max(id) FROM rocpd_monitor"));
    owner->extents[RPD_METRICS].rows = rows;
}

static void limit_interleaving(Survey *survey) {
    uint64_t rows = 0;
    VEC_EACH (found, survey->found)
        for (RpdKind kind = 0; kind < RPD_KIND_COUNT; kind++)
            rows += found->extents[kind].last_position - found->extents[kind].first_position;
    if (rows / MOST_INTERLEAVED > survey->rows && !survey->probe->database.failed) {
        database_fail(&survey->probe->database, "the rows of over 1,024 processes alternate in it, which is the limit");
        survey->probe->database.damaged = false;
    }
}

static void add_process(DbProbe *probe, const Found *found, RpdFile *file) {
    static const char *const labels[RPD_KIND_COUNT] = {"RPD kernels", "RPD copies", "RPD fills", "RPD API calls",
                                                       "RPD metrics"};
    Container *container = probe->input->facts.container;
    Layouts *layouts = probe->head->layouts;
    RpdProcess *process = probe_add_process(probe, sizeof *process);
    process->file = file;
    process->pid = found->pid;
    process->base = found->base;
    process->db.base.facts.recorded.pid = MAX(found->pid, -1);
    for (RpdKind kind = 0; kind < RPD_KIND_COUNT; kind++) {
        RowRange rows = found->extents[kind].rows;
        if (!rows.count)
            continue;
        const Layout *layout =
            kind == RPD_METRICS ? events_layout(layouts) : v3_layout(layouts, labels[kind], &rpd_shapes[kind]);
        vec_push(&container->members,
                 (ContainerMember){container, &rpd_reader, layout, labels[kind], &process->db.base.facts, kind,
                                   .begin = rows.first, .end = rows.last});
    }
}

static void free_file(RpdFile *file) {
    vec_free(&file->links);
    vec_free(&file->session_pids);
    intmap_free(&file->session_numbers);
}

static void check_schema(DbProbe *probe, RpdFile *file) {
    static const char *const tables[] = {"rocpd_string", "rocpd_ustring", "rocpd_api",
                                         "rocpd_op",     "rocpd_api_ops", "rocpd_monitor"};
    /* The first files recorded no version. */
    if (probe_has_rows(probe, "rocpd_metadata") &&
        probe_ask(probe, probe_prepare(probe, "SELECT 1 FROM rocpd_metadata WHERE tag = 'schema_version'")))
        probe_check_version(probe, 1, 3, "only versions 1 to 3 are known; convert it with rpd2tracing.py");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        probe_check_table(probe, tables[i], "id");
    probe_check_table(probe, "rocpd_kernelapi", "api_ptr_id");
    probe_check_table(probe, "rocpd_copyapi", "api_ptr_id");
    file->has_own_arguments = probe_has_table(probe, "rocpd_ustring");
    file->has_launches = probe_has_table(probe, "rocpd_kernelapi");
    file->has_copies = probe_has_table(probe, "rocpd_copyapi");
    /* The tracer records the time that it takes itself, under the names of its own functions. */
    file->from_sdk = probe_ask(
        probe, probe_prepare(probe, "SELECT 1 FROM rocpd_string WHERE string = 'RocprofDataSource::buffer_callback'"));
}

static void read_processes(DbProbe *probe) {
    Survey survey = {.probe = probe};
    probe_check_table(probe, "rocpd_metadata", "id");
    check_schema(probe, &survey.file);
    if (probe->database.failed)
        return;
    survey_calls(&survey);
    probe_forgive_damage(probe);
    index_links(probe, &survey.file.links);
    probe_forgive_damage(probe);
    survey_operations(&survey);
    probe_forgive_damage(probe);
    survey_metrics(&survey);
    /* Those from `stackframe` on only describe records of other tables. */
    probe_note_other_tables(probe, "metadata string ustring api op api_ops kernelapi copyapi monitor stackframe "
                                   "kernelcodeobject barrierop op_inputSignals graph graphLaunchapi graph_");
    probe_forgive_damage(probe);
    limit_interleaving(&survey);
    if (survey.found.len && !probe->database.failed) {
        RpdFile *file = memcpy(mem_new(1, sizeof *file), &survey.file, sizeof *file);
        VEC_EACH (found, survey.found)
            add_process(probe, found, file);
    } else {
        free_file(&survey.file);
    }
    vec_free(&survey.found);
    intmap_free(&survey.numbers);
}

static DbOwner find_owner(DbProbe *probe, bool is_unclear) {
    return probe_is_of_rpd(probe, is_unclear) ? DB_MINE : DB_OF_ANOTHER_FORMAT;
}

static void free_process(ContainerProcess *process) {
    if (!process->number) {
        free_file(((RpdProcess *)process)->file);
        free(((RpdProcess *)process)->file);
    }
    v3_process_free(process);
}

Verdict rpd_probe(Input *input, Head *head, Error *error) {
    static const DbFormat format = {"RPD", find_owner, read_processes, free_process};
    return db_probe(&format, input, head, error);
}
