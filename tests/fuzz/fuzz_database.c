/* Databases of rocpd, of RPD and of our own, from their probe to an output. Changed bytes would seldom get past SQLite,
 * so the input is SQL. It has three parts, with a NUL between them:
 *   - the statements that make the database, one to a line;
 *   - any that change it after rocmerge has merged it into a database of its own, with $ for its tables' suffix;
 *   - what drive() takes, such as a package's index. */
#include "drive.h"
#include "folder.h"
#include "fuzz.h"

#include <sqlite3.h>

#define MOST_INSTRUCTIONS 100000
#define MOST_VALUE_BYTES 20000

static int interrupt(void *unused) {
    (void)unused;
    return 1;
}

static void find_suffix(sqlite3 *database, Buf *suffix) {
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, "SELECT substr(name, 13) FROM sqlite_master WHERE name GLOB 'rocpd_string_*'", -1,
                       &row, NULL);
    if (sqlite3_step(row) == SQLITE_ROW)
        buf_add_text(suffix, (const char *)sqlite3_column_text(row, 0));
    sqlite3_finalize(row);
}

/* A line that fails is passed over. None can open another file. */
static void execute(Str script) {
    sqlite3 *database = NULL;
    Buf statement = {0}, suffix = {0};
    require(sqlite3_open(DATABASE, &database) == SQLITE_OK);
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
    sqlite3_progress_handler(database, MOST_INSTRUCTIONS, interrupt, NULL);
    sqlite3_exec(database, "PRAGMA page_size = 1024; PRAGMA journal_mode = MEMORY; BEGIN", NULL, NULL, NULL);
    find_suffix(database, &suffix);
    for (Str line; str_split(&script, '\n', &line); statement.len = 0) {
        for (size_t i = 0; i < line.len; i++)
            buf_add_str(&statement, line.at[i] == '$' && suffix.len ? buf_str(&suffix) : (Str){line.at + i, 1});
        sqlite3_exec(database, buf_text(&statement), NULL, NULL, NULL);
    }
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    require(sqlite3_close(database) == SQLITE_OK);
    buf_free(&statement);
    buf_free(&suffix);
}

static bool merge_in_place(void) {
    const char *path = DATABASE;
    RmReport report = rm_run(&(RmOptions){.paths = {&path, 1, 1}, .output = "merged.db", .threads = "1"});
    rm_report_free(&report);
    return !rename("merged.db", DATABASE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size}, making = {0}, changing = {0};
    str_split(&input, '\0', &making);
    str_split(&input, '\0', &changing);
    folder_write(DATABASE, STR(""));
    execute(making);
    if (changing.len && merge_in_place())
        execute(changing);
    drive(input);
    return 0;
}
