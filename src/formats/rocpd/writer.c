/* Writes one rocpd database, with every source as a process. */
#include "convert/to_events.h"
#include "formats/rocpd/write.h"
#include "plan/joins.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A double holds every integer of this many digits. */
#define EXACT_DIGITS 15

/* A queue or a stream. Its id is unique in the file, so its own number is in its name. */
static SqlValue lane_id(Writer *writer, DbTable table, int64_t number) {
    int64_t id = 0;
    if (writer_number_pair(writer, table, number, 0, &id)) {
        char name[16 + INT_CHARS];
        snprintf(name, sizeof name, number < 0 ? "Default %s" : "%s %" PRId64, table == DB_QUEUES ? "Queue" : "Stream",
                 number);
        ADD_ROW(writer, table, id, OWNER(writer), sql_text(str_of(name)), NO_EXTDATA);
    }
    return sql_int(id);
}

static SqlValue agent_id(Writer *writer, AgentKey key) {
    return key.index == UNKNOWN ? NO_VALUE : sql_int(process_agent(writer, key));
}

/* A source's kernels share one code object, since nothing is known of theirs. */
static SqlValue symbol_id(Writer *writer, const Entry *entry, SqlValue agent) {
    Process *process = &writer->process;
    int64_t id = 0;
    writer->key.len = 0;
    buf_add_str(&writer->key, BYTES_OF(entry->symbol));
    buf_add_str(&writer->key, entry->name);
    if (LIKELY(!writer_number(writer, DB_SYMBOLS, buf_str(&writer->key), &id)))
        return sql_int(id);
    if (!process->has_code_object)
        ADD_ROW(writer, DB_CODE_OBJECTS, process->source->id, OWNER(writer), agent, NO_TEXT, NO_VALUE, NO_VALUE,
                NO_VALUE, NO_VALUE, NO_EXTDATA);
    process->has_code_object = true;
    char extdata[16 + INT_CHARS];
    snprintf(extdata, sizeof extdata, entry->symbol.id < 0 ? "{}" : "{\"kernel_id\":%" PRId64 "}", entry->symbol.id);
    ADD_ROW(writer, DB_SYMBOLS, id, OWNER(writer), sql_int(process->source->id), sql_text(entry->name),
            sql_text(entry->name), NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, sql_known(entry->symbol.sgprs),
            sql_known(entry->symbol.vgprs), sql_known(entry->symbol.accum_vgprs), sql_text(str_of(extdata)));
    return sql_int(id);
}

static int64_t counter_id(Writer *writer, Str name, AgentKey agent) {
    int64_t id = 0;
    writer->key.len = 0;
    buf_add_char(&writer->key, agent.gpu == A_CPU ? 'C' : 'G');
    buf_add_str(&writer->key, name);
    if (writer_number(writer, DB_COUNTERS, buf_str(&writer->key), &id))
        ADD_ROW(writer, DB_COUNTERS, id, OWNER(writer), agent_id(writer, agent),
                sql_text(agent.gpu == A_CPU ? STR("CPU") : STR("GPU")), NO_VALUE, NO_VALUE, sql_text(name),
                sql_text(name), NO_TEXT, NO_TEXT, NO_TEXT, NO_TEXT, sql_text(STR("ABS")), NO_TEXT, NO_TEXT, sql_int(0),
                sql_int(0), NO_EXTDATA);
    return id;
}

/* A JSON object with one text, which it writes over `out`. */
static Str object_of(Buf *out, const char *key, Str text) {
    out->len = 0;
    buf_add_text(out, "{\"");
    buf_add_text(out, key);
    buf_add_text(out, "\":");
    json_add_string(out, text);
    buf_add_char(out, '}');
    return buf_str(out);
}

static SqlValue real_of(Str text, Arena *arena) {
    double real = is_number(text) ? strtod(arena_copy(arena, text).at, NULL) : NAN;
    return isfinite(real) ? sql_real(real) : NO_VALUE;
}

/* Whether the cell is a whole number, spelled as the stretch's others are. */
static bool is_whole(Stretch *stretch, Str cell, int64_t *number) {
    size_t digits = 0;
    while (digits < cell.len && is_digit(cell.at[digits]))
        digits++;
    Str decimals = str_from(cell, digits);
    if (digits > EXACT_DIGITS || !parse_digits(str_head(cell, digits), number) || (digits > 1 && cell.at[0] == '0'))
        return false;
    static const char zeros[] = ".0000000000000000";
    if (UNLIKELY(!stretch->decimals.at) && decimals.len < sizeof zeros && str_eq(decimals, (Str){zeros, decimals.len}))
        stretch->decimals = (Str){zeros, decimals.len};
    return stretch->decimals.at && str_eq(decimals, stretch->decimals);
}

/* Each of a table's counters has its place among the ids, whether it was measured or not. */
static void add_counters(Writer *writer, Stretch *stretch, const Entry *entry, int64_t event, Arena *arena) {
    const Layout *layout = entry->row->layout;
    if (layout != writer->counted_layout) {
        writer->counted_layout = layout;
        writer->counter_ids.len = 0;
        vec_reserve(&writer->counter_ids, layout->count);
        memset(writer->counter_ids.at, 0, layout->count * sizeof *writer->counter_ids.at);
    }
    for (uint32_t i = layout->at[ROLE_COUNTER]; i < layout->count; i++) {
        if (layout->columns[i].role != ROLE_COUNTER)
            continue;
        Str cell = row_column(entry->row, i), extdata = STR("{}");
        writer->values++;
        if (!cell.len || !holds_dispatches(entry->table))
            continue;
        SqlValue value = sql_int(0);
        if (!is_whole(stretch, cell, &value.number)) {
            value = real_of(cell, arena);
            extdata = object_of(&writer->text, "text", cell_value(cell, arena));
        }
        /* A trace's kernel keeps all its args anyway, so those that are no numbers need no row. */
        if (value.type == SQL_NULL && !entry->record->row)
            continue;
        if (UNLIKELY(!writer->counter_ids.at[i]))
            writer->counter_ids.at[i] = counter_id(writer, layout->columns[i].name, entry->agent);
        ADD_ROW(writer, DB_VALUES, writer->values, sql_int(event), sql_int(writer->counter_ids.at[i]), value,
                sql_text(extdata));
    }
}

/* AMD's view of counters sums the dispatches that share an id, as those of two recordings of a process can. */
static int64_t dispatch_id(Writer *writer, const Entry *entry, Str *extdata) {
    Process *process = &writer->process;
    if (LIKELY(entry->dispatch >= 0 &&
               (!entry->row->layout->counters || intset_add(&process->counted, entry->dispatch))))
        return entry->dispatch;
    if (entry->dispatch >= 0) {
        writer->text.len = 0;
        buf_printf(&writer->text, "{\"Dispatch_ID\":%" PRId64 "%s", entry->dispatch, extdata->len > 2 ? "," : "");
        buf_add_str(&writer->text, str_from(*extdata, 1));
        *extdata = buf_str(&writer->text);
    }
    return (layout_has(entry->row->layout, ROLE_ID) ? FIRST_ODD_ID : 1) + process->renumbered++;
}

static void add_dispatch(Writer *writer, const Entry *entry, int64_t id, SqlValue thread) {
    Str extdata = entry->extdata;
    SqlValue agent = agent_id(writer, entry->agent), symbol = symbol_id(writer, entry, agent),
             queue = lane_id(writer, DB_QUEUES, entry->queue), stream = lane_id(writer, DB_STREAMS, entry->stream);
    int64_t dispatch = dispatch_id(writer, entry, &extdata);
    writer->process.gpus |= gpu_bit(entry->agent.gpu);
    writer->extras += entry->table == DB_EXTRA_DISPATCHES;
    ADD_ROW(writer, entry->table, id, OWNER(writer), thread, agent, symbol, sql_int(dispatch), queue, stream,
            sql_int(entry->start), sql_int(entry->end), sql_known(entry->scratch), sql_known(entry->lds),
            sql_int(entry->workgroup[0]), sql_int(entry->workgroup[1]), sql_int(entry->workgroup[2]),
            sql_int(entry->grid[0]), sql_int(entry->grid[1]), sql_int(entry->grid[2]), sql_int(writer->process.no_name),
            sql_int(id), sql_text(extdata));
}

static void add_memory_work(Writer *writer, const Entry *entry, int64_t id, SqlValue thread) {
    SqlValue agent = agent_id(writer, entry->agent), from = agent_id(writer, entry->from),
             queue = lane_id(writer, DB_QUEUES, entry->queue), stream = lane_id(writer, DB_STREAMS, entry->stream);
    if (entry->table == DB_COPIES) {
        ADD_ROW(writer, DB_COPIES, id, OWNER(writer), thread, sql_int(entry->start), sql_int(entry->end),
                writer_string(writer, entry->name), agent, NO_VALUE, from, NO_VALUE, sql_int(entry->size), queue,
                stream, sql_int(writer->process.no_name), sql_int(id), sql_text(entry->extdata));
        return;
    }
    Str type = str_contains(entry->name, "FREE")      ? STR("FREE")
               : str_contains(entry->name, "RECLAIM") ? STR("RECLAIM")
                                                      : STR("ALLOC"),
        level = entry->row->table == TABLE_SCRATCH  ? STR("SCRATCH")
                : str_contains(entry->name, "VMEM") ? STR("VIRTUAL")
                                                    : STR("REAL");
    ADD_ROW(writer, DB_ALLOCATIONS, id, OWNER(writer), thread, agent, sql_text(type), sql_text(level),
            sql_int(entry->start), sql_int(entry->end), sql_int(entry->address), sql_int(entry->size), queue, stream,
            sql_int(id), sql_text(entry->extdata));
}

static void add_sample(Writer *writer, const Entry *entry, int64_t id, SqlValue thread, Arena *arena) {
    SqlValue name = writer_string(writer, entry->name);
    int64_t track = 0;
    if (writer_number_pair(writer, DB_TRACKS, thread.number, name.number, &track))
        ADD_ROW(writer, DB_TRACKS, track, OWNER(writer), thread, name, NO_EXTDATA);
    ADD_ROW(writer, DB_SAMPLES, id, sql_int(track), sql_int(entry->start), sql_int(id), sql_text(entry->extdata));
    for (Str rest = entry->values, series, text; json_next_member(&rest, &series, &text);) {
        SqlValue value = real_of(text, arena);
        if (value.type == SQL_NULL)
            continue;
        writer->text.len = 0;
        buf_add_str(&writer->text, entry->name);
        if (!str_is(series, "value"))
            buf_printf(&writer->text, ": %.*s", STR_ARG(series));
        int64_t counter = counter_id(writer, buf_str(&writer->text), HOST_AGENT);
        ADD_ROW(writer, DB_VALUES, ++writer->values, sql_int(id), sql_int(counter), value, NO_EXTDATA);
    }
}

/* AMD's tools look for the name of a ROCTx range in its event. */
static void add_event(Writer *writer, const Entry *entry, int64_t id) {
    Process *process = &writer->process;
    Str extdata = STR("{}");
    if (!str_eq(entry->category, process->category)) {
        process->category = process_keep(process, entry->category);
        process->category_id = writer_string(writer, entry->category).number;
    }
    if (UNLIKELY(str_starts(entry->category, "MARKER_")))
        extdata = object_of(&writer->text, "message", entry->name);
    ADD_ROW(writer, DB_EVENTS, id, sql_int(process->category_id), sql_known(entry->link), sql_int(0), sql_int(0),
            NO_EXTDATA, NO_EXTDATA, sql_text(extdata));
}

/* A join's rows stay one stretch, whichever file each came from. */
static Stretch *stretch_of(Writer *writer, const Record *record, int64_t id, Arena *arena) {
    Process *process = &writer->process;
    const Row *row = record->row;
    const Layout *layout = row ? row->layout : NULL;
    const JoinPlan *join = writer->selection->joins[process->source->id];
    Stretch *last = process->stretches.len ? &process->stretches.at[process->stretches.len - 1] : NULL;
    if (LIKELY(last && last->layout == layout && (last->part == record->part || (join && join->layout == layout))))
        return last;
    Stretch stretch = {record->part, layout, id, .first_value = writer->values + 1};
    if (row) {
        stretch.pid = process_keep(process, value_plain(row_value(row, ROLE_PID), arena));
        stretch.guid = process_keep(process, value_plain(row_value(row, ROLE_GUID), arena));
    }
    vec_push(&process->stretches, stretch);
    return &process->stretches.at[process->stretches.len - 1];
}

static void add_entry(Writer *writer, const Entry *entry, Arena *arena) {
    const Record *record = entry->record;
    Process *process = &writer->process;
    int64_t id = (int64_t)++writer->consumer.records;
    Stretch *stretch = stretch_of(writer, record, id, arena);
    stretch->last = id;
    if (record->is_placed && entry->table != DB_EXTRA_DISPATCHES)
        process->span = (TimeSpan){MIN(process->span.start, entry->start),
                                   MAX(process->span.end, record->is_slice ? entry->end : entry->start)};
    else if (record->event)
        stretch->lost_time = entry->start;
    SqlValue thread = sql_int(process_thread(writer, entry->tid, entry->thread_name));
    add_event(writer, entry, id);
    if (holds_dispatches(entry->table))
        add_dispatch(writer, entry, id, thread);
    else if (entry->table == DB_REGIONS)
        ADD_ROW(writer, DB_REGIONS, id, OWNER(writer), thread, sql_int(entry->start), sql_int(entry->end),
                writer_string(writer, entry->name), sql_int(id), sql_text(entry->extdata));
    else if (entry->table == DB_SAMPLES)
        add_sample(writer, entry, id, thread, arena);
    else
        add_memory_work(writer, entry, id, thread);
    if (entry->row && entry->row->layout->counters)
        add_counters(writer, stretch, entry, id, arena);
}

/* Takes what gets no Entry: agents, the names of threads, and what the database has no place for. */
static void take_other(Writer *writer, const Record *record, Arena *arena) {
    const Event *event = record->event;
    Process *process = &writer->process;
    int64_t tid = 0;
    if (!event && record->row->table == TABLE_AGENTS)
        process_list_agent(writer, record->row, arena);
    if (!event)
        return;
    if (event->phase == 's')
        writer->arrows += !str_is(event->category, LAUNCH_ARROW);
    else if (event->kind == RECORD_METADATA && str_is(event->name, "thread_name") && parse_digits(event->tid, &tid) &&
             int_or(event->pid, UNKNOWN) == process->source->who.pid && is_tid(tid))
        intmap_put(&process->thread_names, (uint64_t)tid,
                   1 + names_add(&process->texts, json_plain(event_arg_json(event, "name"), arena)));
}

static void prepare(const Consumer *consumer, View *view) {
    entries_make(((const Writer *)consumer)->selection, view);
}

static bool take(Consumer *consumer, View *view) {
    Writer *writer = (Writer *)consumer;
    const Entry *entry = (const Entry *)(void *)view->scratch.at, *end = entry + view->scratch.len / sizeof *entry;
    writer->file.out = &view->out.text;
    if (view->records.at[0]->part->plan.source != writer->process.source)
        process_move_to(writer, view->records.at[0]->part->plan.source);
    FOR_EACH (record, view->records) {
        if (entry < end && entry->record == record)
            add_entry(writer, entry++, &view->arena);
        else
            take_other(writer, record, &view->arena);
    }
    return true;
}

static void begin(Consumer *consumer, Buf *out) {
    Writer *writer = (Writer *)consumer;
    char suffix[1 + sizeof writer->guid];
    snprintf(suffix, sizeof suffix, "_%s", writer->guid);
    const char *const metadata[][2] = {
        {"schema_version", "3"}, {"uuid", suffix}, {"guid", writer->guid}, {MERGED_FORMAT_TAG, MERGED_FORMAT}};
    database_begin(&writer->file, out);
    for (size_t i = 0; i < COUNT_OF(metadata); i++) {
        SqlValue row[] = {NO_VALUE, sql_text(str_of(metadata[i][0])), sql_text(str_of(metadata[i][1]))};
        database_add_row(&writer->file, &writer->tables[DB_METADATA], 1 + (int64_t)i, row, COUNT_OF(row));
    }
}

/* Declares a table, or a view if `table` is NULL. The name and the statement may have a '$'. */
static void declare(Writer *writer, TableTree *table, const char *name, const char *start, const char *rest) {
    Buf draft = {0}, *sql = &writer->text;
    buf_printf(&draft, table ? "CREATE TABLE %s$ (%s%s)" : "CREATE VIEW %s AS %s%s", name, start, rest);
    sql->len = writer->key.len = 0;
    for (size_t i = 0; i < draft.len; i++)
        draft.at[i] == '$' ? buf_printf(sql, "_%s", writer->guid) : buf_add_char(sql, draft.at[i]);
    buf_printf(&writer->key, table ? "%s_%s" : "%s", name, writer->guid);
    database_declare(&writer->file, table, buf_str(&writer->key), buf_str(sql));
    buf_free(&draft);
}

static void add_note(Consumer *consumer, uint64_t count, const char *one, const char *many, const char *rest) {
    if (!count)
        return;
    Buf note = {0};
    buf_add_counted(&note, count, one, many);
    buf_add_text(&note, rest);
    names_add(consumer->notes, buf_str(&note));
    buf_free(&note);
}

static uint64_t count_unused_counter_files(const Selection *selection) {
    uint64_t count = 0;
    FOR_EACH (part, selection->plan->parts)
        count += part->plan.source && part->plan.source->selected && part_counter_hash(part) &&
                 (part->plan.offers & ~selection_use(selection, part)->streams & TABLE_BIT(TABLE_DISPATCHES));
    return count;
}

static void end(Consumer *consumer, Buf *out) {
    Writer *writer = (Writer *)consumer;
    writer->file.out = out;
    process_move_to(writer, NULL);
    for (DbTable table = 0; table < DB_TABLE_COUNT; table++) {
        char source[64];
        snprintf(source, sizeof source, "%s$", db_tables[table].name);
        declare(writer, &writer->tables[table], db_tables[table].name,
                table == DB_METADATA ? "id INTEGER PRIMARY KEY, " : "id INTEGER PRIMARY KEY, guid TEXT NOT NULL, ",
                db_tables[table].columns);
        declare(writer, NULL, db_tables[table].name, "SELECT * FROM ", source);
    }
    for (const DbTableInfo *view = db_views; view->name; view++)
        declare(writer, NULL, view->name, "", view->columns);
    writer->fits = database_end(&writer->file, writer->first_page);
    add_note(consumer, writer->arrows, "arrow", "arrows",
             " between events stayed out of the database, which links only launches; a timeline has them");
    add_note(consumer, count_unused_counter_files(writer->selection), "file", "files",
             " of counters stayed out of the database, since a trace of the same process has more kernels; "
             "--exclude the trace to keep the counters");
    add_note(consumer, writer->extras, "dispatch", "dispatches",
             " ran only in a later pass, so AMD's tools do not show their counters; the view extra_counters does");
}

static bool finish(Consumer *consumer, Error *error) {
    const Writer *writer = (const Writer *)consumer;
    if (!writer->fits)
        return fail(error, "%s: it would be over 16 TiB, which is the limit", consumer->output->label);
    return output_rewrite_start(consumer->output, (Str){writer->first_page, DATABASE_PAGE}, error);
}

static void free_writer(Consumer *consumer) {
    Writer *writer = (Writer *)consumer;
    for (DbTable table = 0; table < DB_TABLE_COUNT; table++) {
        table_tree_free(&writer->tables[table]);
        names_free(&writer->numberings[table].keys);
    }
    table_tree_free(&writer->file.schema);
    process_free(&writer->process);
    vec_free(&writer->counter_ids);
    buf_free(&writer->key);
    buf_free(&writer->text);
    free(writer);
}

/* AMD's tools tell databases apart by their guids. This hash goes byte by byte, the same on any machine. */
static uint64_t hash_sources(const Plan *plan) {
    uint64_t hash = 0;
    FOR_EACH (source, plan->sources) {
        if (!source->selected)
            continue;
        hash = hash_mix(hash_mix(hash, (uint64_t)source->who.pid), (uint64_t)source->who.rank);
        hash = hash_mix(hash_mix(hash, (uint64_t)source->parts.at[0]->facts.first_time), (uint64_t)source->offset_ns);
        for (size_t i = 0; i < source->path.len; i++)
            hash = hash_mix(hash, (unsigned char)source->path.at[i]);
    }
    return hash;
}

Consumer *rocpd_writer_new(const Selection *selection) {
    Writer *writer = mem_new(1, sizeof *writer);
    writer->consumer = (Consumer){.takes = TAKES_RECORDS,
                                  .fields = WITH_LINKS | WITH_GPU | WITH_EVENT_TEXT,
                                  .takes_extras = true,
                                  .begin = begin,
                                  .prepare = prepare,
                                  .take = take,
                                  .end = end,
                                  .finish = finish,
                                  .free = free_writer};
    writer->selection = selection;
    writer->hash = hash_sources(selection->plan);
    snprintf(writer->guid, sizeof writer->guid, "%016" PRIx64, writer->hash);
    return &writer->consumer;
}
