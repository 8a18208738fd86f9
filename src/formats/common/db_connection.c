#include "formats/common/db_connection.h"

#include <inttypes.h>

#define MOST_CACHED ((size_t)1 << 20)
#define TYPICAL_ROW_BYTES 256
/* Rows share the names that they look up, but each gets a copy when it is spelled. This bounds those copies. */
#define MOST_BATCH_TEXT (2 * MAX_RECORD_BYTES)

static void forget_values(Connection *connection) {
    for (unsigned i = 0; i < MOST_STATEMENTS; i++)
        intmap_free(&connection->cached[i]);
    vec_free(&connection->values);
    arena_free(&connection->texts);
}

static void forget_member(Connection *connection) {
    sqlite3_finalize(connection->ahead);
    for (unsigned i = 0; i < MOST_STATEMENTS; i++)
        sqlite3_finalize(connection->statements[i]);
    forget_values(connection);
    for (size_t i = 0; i < COUNT_OF(connection->pages); i++)
        table_pages_close(&connection->pages[i]);
    *connection = (Connection){
        .container = connection->container, .database = connection->database, .counters = connection->counters};
}

static void free_connection(void *state) {
    Connection *connection = state;
    forget_member(connection);
    database_close(&connection->database);
    vec_free(&connection->counters);
    free(connection);
}

Connection *connection_of(Batch *batch) {
    const Input *input = batch->input;
    if (!batch->connection) {
        batch->connection = mem_new(1, sizeof(Connection));
        batch->free_connection = free_connection;
    }
    Connection *connection = batch->connection;
    if (connection->member != input->facts.member || connection->container != input->facts.container)
        forget_member(connection);
    connection->member = input->facts.member;
    if (connection->container != input->facts.container) {
        database_close(&connection->database);
        bool is_cut_off = ((const DbProcess *)input->facts.member->process)->is_cut_off;
        connection->container =
            database_open(&connection->database, input->location, is_cut_off, NULL) ? input->facts.container : NULL;
    } else {
        database_renew(&connection->database);
    }
    if (connection->texts.size + connection->values.len * sizeof(Value) > MOST_CACHED)
        forget_values(connection);
    connection->text_bytes = connection->counted_rows = 0;
    return connection;
}

static sqlite3_stmt *bind(Connection *connection, sqlite3_stmt **statement, const char *sql, int64_t first,
                          int64_t second) {
    if (!*statement)
        *statement =
            database_prepare(&connection->database, sql, ((const DbProcess *)connection->member->process)->suffix);
    if (!*statement)
        return NULL;
    sqlite3_reset(*statement);
    sqlite3_bind_int64(*statement, 1, first);
    if (sqlite3_bind_parameter_count(*statement) > 1)
        sqlite3_bind_int64(*statement, 2, second);
    return *statement;
}

sqlite3_stmt *connection_bind(Connection *connection, unsigned number, const char *sql, int64_t first, int64_t second) {
    return bind(connection, &connection->statements[number], sql, first, second);
}

const Value *connection_look_up(Connection *connection, unsigned number, const char *sql, Value id) {
    if (id.form != VALUE_INT)
        return NULL;
    uint64_t place = intmap_get(&connection->cached[number], (uint64_t)id.number);
    if (LIKELY(place))
        return &connection->values.at[place - 1];
    sqlite3_stmt *finder = connection_bind(connection, number, sql, id.number, 0);
    if (!database_step(&connection->database, finder))
        return NULL;
    place = connection->values.len;
    for (int i = 0; i < sqlite3_column_count(finder); i++)
        vec_push(&connection->values, keep_value(read_value(finder, i), &connection->texts));
    intmap_put(&connection->cached[number], (uint64_t)id.number, place + 1);
    return &connection->values.at[place];
}

/* Moves `ahead` to the row after this id, if their ids are neighbours. They nearly always are, and seeking a row is far
 * quicker than counting those before it. */
static bool steps_to(Connection *connection, const char *sql, int64_t id) {
    sqlite3_stmt *ahead = bind(connection, &connection->ahead, sql, id, 1);
    return database_step(&connection->database, ahead) && sqlite3_column_int64(ahead, 0) == id + 1;
}

/* If the database is damaged here, the range runs to the end, so that decoding meets the damage and reports it. */
void db_cut(Batch *batch, Cursor *cursor, size_t block_size, const char *table, const char *group) {
    const ContainerMember *member = batch->input->facts.member;
    Connection *connection = connection_of(batch);
    int64_t first = cursor->begun ? cursor->next : member->begin;
    Buf *sql = &batch->scratch;
    sql->len = 0;
    buf_printf(sql, "SELECT id, %s FROM \"%s$\" NOT INDEXED WHERE id >= ?1 ORDER BY id LIMIT -1 OFFSET ?2",
               group ? group : "0", table);
    int64_t rows = (int64_t)(block_size / TYPICAL_ROW_BYTES);
    bool more = (first < INT64_MAX - rows && steps_to(connection, buf_text(sql), first + rows - 1)) ||
                database_step(&connection->database, bind(connection, &connection->ahead, buf_text(sql), first, rows));
    sqlite3_stmt *ahead = connection->ahead;
    int64_t shared = more ? sqlite3_column_int64(ahead, 1) : 0;
    do
        more = more && database_step(&connection->database, ahead);
    while (more && shared && sqlite3_column_int64(ahead, 1) == shared);
    cursor->next = more ? sqlite3_column_int64(ahead, 0) : 0;
    more = more && cursor->next > first && cursor->next <= member->end;
    int64_t range[] = {first, more ? cursor->next - 1 : member->end};
    sqlite3_reset(ahead);
    cursor->progress =
        ((double)range[1] - (double)member->begin + 1) / MAX((double)member->end - (double)member->begin + 1, 1);
    batch->follows = more ? FOLLOWS_MORE : FOLLOWS_NOTHING;
    buf_add(&batch->in, range, sizeof range);
}

DbBlock db_begin(Batch *batch, const char *table) {
    int64_t range[2];
    memcpy(range, batch->in.at, sizeof range);
    return (DbBlock){batch, connection_of(batch), table, range[0], range[1], range[0]};
}

bool db_go_on(DbBlock *block, const char *fault) {
    Batch *batch = block->batch;
    Connection *connection = block->connection;
    while (connection->counted_rows < batch->rows.len)
        connection->text_bytes += batch->rows.at[connection->counted_rows++].values->text_bytes;
    if (UNLIKELY(connection->text_bytes > MOST_BATCH_TEXT)) {
        batch_refuse(batch, batch->in.at, "the names near row %" PRId64 " of %s are too long to read", block->id,
                     block->table);
        return false;
    }
    return !connection->database.failed &&
           (!fault || batch_damage(batch, batch->in.at, "row %" PRId64 " of %s %s", block->id, block->table, fault));
}

void db_end(DbBlock *block) {
    Batch *batch = block->batch;
    const Database *database = &block->connection->database;
    if (database->failed && database->damaged)
        batch_damage(batch, batch->in.at, "%s, near row %" PRId64 " of %s", database->reason, block->id, block->table);
    else if (database->failed)
        batch_refuse(batch, batch->in.at, "%s", database->reason);
    batch->consumed = batch->in.len;
}
