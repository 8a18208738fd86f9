/* A batch's own connection to a rocpd database, with the statements that read one member of it. Each name is looked up
 * once and cached, which is cheaper than a join. */
#pragma once

#include "formats/rocpd/rocpd.h"

/* How many columns the statement `records` has before those of `columns`. */
#define LEADING_COLUMNS 2

typedef struct {
    const Container *container;
    const ContainerMember *member;
    const RocpdProcess *process;
    Database database;

    sqlite3_stmt *ahead;   /* id and event_id of the rows from id ?1 on, less the first ?2 */
    sqlite3_stmt *records; /* for ids ?1 to ?2: id, whether its event is there, and its `columns` */
    sqlite3_stmt *counts;  /* for ids ?1 to ?2: id, event_id, pmc_id and value */
    const RocpdColumn *columns;
    V3Counters counters;
    size_t text_bytes, counted_rows; /* the length of the texts in the batch's first `counted_rows` rows */

    sqlite3_stmt *finders[LOOKUP_COUNT];
    IntMap cached[LOOKUP_COUNT]; /* maps an id to 1 + its index in `values` */
    VEC(Value) values;
    Arena texts;
} Connection;

/* The batch's connection, made ready for the batch's input. If that fails, its database is marked `failed`. */
Connection *connection_of(Batch *batch);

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

/* The values of the row with this id, valid until the next look-up, or NULL. Their texts last for the batch. */
const Value *connection_look_up(Connection *connection, Lookup lookup, Value id);
