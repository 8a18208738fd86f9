/* A SQLite file as untrusted input. It is opened as immutable, so nothing is written, locked or created beside it, and
 * its views and triggers never run. A connection serves one thread at a time. */
#pragma once

#include "io/stream.h"

#include <sqlite3.h>
#include <stdatomic.h>

typedef struct {
    sqlite3 *handle;
    Location location;
    int64_t allowance; /* how much more work SQLite may do; it starts in proportion to the size */
    const atomic_int *cancelled;
    bool failed;
    bool damaged;     /* the failure lies in the file's content */
    char reason[256]; /* of the first failure; it names no file */
} Database;

/* `database` must not move, and must be closed even if this fails. With `is_cut_off`, a file that is shorter than its
 * header says is read as far as it goes. `cancelled` may be NULL. */
bool database_open(Database *database, Location location, bool is_cut_off, const atomic_int *cancelled);
void database_close(Database *database);
/* Forgets a failure, and restores the allowance of work. */
void database_renew(Database *database);
/* Notes a failure, unless there was one before. Returns false. */
PRINTF_LIKE(2, 3) bool database_fail(Database *database, const char *format, ...);

/* Each '$' in `sql` stands for `suffix`. NULL on failure, or after one. */
sqlite3_stmt *database_prepare(Database *database, const char *sql, const char *suffix);
/* Moves to the next row. False at the end and on failure, and for a NULL statement. */
bool database_step(Database *database, sqlite3_stmt *statement);
/* A column as text, valid until the next step. SQL's NULL gives an empty text. */
Str database_text(sqlite3_stmt *statement, int column);

/* Whether the file is shorter than the header at its start says. */
bool database_is_cut_off(Str header, uint64_t size);
/* "-wal" or "-journal", if such a file beside the database holds changes that it lacks; else NULL. */
const char *database_pending_log(const Location *location);
