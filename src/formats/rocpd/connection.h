/* A batch's own connection to a rocpd database, with what it has prepared for one member. Names are looked up once and
 * cached, which is what makes this cheaper than the views' joins. */
#pragma once

#include "formats/rocpd/rocpd.h"

/* Those of `records` that come before its `columns`. */
#define LEADING_COLUMNS 2

typedef struct {
    const Container *container;
    const ContainerMember *member;
    const RocpdProcess *process;
    Database database;

    sqlite3_stmt *ahead;   /* id and event_id, from id ?1 on, after ?2 rows */
    sqlite3_stmt *records; /* for ids ?1 to ?2: id, whether its event is there, and its `columns` */
    sqlite3_stmt *counts;  /* for ids ?1 to ?2: id, event_id, pmc_id and value */
    const RocpdColumn *columns;
    V3Counters counters;
    size_t text_bytes, counted_rows; /* the length of all texts in the first rows of the batch, and how many rows */

    sqlite3_stmt *finders[LOOKUP_COUNT];
    IntMap cached[LOOKUP_COUNT]; /* ids to 1 + their places in `values` */
    VEC(Value) values;
    Arena texts;
} Connection;

/* The batch's connection, ready for its input, or with its database `failed`. */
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
const Value *connection_look_up(Connection *connection, Lookup lookup, int64_t id);
