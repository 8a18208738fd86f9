/* Reads a rocpd database. A block is a range of row ids, so any thread can decode it with its own connection. */
#include "formats/rocpd/connection.h"
#include "syntax/json_walk.h"

#include <inttypes.h>

#define TYPICAL_ROW_BYTES 256
/* Rows share the names that they look up, but each gets a copy when it is spelled. This bounds those copies. */
#define MOST_BATCH_TEXT (2 * MAX_RECORD_BYTES)

/* What a batch's `in` holds. */
typedef struct {
    int64_t first, last;
} Range;

static void bind_pair(sqlite3_stmt *statement, int64_t first, int64_t second) {
    if (!statement)
        return;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
}

/* If the database is damaged here, the range runs to the end, so that decoding meets the damage and reports it. */
static void rocpd_cut(Batch *batch, Cursor *cursor, size_t block_size) {
    const ContainerMember *member = batch->input->facts.member;
    Connection *connection = connection_of(batch);
    Range range = {cursor->begun ? cursor->next : member->begin, member->end};
    sqlite3_stmt *ahead = connection->ahead;
    bind_pair(ahead, range.first, (int64_t)(block_size / TYPICAL_ROW_BYTES));
    bool more = database_step(&connection->database, ahead);
    int64_t event = more ? sqlite3_column_int64(ahead, 1) : 0;
    /* The instances of a dispatch's counters are summed, so they must stay in one block. */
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

/* The text of a member of a JSON object, copied into `arena`. */
static Value json_member(Value object, const char *key, Arena *arena) {
    return keep_value(value_text(json_plain(json_find(value_str(object), key), arena)), arena);
}

static void finish_record(Connection *connection, RocpdQuery query, V3Record *record, Arena *arena) {
    Value *values = record->at, extra = values[FIELD_COMMENT];
    values[ROLE_PID] = value_int(connection->process->base.facts.recorded.pid);
    if (rocpd_places[query].label)
        values[ROLE_CATEGORY] = value_text(str_of(rocpd_places[query].label));
    if (query == ROCPD_KERNELS) {
        const Value *name = connection->process->renames ? connection_look_up(connection, IN_STRINGS, extra) : NULL;
        values[ROLE_NAME] = name && name->len ? *name : values[ROLE_NAME];
    } else if (query == ROCPD_SCRATCH) {
        values[FIELD_FLAGS] = json_member(extra, "flags", arena);
    } else if (extra.len > 2 && json_find(value_str(extra), "message").len) {
        values[ROLE_NAME] = json_member(extra, "message", arena);
    }
}

/* Reads the row that `records` is on. Returns what is wrong with it, or NULL. */
static const char *read_record(Connection *connection, RocpdQuery query, V3Record *record, Arena *arena) {
    static const char *const unlisted[LOOKUP_COUNT] = {[IN_STRINGS] = "has a name that the database does not list",
                                                       [IN_AGENTS] = "has an agent that the database does not list",
                                                       [IN_SYMBOLS] = "has a kernel that the database does not list"};
    if (!sqlite3_column_int(connection->records, 1))
        return "has an event that the database does not list";
    for (int i = 0; connection->columns[i].sql; i++) {
        const RocpdColumn *column = &connection->columns[i];
        Value *value = &record->at[column->field];
        *value = read_value(connection->records, LEADING_COLUMNS + i);
        if (UNLIKELY(value->len) && column->field != FIELD_COMMENT)
            *value = keep_value(*value, arena);
        if (column->lookup == AS_IS || (column->lookup != IN_SYMBOLS && value_is_empty(*value)))
            continue;
        const Value *found = connection_look_up(connection, column->lookup, *value);
        /* The profiler uses a thread's tid as its row id, so the id will do for a thread that is not listed. */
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
static bool go_on(Batch *batch, Connection *connection, int64_t id, const char *fault) {
    const char *table = rocpd_places[batch->input->facts.member->kind].table;
    while (connection->counted_rows < batch->rows.len)
        connection->text_bytes += batch->rows.at[connection->counted_rows++].values->text_bytes;
    if (UNLIKELY(connection->text_bytes > MOST_BATCH_TEXT)) {
        batch_refuse(batch, batch->in.at, "the names near row %" PRId64 " of %s are too long to read", id, table);
        return false;
    }
    return !fault || connection->database.failed ||
           batch_damage(batch, batch->in.at, "row %" PRId64 " of %s %s", id, table, fault);
}

static void decode_records(Batch *batch, Connection *connection, Range range, int64_t *id) {
    RocpdQuery query = batch->input->facts.member->kind;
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
    Value event = read_value(counts, 1);
    return event.form == VALUE_INT ? event.number : -1;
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
            Value counter = read_value(counts, 2);
            const Value *name = connection_look_up(connection, IN_COUNTERS, counter);
            int type = sqlite3_column_type(counts, 3);
            if (!name || connection->counters.len == MAX_COLUMNS)
                fault = name ? "has over 65,536 counters" : "has a counter that the database does not list";
            else if (type == SQLITE_FLOAT || type == SQLITE_INTEGER)
                v3_count(&connection->counters,
                         (V3Counter){counter.number, value_str(*name), sqlite3_column_double(counts, 3)});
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
    RocpdQuery query = batch->input->facts.member->kind;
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

static bool parse_name(Str base, FileName *name) {
    bool is_database = str_strip_suffix(&base, ".db");
    name->stem = base;
    return is_database;
}

const Reader rocpd_reader = {.parse_name = parse_name, .probe = rocpd_probe, .cut = rocpd_cut, .decode = rocpd_decode};
