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

/* Puts the cells of the extdata in their places. They are mostly in the columns' order. Returns the row's table. */
static Table read_extdata(Decoder *decoder, const Layout *layout) {
    Arena *arena = &decoder->block.batch->arena;
    Table table = layout->table;
    uint32_t next = 0;
    for (Str rest = decoder->extdata, key, value; json_next_member(&rest, &key, &value);) {
        Str name = json_plain((Str){key.at - 1, key.len + 2}, arena),
            text = str_is(value, "null") ? STR("") : json_plain(value, arena);
        for (Table each = 0; str_is(name, TABLE_KEY) && each < TABLE_COUNT; each++)
            table = (TIMED_TABLES & TABLE_BIT(each)) && str_is(text, table_info[each].name) ? each : table;
        name = str_is(name, "args") && layout_has(layout, ROLE_ARGS) ? column_for(ROLE_ARGS).name : name;
        for (uint32_t tried = 0; tried < layout->count; tried++) {
            uint32_t column = next;
            next = (next + 1) % layout->count;
            if (str_eq(layout->columns[column].name, name)) {
                decoder->cells[column] = keep_value(value_text(text), arena);
                break;
            }
        }
    }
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
    for (Str rest = decoder->extdata, key, value; json_next_member(&rest, &key, &value);) {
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
        connection->text_bytes += decoder.at[ROLE_NAME].len + decoder.at[ROLE_CATEGORY].len;
        more = db_go_on(block, decoder.fault);
        rows[next] = database_step(&connection->database, rows[next]) ? rows[next] : NULL;
    }
    db_end(block);
}

const Reader rocpd_merged_reader = {.cut = cut, .decode = decode};

#include "convert/to_rows.h"
#include "formats/common/trace_metadata.h"
#include "formats/rocpd/merged.h"
#include "model/dialects.h"
#include "syntax/json_tree.h"
#include "syntax/json_walk.h"

#define NOT_AS_WRITTEN "its table " SOURCES_TABLE " is not as rocmerge writes it"

static void describe(const ContainerMember *member, Part *part) {
    trace_describe_source(((const RocpdProcess *)member->process)->description, part);
    part->file = tree_text_at(member->merged, "file");
    part->learning.recorded_pass = tree_text_at(member->merged, "pass");
    part->learning.marked_capture = json_is_true(json_object_get(member->merged, "graph_capture"));
}

/* NULL unless the columns are those of a profiler's table of records. */
static const Layout *table_layout(Layouts *layouts, const json_t *columns) {
    Strs header = {0};
    bool has_counters = false;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        has_counters |= json_is_array(column);
        vec_push(&header, str_of(tree_text(json_is_array(column) ? json_array_get(column, 0) : column)));
    }
    const Layout *layout = !header.len || header.len > MAX_COLUMNS
                               ? NULL
                               : (has_counters ? dialect_layout_of_args : dialect_layout)(layouts, &header);
    vec_free(&header);
    return layout && (TIMED_TABLES & TABLE_BIT(layout->table)) && !layout_is_long(layout) && !layout_is_merged(layout)
               ? layout
               : NULL;
}

/* A user may have deleted some rows, or trimmed the file in ROCm Optiq. */
static bool has_records(DbProbe *probe, const json_t *entry) {
    bool found = false;
    for (DbTable table = 0; table < RECORD_TABLES && !found; table++)
        found = probe_ask(probe, probe_prepare(probe, "SELECT 1 FROM \"%s$\" WHERE id BETWEEN %lld AND %lld LIMIT 1",
                                               db_tables[table].name, (long long)tree_number_at(entry, "first"),
                                               (long long)tree_number_at(entry, "last")));
    return found;
}

static bool add_member(DbProbe *probe, RocpdProcess *process, const json_t *entry, unsigned number) {
    Container *container = probe->input->facts.container;
    const json_t *columns = json_object_get(entry, "columns");
    Str form = tree_text_at(entry, "form");
    const Layout *layout =
        str_is(form, "events") ? events_layout(probe->head->layouts) : table_layout(probe->head->layouts, columns);
    if (str_is(form, "agents")) {
        v3_add_agents_member(container, &process->db.base, probe->head->layouts);
        if (process->db.base.agents.len)
            container->members.at[container->members.len - 1].merged = entry;
        return true;
    }
    if (!layout && !str_is(form, "trace"))
        return false;
    if (!has_records(probe, entry))
        return true;
    MergedPart *part = &process->merged_parts[number];
    *part = (MergedPart){arena_new(&process->db.base.facts.arena, layout ? layout->count : 0, sizeof(Field)),
                         .first_value = (uint64_t)tree_number_at(entry, "first_value"), tree_text_at(entry, "pid"),
                         tree_text_at(entry, "guid"), tree_text_at(entry, "decimals")};
    if (layout)
        fields_of_layout(layout, part->fields);
    for (size_t i = 0; layout && i < layout->count; i++) {
        bool is_counter = json_is_array(json_array_get(columns, i));
        part->fields[i] = is_counter ? ROLE_COUNTER : part->fields[i] == ROLE_COUNTER ? ROLE_OTHER : part->fields[i];
        part->counters += is_counter;
    }
    vec_push(&container->members, (ContainerMember){.container = container,
                                                    .reader = &rocpd_merged_reader,
                                                    .layout = layout,
                                                    .dialect = "merged database",
                                                    .process = &process->db.base.facts,
                                                    .kind = number,
                                                    .begin = tree_number_at(entry, "first"),
                                                    .end = tree_number_at(entry, "last"),
                                                    .merged = entry,
                                                    .base_ns = tree_number_at(entry, "lost_time")});
    return true;
}

static void read_agents(DbProbe *probe, RocpdProcess *process, Str agents) {
    sqlite3_stmt *recorded = probe_prepare(probe, "SELECT extdata FROM \"rocpd_info_agent$\" WHERE id = ?");
    for (Str rest = agents, agent; recorded && json_next_item(&rest, &agent);) {
        sqlite3_reset(recorded);
        sqlite3_bind_int64(recorded, 1, int_or(json_find(agent, "row"), 0));
        v3_add_agent(&process->db.base, agent,
                     database_step(&probe->database, recorded) ? database_text(recorded, 0) : STR(""));
    }
    sqlite3_finalize(recorded);
}

static int compare_ranges(const void *a, const void *b) {
    return ORDER(((const RowRange *)a)->first, ((const RowRange *)b)->first);
}

/* Whether the ranges of these parts follow `last` without overlapping. Moves `last` to their end. */
static bool ranges_follow(const json_t *parts, int64_t *last) {
    VEC(RowRange) ranges = {0};
    bool follow = true;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *entry = json_array_get(parts, i);
        if (!str_is(tree_text_at(entry, "form"), "agents"))
            vec_push(&ranges,
                     (RowRange){.first = tree_number_at(entry, "first"), .last = tree_number_at(entry, "last")});
    }
    vec_sort(&ranges, compare_ranges);
    VEC_EACH (range, ranges) {
        follow &= range->first > *last && range->last >= range->first;
        *last = range->last;
    }
    follow &= json_array_size(parts) <= ranges.len + 1;
    vec_free(&ranges);
    return follow;
}

static void read_process(DbProbe *probe, Str description, Str agents, int64_t *last) {
    RocpdProcess *process = probe_add_process(probe, sizeof *process);
    ContainerProcess *facts = &process->db.base.facts;
    process->description = json_loadb(description.at, description.len, JSON_ALLOW_NUL, NULL);
    const json_t *parts = json_object_get(process->description, "parts");
    facts->describe_merged = describe;
    facts->recorded.pid = tree_number_at(process->description, "pid");
    process->merged_parts = arena_new(&facts->arena, json_array_size(parts), sizeof(MergedPart));
    read_agents(probe, process, agents);
    bool is_sound = json_is_array(parts) && ranges_follow(parts, last);
    for (unsigned i = 0; is_sound && i < json_array_size(parts); i++)
        is_sound = add_member(probe, process, json_array_get(parts, i), i);
    if (!is_sound)
        database_fail(&probe->database, NOT_AS_WRITTEN);
}

static void check_format(DbProbe *probe) {
    probe_check_table(probe, SOURCES_TABLE, "id");
    probe_check_table(probe, db_tables[DB_EXTRA_DISPATCHES].name, "id");
    int64_t format = probe_ask(
        probe, probe_prepare(probe, "SELECT value FROM \"rocpd_metadata$\" WHERE tag = '" MERGED_FORMAT_TAG "'"));
    if (format > int_or(STR(MERGED_FORMAT), 0) && !probe->database.failed) {
        database_fail(&probe->database, "a later version of rocmerge wrote it; upgrade to read it");
        probe->database.damaged = false;
    }
    probe_limit_processes(probe, probe_count_rows(probe, SOURCES_TABLE));
}

void merged_read_run(DbProbe *probe) {
    check_format(probe);
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT description, agents FROM \"" SOURCES_TABLE "$\" ORDER BY id");
    int64_t last = 0;
    while (database_step(&probe->database, rows))
        read_process(probe, database_text(rows, 0), database_text(rows, 1), &last);
    sqlite3_finalize(rows);
    /* Rows that were added since belong to no source. */
    for (DbTable table = 0; table < RECORD_TABLES; table++) {
        const char *name = db_tables[table].name;
        sqlite3_stmt *count =
            probe_prepare(probe, "SELECT count(*) FROM \"%s$\" WHERE id > %lld", name, (long long)last);
        container_note_unread(probe->input->facts.container, (uint64_t)probe_ask(probe, count), str_of(name));
    }
}
