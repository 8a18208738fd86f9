/* Reads the members of a database. A block is a range of row ids, so any thread can decode it, with its batch's own
 * connection. Each name is looked up once and cached, which is cheaper than a join. */
#pragma once

#include "formats/common/db_probe.h"
#include "formats/common/row_index.h"
#include "formats/common/v3_rows.h"
#include "io/table_pages.h"

/* A format numbers its statements from 0 to below this. */
#define MOST_STATEMENTS 16

typedef struct {
    const Container *container;
    const ContainerMember *member;
    Database database;

    /* These are forgotten when the member changes. */
    sqlite3_stmt *ahead, *statements[MOST_STATEMENTS];
    IntMap cached[MOST_STATEMENTS]; /* maps an id to 1 + its index in `values` */
    VEC(Value) values;
    Arena texts;
    TablePages pages[2];                     /* a format may open them */
    uint8_t page_columns[MOST_PAGE_COLUMNS]; /* and note here which of their columns it reads */
    bool has_pages;

    V3Counters counters;             /* scratch */
    size_t text_bytes, counted_rows; /* the length of the texts in the batch's first `counted_rows` rows */
} Connection;

/* The batch's connection, made ready for the batch's input. If that fails, its database is marked `failed`. */
Connection *connection_of(Batch *batch);

/* The statement of this number, prepared from `sql` on first use, reset, and with its parameters ?1 and ?2 set where it
 * has them. NULL on failure. */
sqlite3_stmt *connection_bind(Connection *connection, unsigned number, const char *sql, int64_t first, int64_t second);
/* The values of the row that this statement finds for an id, or NULL. They are valid until the next look-up, and their
 * texts last for the batch. */
const Value *connection_look_up(Connection *connection, unsigned number, const char *sql, Value id);

/* A column of the statement's row. A text is valid until the next step. */
static inline Value read_value(sqlite3_stmt *statement, int column) {
    sqlite3_value *cell = sqlite3_column_value(statement, column);
    return LIKELY(sqlite3_value_type(cell) == SQLITE_INTEGER) ? value_int(sqlite3_value_int64(cell))
                                                              : value_text(database_text(statement, column));
}

/* The value, with its text copied into `arena`. */
static inline Value keep_value(Value value, Arena *arena) {
    return value.len ? value_text(arena_copy(arena, value_str(value))) : value;
}

/* A Reader's `cut`, for a member in this table. If `group` names a column, neighbours that share its value stay in one
 * block. */
void db_cut(Batch *batch, Cursor *cursor, size_t block_size, const char *table, const char *group);

/* The decoding of one block. */
typedef struct {
    Batch *batch;
    Connection *connection;
    const char *table;
    int64_t first, last; /* the ids of the block's rows */
    int64_t id;          /* of the row at hand */
} DbBlock;

DbBlock db_begin(Batch *batch, const char *table);
/* Moves a statement whose first column is the id to its next row. */
static inline bool db_next(DbBlock *block, sqlite3_stmt *rows) {
    bool more = database_step(&block->connection->database, rows);
    block->id = more ? sqlite3_column_int64(rows, 0) : block->id;
    return more;
}
/* Call it after each row, with what is wrong with that or NULL. Says whether decoding goes on. */
bool db_go_on(DbBlock *block, const char *fault);
/* Reports a failure of the database, if there was one. */
void db_end(DbBlock *block);
