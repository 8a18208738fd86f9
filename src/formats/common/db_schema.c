/* Finds which tables a database has, and whether they are safe to read. */
#include "formats/common/db_probe.h"

#include <stdarg.h>

sqlite3_stmt *probe_prepare(DbProbe *probe, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        mem_exhausted();
    sqlite3_stmt *statement = database_prepare(&probe->database, sql, probe->suffix);
    sqlite3_free(sql);
    return statement;
}

int64_t probe_ask(DbProbe *probe, sqlite3_stmt *statement) {
    int64_t answer = database_step(&probe->database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return answer;
}

bool probe_has_table(DbProbe *probe, const char *table) {
    probe->text.len = 0;
    buf_printf(&probe->text, "%s%s", table, probe->suffix);
    return names_find(&probe->tables, buf_str(&probe->text)) != NOT_FOUND;
}

bool probe_has_rows(DbProbe *probe, const char *table) {
    return probe_has_table(probe, table) &&
           probe_ask(probe, probe_prepare(probe, "SELECT 1 FROM \"%s$\" LIMIT 1", table));
}

uint64_t probe_count_rows(DbProbe *probe, const char *table) {
    if (!probe_has_table(probe, table))
        return 0;
    return (uint64_t)probe_ask(probe, probe_prepare(probe, "SELECT count(*) FROM \"%s$\"", table));
}

/* A virtual table has no pages of its own, and counts as a view. */
void probe_list_tables(DbProbe *probe) {
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT name, type = 'table' AND rootpage > 0 FROM sqlite_master "
                                              "WHERE type IN ('table', 'view') AND name GLOB 'rocpd_*' "
                                              "AND name NOT GLOB '*[^A-Za-z0-9_-]*' ORDER BY name");
    while (database_step(&probe->database, rows))
        names_add(sqlite3_column_int(rows, 1) ? &probe->tables : &probe->views, str_of(database_text(rows, 0).at));
    sqlite3_finalize(rows);
}

typedef struct {
    bool is_there, is_key, any_is_computed;
} ColumnFacts;

static ColumnFacts find_column(DbProbe *probe, const char *table, const char *name) {
    sqlite3_stmt *columns = probe_prepare(probe, "PRAGMA table_xinfo(\"%s$\")", table);
    ColumnFacts facts = {0};
    while (database_step(&probe->database, columns)) {
        bool is_it = str_is_nocase(database_text(columns, 1), name);
        facts.is_there |= is_it;
        facts.is_key |= is_it && sqlite3_column_int(columns, 5) == 1;
        facts.any_is_computed |= sqlite3_column_int(columns, 6) != 0;
    }
    sqlite3_finalize(columns);
    return facts;
}

bool probe_has_column(DbProbe *probe, const char *table, const char *column) {
    return probe_has_table(probe, table) && find_column(probe, table, column).is_there;
}

/* A computed column would run code from the file, and a table without its key would be scanned for every look-up. */
void probe_check_table(DbProbe *probe, const char *table, const char *key) {
    const char *format = probe->input->facts.dialect;
    if (!probe_has_table(probe, table)) {
        if (names_find(&probe->views, buf_str(&probe->text)) != NOT_FOUND)
            database_fail(&probe->database, "its %s is a view, where %s has a table", table, format);
        return;
    }
    ColumnFacts facts = find_column(probe, table, key);
    if (facts.any_is_computed)
        database_fail(&probe->database, "its table %s has a computed column, unlike %s's", table, format);
    else if (!facts.is_key)
        database_fail(&probe->database, "its table %s is not keyed by %s, unlike %s's", table, key, format);
}

int64_t probe_check_version(DbProbe *probe, int oldest, int newest, const char *advice) {
    probe_check_table(probe, "rocpd_metadata", "id");
    sqlite3_stmt *row = probe_prepare(probe, "SELECT value FROM \"rocpd_metadata$\" WHERE tag = 'schema_version'");
    Str version = database_step(&probe->database, row) ? database_text(row, 0) : STR("none");
    int64_t major = int_or(str_head(version, strcspn(version.at, ".")), -1);
    if (!probe->database.failed && (major < oldest || major > newest)) {
        probe->unknown_version = true;
        database_fail(&probe->database, "its %s schema version is %.16s, and %s", probe->input->facts.dialect,
                      version.at, advice);
    }
    sqlite3_finalize(row);
    return major;
}

static bool is_listed(Str list, Str name) {
    for (Str word; str_split(&list, ' ', &word);)
        if (word.len && word.len <= name.len &&
            str_eq(word, word.at[word.len - 1] == '_' ? str_head(name, word.len) : name))
            return true;
    return false;
}

void probe_note_other_tables(DbProbe *probe, const char *known) {
    FOR_EACH (table, probe->tables.list) {
        Str name = table;
        if (!str_strip_suffix(&name, probe->suffix) || is_listed(str_of(known), str_from(name, MIN(name.len, 6))))
            continue;
        int64_t count = probe_ask(probe, probe_prepare(probe, "SELECT count(*) FROM \"%s\"", table.at));
        container_note_unread(probe->input->facts.container, (uint64_t)count, name);
    }
}
