/* Finds which tables a database has, and whether they are safe to read as rocpd. */
#include "formats/rocpd/probe.h"

#include <stdarg.h>
#include <stdio.h>

#define SCHEMA_VERSION "3"

sqlite3_stmt *probe_prepare(RocpdProbe *probe, const char *format, ...) {
    char sql[1024]; /* no text from the file is ever an argument, so this is ample */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    return database_prepare(&probe->database, sql, probe->suffix);
}

int64_t probe_ask(RocpdProbe *probe, sqlite3_stmt *statement) {
    int64_t answer = database_step(&probe->database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return answer;
}

bool probe_has_table(RocpdProbe *probe, const char *table) {
    probe->text.len = 0;
    buf_printf(&probe->text, "%s%s", table, probe->suffix);
    return names_find(&probe->tables, buf_str(&probe->text)) != NOT_FOUND;
}

bool probe_has_rows(RocpdProbe *probe, const char *table) {
    return probe_has_table(probe, table) &&
           probe_ask(probe, probe_prepare(probe, "SELECT 1 FROM \"%s$\" LIMIT 1", table));
}

void probe_list_tables(RocpdProbe *probe) {
    sqlite3_stmt *rows = probe_prepare(
        probe, "SELECT name, type = 'table' FROM sqlite_master WHERE type IN ('table', 'view') AND name GLOB 'rocpd_*' "
               "AND name NOT GLOB '*[^A-Za-z0-9_-]*' ORDER BY name");
    while (database_step(&probe->database, rows))
        names_add(sqlite3_column_int(rows, 1) ? &probe->tables : &probe->views, str_of(database_text(rows, 0).at));
    sqlite3_finalize(rows);
}

/* A computed column would run code from the file, and a table without its key would be scanned for every look-up. */
bool probe_check_table(RocpdProbe *probe, const char *table, const char *wanted) {
    if (!probe_has_table(probe, table)) {
        if (names_find(&probe->views, buf_str(&probe->text)) != NOT_FOUND)
            database_fail(&probe->database, "its %s is a view, where rocpd has a table", table);
        return false;
    }
    sqlite3_stmt *columns = probe_prepare(probe, "PRAGMA table_xinfo(\"%s$\")", table);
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

static void check_version(RocpdProbe *probe) {
    probe_check_table(probe, "rocpd_metadata", NULL);
    sqlite3_stmt *row = probe_prepare(probe, "SELECT value FROM \"rocpd_metadata$\" WHERE tag = 'schema_version'");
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

void probe_check_schema(RocpdProbe *probe) {
    static const char *const others[] = {"rocpd_info_node",  "rocpd_info_process", "rocpd_info_thread",
                                         "rocpd_info_agent", "rocpd_info_pmc",     "rocpd_info_kernel_symbol",
                                         "rocpd_string",     "rocpd_event",        "rocpd_track"};
    check_version(probe);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        probe_check_table(probe, others[i], NULL);
    for (RocpdQuery query = 0; query < ROCPD_QUERY_COUNT; query++)
        probe_check_table(probe, rocpd_places[query].table, NULL);
}
