/* Decodes a database that rocmerge wrote. A member gives rows with the columns, or events with the members, that went
 * in. */
#include "formats/rocpd/merged.h"
#include "model/event_parse.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

/* The connection's statements. The first are those for the tables of records. */
enum { OF_VALUES = RECORD_TABLES, OF_STRING, OF_THREAD, OF_AGENT, OF_SYMBOL, OF_QUEUE, OF_STREAM, STATEMENT_COUNT };

/* clang-format off */
#define FROM(table) " FROM \"rocpd_" table "$\" r "
#define RECORDS(table, columns, joins) "SELECT r.id, r.extdata, e.category_id, e.stack_id, " columns FROM(table) \
    "LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id " joins " WHERE r.id BETWEEN ?1 AND ?2 ORDER BY r.id"
#define ON_GPU "r.start, r.\"end\", r.tid, r.queue_id, r.stream_id, "
#define OF_KERNEL "r.kernel_id, " ON_GPU "r.agent_id, r.dispatch_id, r.private_segment_size, r.group_segment_size, " \
    "r.grid_size_x, r.grid_size_y, r.grid_size_z, r.workgroup_size_x, r.workgroup_size_y, r.workgroup_size_z"
#define BY_ID "WHERE id = ?"

/* Each query for records starts with the same columns, as far as its table has them. */
enum { AT_EXTDATA = 1, AT_CATEGORY, AT_LINK, AT_NAME, AT_START, AT_END, AT_THREAD, AT_QUEUE, AT_STREAM, AT_AGENT, AT_OWN };

static const char *const queries[STATEMENT_COUNT] = {
    [DB_DISPATCHES] = RECORDS("kernel_dispatch", OF_KERNEL, ""),
    [DB_EXTRA_DISPATCHES] = RECORDS("rocmerge_extra_dispatch", OF_KERNEL, ""),
    [DB_COPIES] = RECORDS("memory_copy", "r.name_id, " ON_GPU "r.dst_agent_id, r.size, r.src_agent_id", ""),
    [DB_ALLOCATIONS] = RECORDS("memory_allocate", "NULL, " ON_GPU "r.agent_id, r.size", ""),
    [DB_REGIONS] = RECORDS("region", "r.name_id, r.start, r.\"end\", r.tid", ""),
    [DB_SAMPLES] = RECORDS("sample", "t.name_id, r.timestamp, NULL, t.tid",
        "LEFT JOIN \"rocpd_track$\" t ON t.id = r.track_id"),
    [OF_VALUES] = "SELECT id, value, extdata" FROM("pmc_event") "WHERE id >= ?1 ORDER BY id",
    [OF_STRING] = "SELECT string" FROM("string") BY_ID,
    [OF_THREAD] = "SELECT tid" FROM("info_thread") BY_ID,
    [OF_AGENT] = "SELECT 'Agent ' || logical_index, CASE type WHEN 'GPU' THEN type_index END" FROM("info_agent") BY_ID,
    [OF_SYMBOL] = "SELECT display_name, arch_vgpr_count, accum_vgpr_count, sgpr_count, extdata"
        FROM("info_kernel_symbol") BY_ID,
    [OF_QUEUE] = "SELECT substr(name, 7)" FROM("info_queue") "WHERE id = ? AND name GLOB 'Queue *' UNION ALL SELECT ''",
    [OF_STREAM] = "SELECT substr(name, 8)" FROM("info_stream") "WHERE id = ? AND name GLOB 'Stream *' UNION ALL SELECT ''",
};
/* clang-format on */

typedef struct {
    DbBlock block;
    const MergedPart *part;
    Value at[FIELD_COUNT];
    Value *cells;
    Str extdata;
    const char *fault;
    sqlite3_stmt *values; /* on the next counter's row; NULL after the last */
} Decoder;

/* What an id in the row leads to. It is all empty for NULL, and for an id that the database lacks. */
static const Value *look_up(Decoder *decoder, unsigned statement, sqlite3_stmt *rows, int column) {
    static const Value nothing[5];
    Value id = read_value(rows, column);
    const Value *found = connection_look_up(decoder->block.connection, statement, queries[statement], id);
    if (!found && !value_is_empty(id))
        decoder->fault = "refers to a row that the database does not list";
    return found ? found : nothing;
}

static Value read_number(sqlite3_stmt *rows, int column) {
    Value value = read_value(rows, column);
    return value.form == VALUE_INT ? value : (Value){0};
}

static void read_dispatch(Decoder *decoder, sqlite3_stmt *rows) {
    static const Field own[] = {ROLE_ID,     FIELD_SCRATCH,    FIELD_LDS,        ROLE_GRID_X,     ROLE_GRID_Y,
                                ROLE_GRID_Z, ROLE_WORKGROUP_X, ROLE_WORKGROUP_Y, ROLE_WORKGROUP_Z};
    Value *at = decoder->at;
    const Value *symbol = look_up(decoder, OF_SYMBOL, rows, AT_NAME);
    at[ROLE_NAME] = symbol[0];
    memcpy(&at[FIELD_VGPRS], &symbol[1], 3 * sizeof *symbol);
    at[ROLE_KERNEL_ID] = value_text(json_find(value_str(symbol[4]), "kernel_id"));
    for (size_t i = 0; i < COUNT_OF(own); i++)
        at[own[i]] = read_number(rows, AT_OWN + (int)i);
    for (Role size = ROLE_GRID; size <= ROLE_WORKGROUP; size += ROLE_WORKGROUP - ROLE_GRID) {
        Value volume = v3_volume(&at[size + 1]);
        at[size] = value_or(volume, 0) ? volume : (Value){0};
    }
}

/* Reads what rocpd's columns say of the record. */
static void read_fields(Decoder *decoder, DbTable table, sqlite3_stmt *rows) {
    Value *at = memset(decoder->at, 0, sizeof decoder->at);
    at[ROLE_PID] = value_text(decoder->part->pid);
    at[ROLE_GUID] = value_text(decoder->part->guid);
    at[ROLE_CATEGORY] = *look_up(decoder, OF_STRING, rows, AT_CATEGORY);
    at[ROLE_CORRELATION] = read_number(rows, AT_LINK);
    at[ROLE_CORRELATION].number %= ID_RANGE;
    at[ROLE_START] = read_number(rows, AT_START);
    at[ROLE_END] = read_number(rows, AT_END);
    if (at[ROLE_START].form != VALUE_INT || (table != DB_SAMPLES && at[ROLE_END].form != VALUE_INT))
        decoder->fault = "has a timestamp that is not a number";
    else if (table != DB_SAMPLES && time_difference(at[ROLE_END].number, at[ROLE_START].number) >= 0)
        at[ROLE_DURATION] = value_int(time_difference(at[ROLE_END].number, at[ROLE_START].number));
    Value tid = *look_up(decoder, OF_THREAD, rows, AT_THREAD);
    at[ROLE_TID] = is_tid(value_or(tid, 0)) ? tid : (Value){0};
    if (holds_dispatches(table))
        read_dispatch(decoder, rows);
    else
        at[ROLE_NAME] = *look_up(decoder, OF_STRING, rows, AT_NAME);
    if (table <= DB_ALLOCATIONS) {
        at[ROLE_QUEUE] = *look_up(decoder, OF_QUEUE, rows, AT_QUEUE);
        at[ROLE_STREAM] = *look_up(decoder, OF_STREAM, rows, AT_STREAM);
        const Value *agent = look_up(decoder, OF_AGENT, rows, AT_AGENT);
        at[table == DB_COPIES ? ROLE_TO_AGENT : ROLE_AGENT] = agent[0];
        at[ROLE_GPU] = agent[1];
        at[FIELD_SIZE] = holds_dispatches(table) ? (Value){0} : read_number(rows, AT_OWN);
    }
    if (table == DB_COPIES) {
        const Value *from = look_up(decoder, OF_AGENT, rows, AT_OWN + 1);
        at[ROLE_FROM_AGENT] = from[0];
        at[ROLE_GPU] = value_is_empty(at[ROLE_GPU]) ? from[1] : at[ROLE_GPU];
    }
    decoder->extdata = database_text(rows, AT_EXTDATA);
}

static void next_value(Decoder *decoder) {
    if (!database_step(&decoder->block.connection->database, decoder->values))
        decoder->values = NULL;
}

/* The id of a record's first counter. It wraps in a file that was tampered with, and then finds no row. */
static uint64_t first_value_of(const Decoder *decoder, int64_t record) {
    uint64_t before = (uint64_t)record - (uint64_t)decoder->block.connection->member->begin;
    return decoder->part->first_value + before * decoder->part->counters;
}

static Value read_counter(Decoder *decoder, int64_t id) {
    while (decoder->values && sqlite3_column_int64(decoder->values, 0) < id)
        next_value(decoder);
    if (!decoder->values || sqlite3_column_int64(decoder->values, 0) != id)
        return (Value){0};
    Arena *arena = &decoder->block.batch->arena;
    Str extdata = database_text(decoder->values, 2), decimals = decoder->part->decimals;
    if (extdata.len > 2)
        return keep_value(value_text(json_plain(json_find(extdata, "text"), arena)), arena);
    if (sqlite3_column_type(decoder->values, 1) == SQLITE_NULL)
        return (Value){0};
    double real = sqlite3_column_double(decoder->values, 1);
    char *text = arena_alloc(arena, DOUBLE_CHARS + decimals.len);
    if (real >= 0 && real < 1e18 && real == (double)(int64_t)real)
        return value_text(str_between(text, mempcpy(put_int(text, (int64_t)real), decimals.at, decimals.len)));
    spell_double(text, real);
    return value_text(str_of(text));
}

/* Puts the cells of the extdata in their places. They are mostly in the columns' order, so the search goes on from the
 * last, and may go round only a few times. Returns the row's table. */
static Table read_extdata(Decoder *decoder, const Layout *layout) {
    Arena *arena = &decoder->block.batch->arena;
    Table table = layout->table;
    uint32_t next = 0;
    size_t steps_left = 1024 + (size_t)8 * layout->count;
    for (Str rest = decoder->extdata, key, value; json_next_member(&rest, &key, &value);) {
        Str name = json_plain((Str){key.at - 1, key.len + 2}, arena),
            text = str_is(value, "null") ? STR("") : json_plain(value, arena);
        for (Table each = 0; str_is(name, TABLE_KEY) && each < TABLE_COUNT; each++)
            table = (TIMED_TABLES & TABLE_BIT(each)) && str_is(text, table_info[each].name) ? each : table;
        name = str_is(name, "args") && layout_has(layout, ROLE_ARGS) ? column_for(ROLE_ARGS).name : name;
        for (uint32_t tried = 0; tried < layout->count && steps_left; tried++, steps_left--) {
            uint32_t column = next;
            next = (next + 1) % layout->count;
            if (str_eq(layout->columns[column].name, name)) {
                decoder->cells[column] = keep_value(value_text(text), arena);
                break;
            }
        }
    }
    if (!steps_left)
        decoder->fault = "has too many members in its extdata that are none of its columns";
    return table;
}

static int64_t time_in(Row *row, Role role) {
    Str cell = row_cell(row, role);
    int64_t time = NO_TIME;
    bool exact = false;
    if (LIKELY(parse_digits(cell, &time)))
        return time;
    row->rounded |= str_contains(cell, "E") || str_contains(cell, "e");
    return parse_scaled(cell, 0, &time, &exact) ? time : NO_TIME;
}

static void add_row(Decoder *decoder, DbTable table) {
    Batch *batch = decoder->block.batch;
    const Layout *layout = batch->input->facts.layout;
    uint64_t value = first_value_of(decoder, decoder->block.id);
    for (uint32_t i = 0; i < layout->count; i++)
        decoder->cells[i] = decoder->part->fields[i] == ROLE_COUNTER ? read_counter(decoder, (int64_t)value++)
                                                                     : decoder->at[decoder->part->fields[i]];
    Row row = {.offset = (uint64_t)decoder->block.id,
               .table = (uint8_t)read_extdata(decoder, layout),
               .is_extra = table == DB_EXTRA_DISPATCHES};
    size_t room = 0;
    if (decoder->fault)
        return;
    for (uint32_t i = 0; i < layout->count; i++)
        room += INT_CHARS + CELL_ROOM((size_t)decoder->cells[i].len);
    RowBuilder builder = row_build(&row, layout, &batch->arena, room);
    for (const Value *cell = decoder->cells; cell < decoder->cells + layout->count; cell++)
        cell->form == VALUE_INT ? row_add_int(&builder, cell->number) : row_add_value(&builder, value_str(*cell));
    row_finish(&builder);
    row.start = time_in(&row, ROLE_START);
    row.end = time_in(&row, ROLE_END);
    vec_push(&batch->rows, row);
}

static void add_event(Decoder *decoder, DbTable table) {
    Batch *batch = decoder->block.batch;
    const Value *at = decoder->at;
    Buf *text = &batch->scratch;
    bool has_time = false, has_pid = false, has_tid = false;
    for (Str rest = decoder->extdata, key, value;
         rest.len && !str_starts(str_from(rest, 1), "\"args\":") && json_next_member(&rest, &key, &value);) {
        has_time |= str_is(key, "ts");
        has_pid |= str_is(key, "pid");
        has_tid |= str_is(key, "tid");
    }
    text->len = 0;
    buf_add_text(text, table == DB_SAMPLES ? "{\"name\":" : "{\"ph\":\"X\",\"name\":");
    json_add_string(text, value_plain(at[ROLE_NAME], &batch->arena));
    if (at[ROLE_CATEGORY].len) {
        buf_add_text(text, ",\"cat\":");
        json_add_string(text, value_str(at[ROLE_CATEGORY]));
    }
    if (!has_pid) {
        buf_add_text(text, ",\"pid\":");
        buf_add_int(text, decoder->block.connection->member->process->recorded.pid);
    }
    if (!has_tid && !value_is_empty(at[ROLE_TID])) {
        buf_add_text(text, ",\"tid\":");
        buf_add_int(text, value_or(at[ROLE_TID], 0));
    }
    if (!has_time) {
        buf_add_text(text, ",\"ts\":");
        json_add_micros(text, at[ROLE_START].number);
    }
    if (!has_time && table != DB_SAMPLES) {
        buf_add_text(text, ",\"dur\":");
        json_add_micros(text, time_difference(at[ROLE_END].number, at[ROLE_START].number));
    }
    buf_add(text, ",", decoder->extdata.len > 2);
    buf_add_str(text, decoder->extdata.len > 2 ? str_from(decoder->extdata, 1) : STR("}"));
    Event event;
    if (!event_from_text(batch, text, &event) || !event_is_record(&event)) {
        decoder->fault = "has extdata that is not that of an event";
        return;
    }
    /* Its tid is its thread's, and no lane's. */
    if (!(event.spelled_hints & HINT_BIT(HINT_TID)))
        event.recorded_tid = (Str){0};
    event.offset = (uint64_t)decoder->block.id;
    vec_push(&batch->events, event);
}

static const MergedPart *part_of(const ContainerMember *member) {
    return &((const RocpdProcess *)member->process)->merged_parts[member->kind];
}

static void cut(Batch *batch, Cursor *cursor, size_t block_size) {
    size_t counters = part_of(batch->input->facts.member)->counters;
    db_cut(batch, cursor, block_size / (1 + counters / 16), db_tables[DB_EVENTS].name, NULL);
}

/* Goes through the tables of records together, in order of id. */
static void decode(Batch *batch) {
    const Layout *layout = batch->input->facts.layout;
    Decoder decoder = {db_begin(batch, db_tables[DB_EVENTS].name), part_of(batch->input->facts.member),
                       .cells = layout ? arena_new(&batch->arena, layout->count, sizeof(Value)) : NULL};
    DbBlock *block = &decoder.block;
    Connection *connection = block->connection;
    sqlite3_stmt *rows[RECORD_TABLES];
    for (DbTable table = 0; table < RECORD_TABLES; table++) {
        rows[table] = connection_bind(connection, table, queries[table], block->first, block->last);
        rows[table] = database_step(&connection->database, rows[table]) ? rows[table] : NULL;
    }
    if (decoder.part->counters) {
        decoder.values = connection_bind(connection, OF_VALUES, queries[OF_VALUES],
                                         (int64_t)first_value_of(&decoder, block->first), 0);
        next_value(&decoder);
    }
    for (bool more = true; more;) {
        DbTable next = RECORD_TABLES;
        for (DbTable table = 0; table < RECORD_TABLES; table++) {
            if (rows[table] && (next == RECORD_TABLES || sqlite3_column_int64(rows[table], 0) < block->id)) {
                next = table;
                block->id = sqlite3_column_int64(rows[table], 0);
            }
        }
        if (next == RECORD_TABLES)
            break;
        block->table = db_tables[next].name;
        decoder.fault = NULL;
        read_fields(&decoder, next, rows[next]);
        if (!decoder.fault && !connection->database.failed)
            layout ? add_row(&decoder, next) : add_event(&decoder, next);
        /* db_go_on() counts only the texts of typed rows. */
        connection->counted_rows = batch->rows.len;
        for (Field field = 0; field < FIELD_COUNT; field++)
            connection->text_bytes += decoder.at[field].len;
        more = db_go_on(block, decoder.fault);
        rows[next] = database_step(&connection->database, rows[next]) ? rows[next] : NULL;
    }
    db_end(block);
}

const Reader rocpd_merged_reader = {.cut = cut, .decode = decode};
