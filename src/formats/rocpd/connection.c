#include "formats/rocpd/connection.h"

#define MOST_CACHED ((size_t)1 << 20)

static void forget_values(Connection *connection) {
    for (Lookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
        intmap_free(&connection->cached[lookup]);
    vec_free(&connection->values);
    arena_free(&connection->texts);
}

static void forget_member(Connection *connection) {
    sqlite3_finalize(connection->ahead);
    sqlite3_finalize(connection->records);
    sqlite3_finalize(connection->counts);
    for (Lookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
        sqlite3_finalize(connection->finders[lookup]);
    forget_values(connection);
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

static sqlite3_stmt *prepare(Connection *connection, Buf *sql) {
    sqlite3_stmt *statement = database_prepare(&connection->database, buf_text(sql), connection->process->suffix);
    sql->len = 0;
    return statement;
}

static sqlite3_stmt *prepare_range(Connection *connection, Buf *sql, RocpdQuery query) {
    rocpd_add_source(sql, connection->process, query);
    buf_add_text(sql, " AND r.id BETWEEN ?1 AND ?2 ORDER BY r.id");
    return prepare(connection, sql);
}

static void prepare_member(Connection *connection, const ContainerMember *member) {
    RocpdQuery query = member->kind, records = query == ROCPD_COUNTERS ? ROCPD_KERNELS : query;
    Buf sql = {0};
    forget_member(connection);
    connection->process = (const RocpdProcess *)member->process;
    buf_printf(&sql, "SELECT id, event_id FROM \"%s$\" NOT INDEXED WHERE id >= ?1 ORDER BY id LIMIT -1 OFFSET ?2",
               rocpd_places[query].table);
    connection->ahead = prepare(connection, &sql);
    connection->columns = rocpd_columns[records];
    buf_add_text(&sql, "SELECT r.id, r.event_id IS e.id");
    for (const RocpdColumn *column = connection->columns; column->sql; column++)
        buf_printf(&sql, ", %s", column->sql);
    connection->records = prepare_range(connection, &sql, records);
    if (query == ROCPD_COUNTERS) {
        buf_add_text(&sql, "SELECT r.id, r.event_id, r.pmc_id, r.value");
        connection->counts = prepare_range(connection, &sql, query);
    }
    buf_free(&sql);
    connection->member = connection->database.failed ? NULL : member;
}

Connection *connection_of(Batch *batch) {
    const Input *input = batch->input;
    if (!batch->connection) {
        batch->connection = mem_new(1, sizeof(Connection));
        batch->free_connection = free_connection;
    }
    Connection *connection = batch->connection;
    if (connection->container != input->facts.container) {
        forget_member(connection);
        database_close(&connection->database);
        bool is_cut_off = ((const RocpdProcess *)input->facts.member->process)->is_cut_off;
        connection->container =
            database_open(&connection->database, input->location, is_cut_off, NULL) ? input->facts.container : NULL;
    } else {
        database_renew(&connection->database);
    }
    if (connection->member != input->facts.member)
        prepare_member(connection, input->facts.member);
    if (connection->texts.size + connection->values.len * sizeof(Value) > MOST_CACHED)
        forget_values(connection);
    connection->text_bytes = connection->counted_rows = 0;
    return connection;
}

const Value *connection_look_up(Connection *connection, Lookup lookup, Value id) {
    if (id.form != VALUE_INT)
        return NULL;
    uint64_t place = intmap_get(&connection->cached[lookup], (uint64_t)id.number);
    if (LIKELY(place))
        return &connection->values.at[place - 1];
    sqlite3_stmt **finder = &connection->finders[lookup];
    if (!*finder &&
        !(*finder = database_prepare(&connection->database, rocpd_lookups[lookup], connection->process->suffix)))
        return NULL;
    sqlite3_reset(*finder);
    sqlite3_bind_int64(*finder, 1, id.number);
    if (!database_step(&connection->database, *finder))
        return NULL;
    place = connection->values.len;
    for (int i = 0; i < sqlite3_column_count(*finder); i++)
        vec_push(&connection->values, keep_value(read_value(*finder, i), &connection->texts));
    intmap_put(&connection->cached[lookup], (uint64_t)id.number, place + 1);
    return &connection->values.at[place];
}
