/* Reads rocpd in ranges of row ids. Each batch has a connection of its own, so ranges are stepped on all threads. Names
 * are looked up once and cached, which is what makes this cheaper than the views' joins. */
#include "read/rocpd.h"
#include "syntax/json_walk.h"

#include <inttypes.h>

#define TYPICAL_ROW_BYTES 256
#define MOST_CACHED ((size_t)1 << 20)
#define MOST_BATCH_BYTES (4 * MAX_RECORD_BYTES)

const RocpdPlace rocpd_places[ROCPD_QUERY_COUNT] = {
    [ROCPD_KERNELS] = {V3_KERNELS, "rocpd_kernel_dispatch", "", NULL, "r.pid"},
    [ROCPD_COUNTERS] = {V3_COUNTERS, "rocpd_pmc_event", "", NULL, NULL},
    [ROCPD_REGIONS] = {V3_CALLS, "rocpd_region", "", NULL, "r.pid"},
    /* A call or marker that took no time is a sample. */
    [ROCPD_INSTANTS] = {V3_CALLS, "rocpd_sample",
                        "LEFT JOIN \"rocpd_track$\" t ON t.id = r.track_id "
                        "LEFT JOIN \"rocpd_string$\" c ON c.id = e.category_id",
                        "substr(c.string, 1, 100) LIKE '%API%'", "t.pid"},
    [ROCPD_COPIES] = {V3_COPIES, "rocpd_memory_copy", "", NULL, "r.pid"},
    [ROCPD_ALLOCATIONS] = {V3_ALLOCATIONS, "rocpd_memory_allocate", "", "r.level IS NOT 'SCRATCH'", "r.pid"},
    [ROCPD_SCRATCH] = {V3_SCRATCH, "rocpd_memory_allocate", "", "r.level IS 'SCRATCH'", "r.pid"},
};

typedef enum { AS_IS, IN_STRINGS, IN_THREADS, IN_AGENTS, IN_SYMBOLS, IN_COUNTERS, LOOKUP_COUNT } Lookup;

static const char *const lookups[LOOKUP_COUNT] = {
    [IN_STRINGS] = "SELECT string FROM \"rocpd_string$\" WHERE id = ?",
    [IN_THREADS] = "SELECT tid FROM \"rocpd_info_thread$\" WHERE id = ?",
    [IN_AGENTS] = "SELECT 'Agent ' || coalesce(logical_index, absolute_index) FROM \"rocpd_info_agent$\" WHERE id = ?",
    [IN_SYMBOLS] = ("SELECT coalesce(nullif(display_name, ''), kernel_name), group_segment_size, arch_vgpr_count, "
                    "accum_vgpr_count, sgpr_count FROM \"rocpd_info_kernel_symbol$\" WHERE id = ?"),
    [IN_COUNTERS] = "SELECT name FROM \"rocpd_info_pmc$\" WHERE id = ?",
};

typedef struct {
    const char *sql;
    Field field;
    Lookup lookup;
} Selected;

/* FIELD_COMMENT carries what finish_record() turns into a name. */
/* clang-format off */
#define SPAN {"r.start", FIELD_START, AS_IS}, {"r.\"end\"", FIELD_END, AS_IS}, {"r.tid", FIELD_TID, IN_THREADS}
#define LINK {"e.stack_id", FIELD_CORRELATION, AS_IS}
#define CALL {"e.category_id", FIELD_KIND, IN_STRINGS}, {"e.extdata", FIELD_COMMENT, AS_IS}, LINK
#define MEMORY {"r.agent_id", FIELD_AGENT, IN_AGENTS}, {"r.size", FIELD_SIZE, AS_IS}, SPAN, LINK

static const Selected selections[ROCPD_QUERY_COUNT][19] = {
    [ROCPD_KERNELS] = {
        {"r.agent_id", FIELD_AGENT, IN_AGENTS}, {"r.kernel_id", FIELD_KERNEL, IN_SYMBOLS},
        {"r.dispatch_id", FIELD_DISPATCH, AS_IS}, {"r.queue_id", FIELD_QUEUE, AS_IS},
        {"r.stream_id", FIELD_STREAM, AS_IS}, SPAN, {"r.private_segment_size", FIELD_SCRATCH, AS_IS},
        {"r.workgroup_size_x", FIELD_WORKGROUP_X, AS_IS}, {"r.workgroup_size_y", FIELD_WORKGROUP_Y, AS_IS},
        {"r.workgroup_size_z", FIELD_WORKGROUP_Z, AS_IS}, {"r.grid_size_x", FIELD_GRID_X, AS_IS},
        {"r.grid_size_y", FIELD_GRID_Y, AS_IS}, {"r.grid_size_z", FIELD_GRID_Z, AS_IS},
        {"r.region_name_id", FIELD_COMMENT, AS_IS}, LINK},
    [ROCPD_REGIONS] = {{"r.name_id", FIELD_NAME, IN_STRINGS}, SPAN, CALL},
    [ROCPD_INSTANTS] = {
        {"t.name_id", FIELD_NAME, IN_STRINGS}, {"r.timestamp", FIELD_START, AS_IS}, {"r.timestamp", FIELD_END, AS_IS},
        {"t.tid", FIELD_TID, IN_THREADS}, CALL},
    [ROCPD_COPIES] = {
        {"r.name_id", FIELD_NAME, IN_STRINGS}, {"r.stream_id", FIELD_STREAM, AS_IS},
        {"r.src_agent_id", FIELD_AGENT, IN_AGENTS}, {"r.dst_agent_id", FIELD_TO_AGENT, IN_AGENTS}, SPAN, LINK},
    [ROCPD_ALLOCATIONS] = {
        {"'MEMORY_ALLOCATION_' || CASE r.level WHEN 'VIRTUAL' THEN 'VMEM_' ELSE '' END || "
         "CASE r.type WHEN 'ALLOC' THEN 'ALLOCATE' ELSE r.type END", FIELD_NAME, AS_IS},
        {"printf('0x%016x', r.address)", FIELD_ADDRESS, AS_IS}, MEMORY},
    [ROCPD_SCRATCH] = {
        {"'SCRATCH_MEMORY_' || CASE r.type WHEN 'RECLAIM' THEN 'ASYNC_RECLAIM' ELSE r.type END", FIELD_NAME, AS_IS},
        {"r.queue_id", FIELD_QUEUE, AS_IS}, {"r.extdata", FIELD_COMMENT, AS_IS}, MEMORY},
};
/* clang-format on */

/* Each row starts with its id, and whether its event is there. */
#define LEADING_COLUMNS 2

/* A batch's connection, with what it has prepared for one member. */
typedef struct {
    const Container *container;
    const ContainerMember *member;
    const RocpdProcess *process;
    Database database;
    sqlite3_stmt *ahead, *records, *counts, *finders[LOOKUP_COUNT];
    IntMap cached[LOOKUP_COUNT]; /* ids to 1 + their places in `values` */
    VEC(Value) values;
    Arena texts;
    V3Counters counters;
} Connection;

/* What a batch's `in` holds. */
typedef struct {
    int64_t first, last;
} Range;

void rocpd_add_source(Buf *sql, const RocpdProcess *process, RocpdQuery query) {
    const RocpdPlace *place = &rocpd_places[query];
    buf_printf(sql, " FROM \"%s$\" r NOT INDEXED", place->table);
    if (query != ROCPD_COUNTERS)
        buf_printf(sql, " LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s", place->joins);
    buf_printf(sql, " WHERE %s", place->condition ? place->condition : "1");
    if (process->shares_tables && place->process)
        buf_printf(sql, " AND +%s = %" PRId64, place->process, process->id);
    if (query == ROCPD_COUNTERS && process->has_streamed_counts)
        buf_add_text(sql, " AND r.sample_id IS NULL");
}

static void forget_values(Connection *connection) {
    for (Lookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
        intmap_free(&connection->cached[lookup]);
    vec_free(&connection->values);
    arena_free(&connection->texts);
}

static void finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
    *statement = NULL;
}

static void forget_member(Connection *connection) {
    finalize(&connection->ahead);
    finalize(&connection->records);
    finalize(&connection->counts);
    for (Lookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
        finalize(&connection->finders[lookup]);
    forget_values(connection);
    connection->member = NULL;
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
    buf_add_text(&sql, "SELECT r.id, r.event_id IS e.id");
    for (const Selected *column = selections[records]; column->sql; column++)
        buf_printf(&sql, ", %s", column->sql);
    connection->records = prepare_range(connection, &sql, records);
    if (query == ROCPD_COUNTERS) {
        buf_add_text(&sql, "SELECT r.id, r.event_id, r.pmc_id, r.value");
        connection->counts = prepare_range(connection, &sql, query);
    }
    buf_free(&sql);
    connection->member = connection->database.failed ? NULL : member;
}

/* The batch's connection, ready for its input, or with its database `failed`. */
static Connection *connection_of(Batch *batch) {
    const Input *input = batch->input;
    if (!batch->connection) {
        batch->connection = mem_new(1, sizeof(Connection));
        batch->free_connection = free_connection;
    }
    Connection *connection = batch->connection;
    if (connection->container != input->container) {
        forget_member(connection);
        database_close(&connection->database);
        bool torn = ((const RocpdProcess *)input->member->process)->torn;
        connection->container =
            database_open(&connection->database, input->location, torn, NULL) ? input->container : NULL;
    } else {
        database_renew(&connection->database);
    }
    if (connection->member != input->member)
        prepare_member(connection, input->member);
    if (connection->texts.size + connection->values.len * sizeof(Value) > MOST_CACHED)
        forget_values(connection);
    return connection;
}

static void bind_pair(sqlite3_stmt *statement, int64_t first, int64_t second) {
    if (!statement)
        return;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
}

/* If this meets damage, the range runs to the end, and decoding it meets the same. */
static void rocpd_cut(Batch *batch, Cursor *cursor, size_t block_size) {
    const ContainerMember *member = batch->input->member;
    Connection *connection = connection_of(batch);
    Range range = {cursor->begun ? cursor->next : member->begin, member->end};
    sqlite3_stmt *ahead = connection->ahead;
    bind_pair(ahead, range.first, (int64_t)(block_size / TYPICAL_ROW_BYTES));
    bool more = database_step(&connection->database, ahead);
    int64_t event = more ? sqlite3_column_int64(ahead, 1) : 0;
    /* The instances of a dispatch's counters are summed, so they stay together. */
    do
        more = more && database_step(&connection->database, ahead);
    while (more && member->kind == ROCPD_COUNTERS && event && sqlite3_column_int64(ahead, 1) == event);
    cursor->next = more ? sqlite3_column_int64(ahead, 0) : 0;
    more = more && cursor->next > range.first && cursor->next <= member->end;
    range.last = more ? cursor->next - 1 : member->end;
    sqlite3_reset(ahead);
    cursor->progress =
        ((double)range.last - (double)member->begin + 1) / MAX((double)member->end - (double)member->begin + 1, 1);
    batch->follows = more ? FOLLOWS_MORE : FOLLOWS_NOTHING;
    buf_add(&batch->in, &range, sizeof range);
}

/* Fills in `value` where it lies, since copying one that was just written stalls. A text is valid until the next step.
 */
static inline void read_value(sqlite3_stmt *statement, int column, Value *value) {
    sqlite3_value *cell = sqlite3_column_value(statement, column);
    value->is_int = sqlite3_value_type(cell) == SQLITE_INTEGER;
    value->number = value->is_int ? sqlite3_value_int64(cell) : 0;
    value->text = LIKELY(value->is_int) ? (Str){0} : database_text(statement, column);
}

/* The values of the row with this id, valid until the next look-up, or NULL. Their texts last for the batch. */
static const Value *look_up(Connection *connection, Lookup lookup, const Value *id) {
    uint64_t place = id->is_int ? intmap_get(&connection->cached[lookup], (uint64_t)id->number) : 0;
    if (LIKELY(place) || !id->is_int)
        return place ? &connection->values.at[place - 1] : NULL;
    sqlite3_stmt **finder = &connection->finders[lookup];
    if (!*finder && !(*finder = database_prepare(&connection->database, lookups[lookup], connection->process->suffix)))
        return NULL;
    sqlite3_reset(*finder);
    sqlite3_bind_int64(*finder, 1, id->number);
    if (!database_step(&connection->database, *finder))
        return NULL;
    place = connection->values.len;
    for (int i = 0; i < sqlite3_column_count(*finder); i++) {
        Value value;
        read_value(*finder, i, &value);
        value.text = value.text.len ? arena_copy(&connection->texts, value.text) : STR("");
        vec_push(&connection->values, value);
    }
    intmap_put(&connection->cached[lookup], (uint64_t)id->number, place + 1);
    return &connection->values.at[place];
}

static void finish_record(Connection *connection, RocpdQuery query, V3Record *record, Arena *arena) {
    Value *values = record->at, *extra = &values[FIELD_COMMENT];
    values[FIELD_PID] = value_int(connection->process->base.facts.recorded.pid);
    if (query == ROCPD_KERNELS) {
        values[FIELD_KIND] = value_text(STR("KERNEL_DISPATCH"));
        const Value *name = connection->process->renames ? look_up(connection, IN_STRINGS, extra) : NULL;
        if (name && name->text.len)
            values[FIELD_NAME] = *name;
    } else if (query == ROCPD_COPIES) {
        values[FIELD_KIND] = value_text(STR("MEMORY_COPY"));
    } else if (query == ROCPD_ALLOCATIONS) {
        values[FIELD_KIND] = value_text(STR("MEMORY_ALLOCATION"));
    } else if (query == ROCPD_SCRATCH) {
        values[FIELD_KIND] = value_text(STR("SCRATCH_MEMORY"));
        values[FIELD_FLAGS] = value_text(json_plain(json_find(extra->text, "flags"), arena));
    } else if (extra->text.len > 2) {
        Str message = json_find(extra->text, "message");
        if (message.len)
            values[FIELD_NAME] = value_text(json_plain(message, arena));
    }
}

/* Reads the row that `records` is on. Returns what is wrong with it, or NULL. */
static const char *read_record(Connection *connection, RocpdQuery query, V3Record *record, Arena *arena) {
    static const char *const unlisted[LOOKUP_COUNT] = {[IN_STRINGS] = "has a name that the database does not list",
                                                       [IN_AGENTS] = "has an agent that the database does not list",
                                                       [IN_SYMBOLS] = "has a kernel that the database does not list"};
    if (!sqlite3_column_int(connection->records, 1))
        return "has an event that the database does not list";
    for (int i = 0; selections[query][i].sql; i++) {
        const Selected *column = &selections[query][i];
        Value *value = &record->at[column->field];
        read_value(connection->records, LEADING_COLUMNS + i, value);
        if (column->lookup == AS_IS || (column->lookup != IN_SYMBOLS && !value->is_int && !value->text.len))
            continue;
        const Value *found = look_up(connection, column->lookup, value);
        /* The profiler gives a thread its tid as its id, so one that is not listed is still known. */
        if (!found && column->lookup != IN_THREADS)
            return unlisted[column->lookup];
        if (column->lookup == IN_SYMBOLS)
            v3_set_symbol(record, found);
        else if (found)
            *value = *found;
    }
    finish_record(connection, query, record, arena);
    return NULL;
}

/* Reports the fault, if there is one, and says whether decoding goes on. */
static bool go_on(Batch *batch, const Connection *connection, int64_t id, const char *fault) {
    const char *table = rocpd_places[batch->input->member->kind].table;
    if (UNLIKELY(batch->arena.size > MOST_BATCH_BYTES)) {
        batch_refuse(batch, batch->in.at, "the names near row %" PRId64 " of %s are too long to read", id, table);
        return false;
    }
    return !fault || connection->database.failed ||
           batch_damage(batch, batch->in.at, "row %" PRId64 " of %s %s", id, table, fault);
}

static void decode_records(Batch *batch, Connection *connection, Range range, int64_t *id) {
    RocpdQuery query = batch->input->member->kind;
    V3Record record = {0};
    bind_pair(connection->records, range.first, range.last);
    for (bool more = true; more && database_step(&connection->database, connection->records);) {
        *id = sqlite3_column_int64(connection->records, 0);
        record.offset = (uint64_t)*id;
        const char *fault = read_record(connection, query, &record, &batch->arena);
        if (!fault && !connection->database.failed)
            fault = v3_add_row(batch, rocpd_places[query].kind, &record);
        more = go_on(batch, connection, *id, fault);
    }
}

static bool find_dispatch(const RocpdProcess *process, int64_t event, int64_t *row) {
    size_t low = 0, high = process->runs.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->runs.at[middle].event <= event)
            low = middle + 1;
        else
            high = middle;
    }
    const DispatchRun *run = low ? &process->runs.at[low - 1] : NULL;
    if (!run || event - run->event >= run->length)
        return false;
    *row = run->row + (event - run->event);
    return true;
}

/* Adds the rows of the counters that were gathered for this event. */
static const char *add_dispatch(Batch *batch, Connection *connection, int64_t event, int64_t id) {
    int64_t row = 0;
    if (!find_dispatch(connection->process, event, &row))
        return connection->process->has_stray_counts ? NULL : "has a dispatch that the database does not list";
    bind_pair(connection->records, row, row);
    if (!database_step(&connection->database, connection->records))
        return "has a dispatch that the database does not list";
    V3Record record = {.offset = (uint64_t)id};
    const char *fault = read_record(connection, ROCPD_KERNELS, &record, &batch->arena);
    return fault ? fault : v3_add_counter_rows(batch, &record, &connection->counters);
}

static int64_t event_of(sqlite3_stmt *counts) {
    Value event;
    read_value(counts, 1, &event);
    return event.is_int ? event.number : -1;
}

static void decode_counters(Batch *batch, Connection *connection, Range range, int64_t *id) {
    sqlite3_stmt *counts = connection->counts;
    bind_pair(counts, range.first, range.last);
    for (bool more = database_step(&connection->database, counts); more;) {
        int64_t event = event_of(counts);
        const char *fault = NULL;
        *id = sqlite3_column_int64(counts, 0);
        connection->counters.len = 0;
        for (; more && event_of(counts) == event; more = database_step(&connection->database, counts)) {
            Value counter;
            read_value(counts, 2, &counter);
            const Value *name = look_up(connection, IN_COUNTERS, &counter);
            int type = sqlite3_column_type(counts, 3);
            if (!name || connection->counters.len == MAX_COLUMNS)
                fault = name ? "has over 65,536 counters" : "has a counter that the database does not list";
            else if (type == SQLITE_FLOAT || type == SQLITE_INTEGER)
                v3_count(&connection->counters,
                         (V3Counter){counter.number, name->text, sqlite3_column_double(counts, 3)});
            else if (type != SQLITE_NULL)
                fault = "has a counter value that is not a number";
        }
        if (!fault && !connection->database.failed)
            fault = add_dispatch(batch, connection, event, *id);
        more = go_on(batch, connection, *id, fault) && more && !connection->database.failed;
    }
}

static void rocpd_decode(Batch *batch) {
    Connection *connection = connection_of(batch);
    const Database *database = &connection->database;
    RocpdQuery query = batch->input->member->kind;
    Range range;
    memcpy(&range, batch->in.at, sizeof range);
    int64_t id = range.first;
    (query == ROCPD_COUNTERS ? decode_counters : decode_records)(batch, connection, range, &id);
    if (database->failed && database->damaged)
        batch_damage(batch, batch->in.at, "%s, near row %" PRId64 " of %s", database->reason, id,
                     rocpd_places[query].table);
    else if (database->failed)
        batch_refuse(batch, batch->in.at, "%s", database->reason);
    batch->consumed = batch->in.len;
}

const Reader rocpd_reader = {.probe = rocpd_probe, .cut = rocpd_cut, .decode = rocpd_decode};
