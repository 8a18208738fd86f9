#include "io/database.h"

#include "io/database_range.h"

#include <stdarg.h>
#include <stdio.h>

#define LONGEST_VALUE (64 << 20)
/* A crafted file could keep SQLite busy for ever, so its virtual machine gets a budget of instructions. Reading every
 * table once takes about one for each byte of the file. */
#define INSTRUCTIONS_PER_CHECK 10000
#define INSTRUCTIONS_PER_BYTE 1000

static int must_stop(void *context) {
    Database *database = context;
    return (database->cancelled && *database->cancelled) || --database->allowance < 0;
}

void database_renew(Database *database) {
    database->failed = false;
    database->allowance = 1000 + (int64_t)(database->location.size / (INSTRUCTIONS_PER_CHECK / INSTRUCTIONS_PER_BYTE));
}

bool database_fail(Database *database, const char *format, ...) {
    if (database->failed)
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(database->reason, sizeof database->reason, format, arguments);
    va_end(arguments);
    database->failed = database->damaged = true;
    return false;
}

static bool check_size(Database *database) {
    if (!size_changed(&database->location))
        return true;
    database_fail(database, SIZE_CHANGED);
    return database->damaged = false;
}

/* SQLite's message about corruption may quote the file, so it is not passed on. */
static bool fail_with(Database *database, int status) {
    if (database->failed || !check_size(database))
        return false;
    status &= 0xff;
    if (status == SQLITE_NOMEM) {
        /* SQLite says the same of a damaged row that claims gigabytes. */
        database_fail(database, "out of memory, or the database is corrupt");
        return database->damaged = false;
    }
    if (status == SQLITE_INTERRUPT)
        return database_fail(database, "reading the database takes far more work than its size explains");
    if (status == SQLITE_TOOBIG)
        return database_fail(database, "a value is over 64 MiB, which is the limit");
    if (status == SQLITE_ERROR && str_starts(str_of(sqlite3_errmsg(database->handle)), "no such "))
        return database_fail(database, "the database lacks part of its schema (%.100s)",
                             sqlite3_errmsg(database->handle));
    if (status != SQLITE_CANTOPEN && status != SQLITE_IOERR)
        return database_fail(database, "the database is corrupt");
    int number = sqlite3_system_errno(database->handle);
    database_fail(database, "cannot read it: %s", number ? strerror(number) : sqlite3_errstr(status));
    return database->damaged = false;
}

static void add_uri(Buf *uri, const char *path) {
    buf_add_text(uri, *path == '/' ? "file://" : "file:./");
    for (; *path; path++) {
        if (strchr("%?#", *path))
            buf_printf(uri, "%%%02X", (unsigned)*path);
        else
            buf_add_char(uri, *path);
    }
    buf_add_text(uri, "?immutable=1");
}

bool database_open(Database *database, Location location, bool is_cut_off, const atomic_int *cancelled) {
    *database = (Database){.location = location, .cancelled = cancelled};
    database_renew(database);
    if (!check_size(database))
        return false;
    Buf uri = {0};
    if (location_is_file(&location) && !location_is_far(&location))
        add_uri(&uri, location.path);
    else
        database_range_uri(&uri, &database->location);
    int status = sqlite3_open_v2(buf_text(&uri), &database->handle,
                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    buf_free(&uri);
    if (status != SQLITE_OK)
        return fail_with(database, status);
    sqlite3 *handle = database->handle;
    /* SQLite opens a cut-off file only with a writable schema, which a read-only connection still cannot write. */
    sqlite3_db_config(handle, is_cut_off ? SQLITE_DBCONFIG_WRITABLE_SCHEMA : SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_drop_modules(handle, NULL);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_progress_handler(handle, INSTRUCTIONS_PER_CHECK, must_stop, database);
    status = sqlite3_exec(handle, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0; PRAGMA cache_size = -512", NULL,
                          NULL, NULL);
    return status == SQLITE_OK || fail_with(database, status);
}

void database_close(Database *database) {
    sqlite3_close(database->handle);
    database->handle = NULL;
}

sqlite3_stmt *database_prepare(Database *database, const char *sql, const char *suffix) {
    if (database->failed)
        return NULL;
    Buf text = {0};
    for (; *sql; sql++)
        buf_add_str(&text, *sql == '$' ? str_of(suffix) : (Str){sql, 1});
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(database->handle, buf_text(&text), -1, &statement, NULL);
    buf_free(&text);
    if (status != SQLITE_OK)
        fail_with(database, status);
    return statement;
}

bool database_step(Database *database, sqlite3_stmt *statement) {
    if (!statement || database->failed)
        return false;
    int status = sqlite3_step(statement);
    return status == SQLITE_ROW || (status != SQLITE_DONE && fail_with(database, status));
}

Str database_text(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (!text && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
        mem_exhausted();
    return text ? (Str){text, (size_t)sqlite3_column_bytes(statement, column)} : STR("");
}

static uint64_t big_endian(Str header, size_t offset, size_t length) {
    uint64_t value = 0;
    while (length--)
        value = value << 8 | (unsigned char)header.at[offset++];
    return value;
}

bool database_is_cut_off(Str header, uint64_t size) {
    if (header.len < 100)
        return true;
    uint64_t page_size = big_endian(header, 16, 2), pages = big_endian(header, 28, 4);
    bool counted = big_endian(header, 24, 4) == big_endian(header, 92, 4);
    return counted && size < pages * (page_size == 1 ? 65536 : page_size);
}

/* A finished journal is empty or starts with zeros. A write-ahead log holds nothing until it outgrows its header. */
static bool holds_changes(const Listing *listing, const char *path, const char *suffix) {
    Buf name = {0}, start = {0};
    Location log;
    buf_printf(&name, "%.*s%s", STR_ARG(without_compression(str_of(path))), suffix);
    bool holds = location_find(listing, &name, &log) &&
                 (!location_read_content(log, 33, &start, &(Error){0}) || (start.len >= 33 && start.at[0]));
    buf_free(&name);
    buf_free(&start);
    return holds;
}

const char *database_pending_log(const Location *location) {
    char *real = location->listing || location->is_piped || location_is_far(location)
                     ? NULL
                     : mem_checked(realpath(location->path, NULL));
    const char *path = location->listing ? location->path : real;
    const char *log = !path                                                ? NULL
                      : holds_changes(location->listing, path, "-wal")     ? "-wal"
                      : holds_changes(location->listing, path, "-journal") ? "-journal"
                                                                           : NULL;
    free(real);
    return log;
}
