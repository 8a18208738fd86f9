/* Decodes the records and the counters of a rocpd database. */
#include "formats/rocpd/rocpd.h"
#include "syntax/json_walk.h"

/* A statement for records starts with their id, and whether their event is there. */
#define LEADING_COLUMNS 2

static const RocpdProcess *process_of(const DbBlock *block) {
    return (const RocpdProcess *)block->connection->member->process;
}

/* The values of one event belong together, so they stay in one block. */
static void rocpd_cut(Batch *batch, Cursor *cursor, size_t block_size) {
    const RocpdPlace *place = &rocpd_places[batch->input->facts.member->kind];
    db_cut(batch, cursor, block_size, place->table, place->joins ? NULL : "event_id");
}

/* The statement for the query's rows with these ids. Values give their id, event_id, pmc_id and value. */
static sqlite3_stmt *select_rows(DbBlock *block, RocpdQuery query, int64_t first, int64_t last) {
    unsigned number = rocpd_places[query].joins ? READ_RECORDS : READ_VALUES;
    Buf *sql = &block->batch->scratch;
    sql->len = 0;
    if (UNLIKELY(!block->connection->statements[number])) {
        buf_add_text(sql, number == READ_RECORDS ? "SELECT r.id, r.event_id IS e.id"
                                                 : "SELECT r.id, r.event_id, r.pmc_id, r.value");
        for (const RocpdColumn *column = rocpd_columns[query]; column->sql; column++)
            buf_printf(sql, ", %s", column->sql);
        rocpd_add_source(sql, process_of(block), query);
        buf_add_text(sql, " AND r.id BETWEEN ?1 AND ?2 ORDER BY r.id");
    }
    return connection_bind(block->connection, number, buf_text(sql), first, last);
}

/* The text of a member of a JSON object, copied into `arena`. */
static Value json_member(Value object, const char *key, Arena *arena) {
    return keep_value(value_text(json_plain(json_find(value_str(object), key), arena)), arena);
}

/* Replaces a row's key by the number in its name, such as "Stream 3". */
static void number_lane(Connection *connection, Lookup lookup, Value *key) {
    const Value *name = rocpd_look_up(connection, lookup, *key);
    Str text = name ? value_str(*name) : STR("");
    int64_t number = 0;
    if (str_starts(text, "Default ") ||
        (str_strip_prefix(&text, lookup == IN_QUEUES ? "Queue " : "Stream ") && parse_digits(text, &number)))
        *key = value_int(number);
}

static void finish_record(DbBlock *block, RocpdQuery query, V3Record *record) {
    const RocpdProcess *process = process_of(block);
    Arena *arena = &block->batch->arena;
    Value *values = record->at, extra = values[FIELD_COMMENT];
    values[ROLE_PID] = value_int(process->db.base.facts.recorded.pid);
    if (rocpd_places[query].label)
        values[ROLE_CATEGORY] = value_text(str_of(rocpd_places[query].label));
    if (process->names_lanes) {
        number_lane(block->connection, IN_QUEUES, &values[ROLE_QUEUE]);
        number_lane(block->connection, IN_STREAMS, &values[ROLE_STREAM]);
    }
    if (query == ROCPD_KERNELS) {
        const Value *name = process->renames ? rocpd_look_up(block->connection, IN_STRINGS, extra) : NULL;
        values[ROLE_NAME] = name && name->len ? *name : values[ROLE_NAME];
    } else if (query == ROCPD_SCRATCH) {
        values[FIELD_FLAGS] = json_member(extra, "flags", arena);
    } else if (extra.len > 2 && json_find(value_str(extra), "message").len) {
        values[ROLE_NAME] = json_member(extra, "message", arena);
    }
    if (query == ROCPD_REGIONS && process->rccl)
        rccl_describe(block, process->rccl, record);
}

/* `cells` has the values of the query's columns. Returns what is wrong with them, or NULL. */
static const char *make_record(DbBlock *block, const Value *cells, RocpdQuery query, V3Record *record) {
    static const char *const unlisted[LOOKUP_COUNT] = {[IN_STRINGS] = "has a name that the database does not list",
                                                       [IN_AGENTS] = "has an agent that the database does not list",
                                                       [IN_SYMBOLS] = "has a kernel that the database does not list"};
    /* rocprofv3 gives the id 0 to a kernel whose symbol it never saw, and calls it so. */
    static const Value unknown_kernel[SYMBOL_VALUES] = {{.at = "unknown_kernel", .len = sizeof "unknown_kernel" - 1}};
    for (int i = 0; rocpd_columns[query][i].sql; i++) {
        const RocpdColumn *column = &rocpd_columns[query][i];
        Value *value = &record->at[column->field];
        *value = cells[i];
        if (UNLIKELY(value->len) && column->field != FIELD_COMMENT)
            *value = keep_value(*value, &block->batch->arena);
        if (column->lookup == AS_IS || (column->lookup != IN_SYMBOLS && value_is_empty(*value)))
            continue;
        const Value *found = rocpd_look_up(block->connection, column->lookup, *value);
        if (UNLIKELY(!found) && column->lookup == IN_SYMBOLS && !value_or(*value, -1))
            found = unknown_kernel;
        /* The profiler uses a thread's tid as its row id, so the id will do for a thread that is not listed. */
        if (!found && column->lookup != IN_THREADS)
            return unlisted[column->lookup];
        if (column->lookup == IN_SYMBOLS)
            v3_set_symbol(record, found);
        else if (found)
            *value = *found;
    }
    finish_record(block, query, record);
    return NULL;
}

/* The same for the row that `rows` is on. */
static const char *read_record(DbBlock *block, sqlite3_stmt *rows, RocpdQuery query, V3Record *record) {
    Value cells[ROCPD_MOST_COLUMNS] = {0};
    if (!sqlite3_column_int(rows, 1))
        return "has an event that the database does not list";
    for (int i = 0; rocpd_columns[query][i].sql; i++)
        cells[i] = read_value(rows, LEADING_COLUMNS + i);
    return make_record(block, cells, query, record);
}

/* Says whether decoding goes on. */
static bool add_record(DbBlock *block, RocpdQuery query, V3Record *record, const char *fault) {
    V3Kind kind = query == ROCPD_REGIONS && process_of(block)->rccl ? V3_RCCL_CALLS : rocpd_places[query].kind;
    record->offset = (uint64_t)block->id;
    if (!fault && !block->connection->database.failed)
        fault = v3_add_row(block->batch, kind, record);
    return db_go_on(block, fault);
}

/* Rows come from the pages for as long as they can, and the rest from SQLite. */
static void decode_records(DbBlock *block, RocpdQuery query) {
    V3Record record = {0};
    Value cells[ROCPD_MOST_COLUMNS] = {0};
    int64_t next = block->first;
    for (PageRow row; (row = rocpd_read_pages(block, query, next, cells)) != ASK_SQLITE; next = block->id + 1)
        if (row == NO_ROW || !add_record(block, query, &record, make_record(block, cells, query, &record)) ||
            block->id == block->last)
            return;
    sqlite3_stmt *rows = select_rows(block, query, next, block->last);
    while (db_next(block, rows) && add_record(block, query, &record, read_record(block, rows, query, &record)))
        continue;
}

/* Adds the rows of the counters that were gathered for the dispatch in this row. */
static const char *add_dispatch(DbBlock *block, int64_t row) {
    sqlite3_stmt *rows = select_rows(block, ROCPD_KERNELS, row, row);
    if (!database_step(&block->connection->database, rows))
        return "has a dispatch that the database does not list";
    V3Record record = {.offset = (uint64_t)block->id};
    const char *fault = read_record(block, rows, ROCPD_KERNELS, &record);
    if (fault || block->connection->database.failed)
        return fault;
    return v3_add_counter_rows(block->batch, &record, &block->connection->counters);
}

static int64_t event_of(sqlite3_stmt *values) {
    Value event = read_value(values, 1);
    return event.form == VALUE_INT ? event.number : -1;
}

/* Adds the value at hand to the connection's counters. Returns what is wrong with it, or NULL. */
static inline const char *count_value(Connection *connection, sqlite3_stmt *values) {
    Value counter = read_value(values, 2);
    const Value *name = rocpd_look_up(connection, IN_COUNTERS, counter);
    int type = sqlite3_column_type(values, 3);
    if (!name || connection->counters.len == MAX_COLUMNS)
        return name ? "has over 65,536 counters" : "has a counter that the database does not list";
    if (type != SQLITE_FLOAT && type != SQLITE_INTEGER)
        return type == SQLITE_NULL ? NULL : "has a counter value that is not a number";
    v3_count(&connection->counters, (V3Counter){counter.number, value_str(*name), sqlite3_column_double(values, 3)});
    return NULL;
}

static void decode_counters(DbBlock *block, sqlite3_stmt *values) {
    Connection *connection = block->connection;
    const RocpdProcess *process = process_of(block);
    for (bool more = database_step(&connection->database, values); more;) {
        int64_t event = event_of(values), row = 0;
        bool is_own = row_index_find(&process->dispatches, event, &row);
        const char *fault =
            is_own || process->has_stray_counts ? NULL : "has a dispatch that the database does not list";
        block->id = sqlite3_column_int64(values, 0);
        connection->counters.len = 0;
        for (; more && event_of(values) == event; more = database_step(&connection->database, values))
            fault = fault || !is_own ? fault : count_value(connection, values);
        if (is_own && !fault && !connection->database.failed)
            fault = add_dispatch(block, row);
        more = db_go_on(block, fault) && more;
    }
}

static void rocpd_decode(Batch *batch) {
    RocpdQuery query = batch->input->facts.member->kind;
    DbBlock block = db_begin(batch, rocpd_places[query].table);

    if (query == ROCPD_COUNTERS)
        decode_counters(&block, select_rows(&block, query, block.first, block.last));
    else if (query == ROCPD_METRICS)
        rocpd_decode_metrics(&block, select_rows(&block, query, block.first, block.last));
    else
        decode_records(&block, query);
    db_end(&block);
}

static bool parse_name(Str base, FileName *name) {
    bool is_database = str_strip_suffix(&base, ".db");
    name->stem = base;
    return is_database;
}

const Reader rocpd_reader = {.parse_name = parse_name,
                             .probe = rocpd_probe,
                             .cut = rocpd_cut,
                             .decode = rocpd_decode,
                             .list_files = rocpd_list_files};
