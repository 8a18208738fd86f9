/* A database's rows as they are read from its pages, against those that SQLite finds. */
#include "folder.h"
#include "fuzz.h"
#include "io/table_pages.h"

static bool is_same(PageValue value, sqlite3_stmt *rows, int column) {
    if (sqlite3_column_type(rows, column) == SQLITE_INTEGER)
        return !value.text && value.number == sqlite3_column_int64(rows, column);
    return value.text && str_eq((Str){value.text, (size_t)value.number}, database_text(rows, column));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Database database;
    TablePages table = {0};
    folder_write("a.db", (Str){(const char *)data, size});
    database_open(&database, (Location){.path = "a.db", .size = size}, false, NULL);
    sqlite3_stmt *rows = database_prepare(&database, "SELECT id, a, b FROM t NOT INDEXED ORDER BY id", "");
    table_pages_open(&table, &database, "t", "");
    uint32_t a = table_pages_want(&table, STR("a")), b = table_pages_want(&table, STR("b"));
    bool agree = true, has_row = true;
    for (int64_t id = INT64_MIN; has_row; id = table.id + 1) {
        has_row = table_pages_seek(&table, id);
        if (table.gave_up)
            break;
        agree = agree && has_row == database_step(&database, rows) &&
                (!has_row || (table.id == sqlite3_column_int64(rows, 0) && is_same(table.values[a], rows, 1) &&
                              is_same(table.values[b], rows, 2)));
        if (table.id == INT64_MAX)
            break;
    }
    require(agree || database.failed);
    sqlite3_finalize(rows);
    table_pages_close(&table);
    database_close(&database);
    folder_clear();
    return 0;
}
