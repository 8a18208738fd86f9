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

    sqlite3_stmt *finders[LOOKUP_COUNT];
    IntMap cached[LOOKUP_COUNT]; /* ids to 1 + their places in `values` */
    VEC(Value) values;
    Arena texts;
} Connection;

/* The batch's connection, ready for its input, or with its database `failed`. */
Connection *connection_of(Batch *batch);

/* Fills in `value` where it lies, since copying one that was just written stalls. A text is valid until the next step.
 */
static inline void read_value(sqlite3_stmt *statement, int column, Value *value) {
    sqlite3_value *cell = sqlite3_column_value(statement, column);
    value->is_int = sqlite3_value_type(cell) == SQLITE_INTEGER;
    value->number = value->is_int ? sqlite3_value_int64(cell) : 0;
    value->text = LIKELY(value->is_int) ? (Str){0} : database_text(statement, column);
}

/* The values of the row with this id, valid until the next look-up, or NULL. Their texts last for the batch. */
const Value *connection_look_up(Connection *connection, Lookup lookup, int64_t id);
