/* Says in rocpd's terms what a row or an event holds, and puts the rest into its extdata. */
#include "activity/ranges.h"
#include "convert/kernel_rows.h"
#include "convert/shift.h"
#include "formats/rocpd/write.h"
#include "model/clock.h"
#include "model/hints.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

/* The index of the GPU that stands in where a record names none. */
#define UNKNOWN_GPU_INDEX 9999
#define FIELD_BIT(field) ((uint64_t)1 << (field))
_Static_assert(FIELD_COUNT <= 64, "a set of fields is one word");

typedef struct {
    const Selection *selection;
    View *view;
    Buf text;
    Rows rows; /* scratch */

    /* Of the last row's layout. */
    const Layout *layout;
    Field *fields;
    uint32_t at[FIELD_COUNT]; /* the column of each field, or NO_COLUMN */
    uint64_t present;         /* the fields of its kept columns */

    const Row *row;
    uint64_t held; /* the row's fields that rocpd's columns give back as they are */
} Maker;

bool column_is_kept(const Layout *layout, uint32_t column) {
    Role role = layout->columns[column].role;
    if (role == ROLE_ID)
        return layout->table != TABLE_EVENTS;
    return role != ROLE_DROPPED && role != ROLE_UNNAMED &&
           (role < ROLE_SOURCE_ID || (role == ROLE_SOURCE_DISPATCH && layout->table == TABLE_SAMPLES));
}

static void learn_layout(Maker *maker, const Layout *layout) {
    maker->layout = layout;
    maker->fields = arena_new(&maker->view->arena, layout->count, sizeof *maker->fields);
    maker->present = 0;
    fields_of_layout(layout, maker->fields);
    memset(maker->at, 0xff, sizeof maker->at);
    for (uint32_t i = 0; i < layout->count; i++) {
        maker->at[maker->fields[i]] = i;
        maker->present |= column_is_kept(layout, i) ? FIELD_BIT(maker->fields[i]) : 0;
    }
    /* A merged table has numbered its dispatches anew. */
    if (layout->table == TABLE_DISPATCHES && layout_has(layout, ROLE_SOURCE_DISPATCH))
        maker->at[ROLE_ID] = layout->at[ROLE_SOURCE_DISPATCH];
}

static inline Value cell_of(const Maker *maker, Field field) {
    return maker->at[field] == NO_COLUMN ? (Value){0} : row_column_value(maker->row, maker->at[field]);
}

static inline void hold_if(Maker *maker, Field field, bool is_held) {
    maker->held |= (uint64_t)is_held << field;
}

static int64_t spelled_number(Str text) {
    int64_t number = 0;
    bool is_plain = parse_digits(text, &number) || (str_all_digits(text) && parse_int(text, &number));
    return is_plain && (text.at[0] != '0' || text.len == 1) ? number : UNKNOWN;
}

/* UNKNOWN unless it is an integer from 0 up, in its one plain spelling. */
static inline int64_t plain_number(Value value) {
    return value.form == VALUE_INT ? MAX(value.number, UNKNOWN)
           : value.len             ? spelled_number(value_str(value))
                                   : UNKNOWN;
}

/* For a column that may be NULL. */
static inline int64_t take_optional(Maker *maker, Field field) {
    Value cell = cell_of(maker, field);
    int64_t number = plain_number(cell);
    hold_if(maker, field, number >= 0 || value_is_empty(cell));
    return number;
}

static inline int64_t take_required(Maker *maker, Field field, int64_t otherwise) {
    int64_t number = plain_number(cell_of(maker, field));
    hold_if(maker, field, number >= 0);
    return number >= 0 ? number : otherwise;
}

/* For a field that is read back as this number, or as empty if that is negative. */
static inline void hold_as(Maker *maker, Field field, int64_t number) {
    Value cell = cell_of(maker, field);
    hold_if(maker, field, number >= 0 ? plain_number(cell) == number : value_is_empty(cell));
}

/* A grid or a workgroup. One that has only its size is a line. */
static inline void take_sides(Maker *maker, Role size, int64_t sides[3]) {
    int64_t volume = 1;
    for (Role i = 0; i < 3; i++)
        sides[i] = take_required(maker, size + 1 + i, 0);
    if (maker->at[size] == NO_COLUMN)
        return;
    if (!sides[0] && (sides[0] = MAX(plain_number(cell_of(maker, size)), 0)) > 0) {
        sides[1] = sides[2] = 1;
        maker->held &= ~(7 * FIELD_BIT(size + 1));
    }
    for (int i = 0; i < 3; i++)
        volume = __builtin_mul_overflow(volume, sides[i], &volume) ? 0 : volume;
    hold_as(maker, size, volume ? volume : UNKNOWN);
}

static void take_thread(Maker *maker, Entry *entry) {
    Arena *arena = &maker->view->arena;
    Value tid = cell_of(maker, ROLE_TID);
    int64_t number = plain_number(tid);
    hold_if(maker, ROLE_TID, is_tid(number) || value_is_empty(tid));
    /* A database tells the thread of a copy, though no column does. */
    if (UNLIKELY(maker->at[ROLE_TID] == NO_COLUMN) && entry->record->row)
        number = int_or(record_arg(entry->record, "TID", arena), UNKNOWN);
    if (is_tid(number))
        entry->tid = number;
    else
        entry->thread_name = value_plain(row_thread(maker->row), arena);
}

/* `label` is a cell such as "Agent 2", or empty. */
static AgentKey agent_of(const Part *part, Str label, int64_t gpu, bool is_cpu) {
    bool among_gpus = false;
    int64_t number = agent_number(label, &among_gpus);
    number = among_gpus ? UNKNOWN : number;
    for (size_t i = 0; part->plan.gpus && i < part->plan.gpus->len; i++) {
        const Agent *agent = &part->plan.gpus->at[i];
        if (gpu >= 0 && !is_cpu ? agent->gpu_id == gpu : !agent->is_gpu && agent->logical_node == number)
            return (AgentKey){agent->logical_node, agent->is_gpu ? gpu : A_CPU};
    }
    if (is_cpu)
        return (AgentKey){MAX(number, 0), A_CPU};
    return (AgentKey){number >= 0                   ? number
                      : gpu >= 0 && gpu < INT64_MAX ? gpu + 1
                                                    : UNKNOWN_GPU_INDEX,
                      MAX(gpu, NO_GPU)};
}

static AgentKey take_agent(Maker *maker, Role role, int64_t gpu, bool is_cpu) {
    Str label = value_inside(cell_of(maker, role));
    AgentKey key = agent_of(maker->row->part, label, gpu, is_cpu);
    hold_if(maker, role, str_starts(label, "Agent ") && plain_number(value_text(str_from(label, 6))) == key.index);
    return key;
}

static bool names_any(Str name, const char *const words[4]) {
    return str_contains(name, words[0]) || str_contains(name, words[1]) || str_contains(name, words[2]) ||
           str_contains(name, words[3]);
}

/* As rocprofv3, PyTorch, the runtime and JAX name directions. */
static bool is_from_host(Str name) {
    return names_any(name, (const char *const[]){"HOST_TO_", "Hto", "HostTo", "H2"});
}

static bool is_to_host(Str name) {
    return names_any(name, (const char *const[]){"_TO_HOST", "toH", "ToHost", "2H"});
}

static void take_dispatch(Maker *maker, Entry *entry) {
    const Record *record = entry->record;
    entry->agent = take_agent(maker, ROLE_AGENT, record->gpu, false);
    entry->dispatch = take_required(maker, ROLE_ID, UNKNOWN);
    entry->scratch = take_optional(maker, FIELD_SCRATCH);
    entry->lds = take_optional(maker, FIELD_LDS);
    take_sides(maker, ROLE_WORKGROUP, entry->workgroup);
    take_sides(maker, ROLE_GRID, entry->grid);
    entry->symbol.id = take_optional(maker, ROLE_KERNEL_ID);
    if (record->part->input->facts.rocmerge_wrote)
        entry->symbol.id %= ID_RANGE;
    entry->symbol.vgprs = take_optional(maker, FIELD_VGPRS);
    entry->symbol.accum_vgprs = take_optional(maker, FIELD_ACCUM_VGPRS);
    entry->symbol.sgprs = take_optional(maker, FIELD_SGPRS);
    hold_if(maker, ROLE_COUNTER, true);
}

static void take_copy(Maker *maker, Entry *entry) {
    const Row *row = maker->row;
    int64_t gpu = entry->record->gpu;
    bool has_ends = layout_has(row->layout, ROLE_TO_AGENT);
    entry->from = take_agent(maker, ROLE_FROM_AGENT,
                             has_ends ? agent_gpu(row->part, value_str(cell_of(maker, ROLE_FROM_AGENT))) : gpu,
                             is_from_host(entry->name));
    entry->agent = take_agent(maker, ROLE_TO_AGENT, gpu, is_to_host(entry->name));
    entry->size = take_required(maker, FIELD_SIZE, 0);
    if (layout_has(row->layout, ROLE_ARGS))
        entry->size = MAX(int_or(record_arg(entry->record, "bytes", &maker->view->arena), 0), 0);
}

static void take_allocation(Maker *maker, Entry *entry) {
    Arena *arena = &maker->view->arena;
    Str address = record_arg(entry->record, "Address", arena);
    if (!value_is_empty(cell_of(maker, ROLE_AGENT)))
        entry->agent = take_agent(maker, ROLE_AGENT, entry->record->gpu, false);
    else
        hold_if(maker, ROLE_AGENT, true);
    entry->size = take_required(maker, FIELD_SIZE, 0);
    entry->address = (int64_t)strtoull(arena_copy(arena, address).at, NULL, 0);
}

static void add_key(Buf *text, Str key) {
    buf_add_char(text, text->len ? ',' : '{');
    json_add_string(text, key);
    buf_add_char(text, ':');
}

static Str end_object(Maker *maker) {
    if (!maker->text.len)
        return STR("{}");
    buf_add_char(&maker->text, '}');
    return arena_copy(&maker->view->arena, buf_str(&maker->text));
}

/* An empty cell is written only where rocpd's columns would fill it. */
static void add_cell(Maker *maker, uint32_t column) {
    View *view = maker->view;
    Field field = maker->fields[column];
    Str text =
        value_plain(field == ROLE_ID ? cell_of(maker, field) : row_column_value(maker->row, column), &view->arena);
    if (!text.len && (field <= ROLE_COUNTER || field == ROLE_ARGS || field == ROLE_THREAD_NAME))
        return;
    add_key(&maker->text, field == ROLE_ARGS ? STR("args") : maker->layout->columns[column].name);
    Str args = field == ROLE_ARGS && text.at[0] == '{' ? json_minified(&view->scan, text, &view->arena) : STR("");
    if (!text.len || args.len || json_is_number(text))
        buf_add_str(&maker->text, args.len ? args : text.len ? text : STR("null"));
    else
        json_add_string(&maker->text, text);
}

static Str row_extdata(Maker *maker) {
    const Row *row = maker->row;
    uint64_t loose = maker->present & ~maker->held;
    maker->text.len = 0;
    for (uint32_t i = 0; loose && i < row->layout->count; i++)
        if ((loose & FIELD_BIT(maker->fields[i])) && column_is_kept(row->layout, i))
            add_cell(maker, i);
    if (UNLIKELY(row->table != row->layout->table)) {
        add_key(&maker->text, STR(TABLE_KEY));
        json_add_string(&maker->text, str_of(table_info[row->table].name));
    }
    return end_object(maker);
}

static void begin_row(Maker *maker, Entry *entry, const Row *row) {
    if (UNLIKELY(row->layout != maker->layout))
        learn_layout(maker, row->layout);
    entry->row = maker->row = row;
    maker->held = FIELD_BIT(ROLE_PID) | FIELD_BIT(ROLE_GUID) | FIELD_BIT(ROLE_CATEGORY);
    take_thread(maker, entry);
    if (entry->table > DB_ALLOCATIONS)
        return;
    entry->queue = take_optional(maker, ROLE_QUEUE);
    entry->stream = take_optional(maker, ROLE_STREAM);
}

/* A copy of the first of the maker's scratch rows, which lasts as long as the view. */
static const Row *keep_row(Maker *maker) {
    maker->rows.len = 0;
    return memcpy(arena_alloc(&maker->view->arena, sizeof(Row)), maker->rows.at, sizeof(Row));
}

static const Row *with_drift(Maker *maker, const Row *row) {
    if (LIKELY(row->part->plan.source->drift == 0))
        return row;
    vec_push(&maker->rows, *row);
    rows_spell(maker->rows.at, 1, &maker->view->arena);
    drift_rows(&maker->rows, &maker->view->arena);
    return keep_row(maker);
}

/* Work on a GPU that is neither a kernel nor a copy has no table, so it is a region of a thread that stands for its
 * stream. */
static void place_on_gpu(Maker *maker, Entry *entry, Str stream) {
    Buf *name = &maker->text;
    name->len = 0;
    buf_add_text(name, "GPU");
    if (entry->record->gpu >= 0)
        buf_printf(name, " %lld", (long long)entry->record->gpu);
    if (stream.len)
        buf_printf(name, " stream %.*s", STR_BRIEF(stream));
    entry->thread_name = arena_copy(&maker->view->arena, buf_str(name));
    entry->tid = 0;
}

static void take_row(Maker *maker, Entry *entry) {
    const Record *record = entry->record;
    Arena *arena = &maker->view->arena;
    const Row *row = with_drift(maker, record->row);
    begin_row(maker, entry, row);
    entry->category = maker->at[ROLE_CATEGORY] != NO_COLUMN ? value_plain(cell_of(maker, ROLE_CATEGORY), arena)
                      : holds_dispatches(entry->table)      ? STR("KERNEL_DISPATCH")
                      : entry->table == DB_COPIES           ? STR("MEMORY_COPY")
                                                            : record->category;
    hold_if(maker, ROLE_NAME, entry->table != DB_ALLOCATIONS && (cell_of(maker, ROLE_NAME).len || !entry->name.len));
    entry->start = take_required(maker, ROLE_START, row->start == NO_TIME ? 0 : row->start);
    if (entry->table == DB_SAMPLES)
        hold_as(maker, ROLE_END, UNKNOWN);
    else
        entry->end = take_required(maker, ROLE_END, row->end == NO_TIME ? entry->start : row->end);
    hold_as(maker, ROLE_DURATION, entry->table == DB_SAMPLES ? UNKNOWN : time_difference(entry->end, entry->start));
    /* An odd id is given back as the number that stands for it. */
    entry->link = value_is_empty(cell_of(maker, ROLE_CORRELATION)) ? UNKNOWN : entry->link;
    hold_if(maker, ROLE_CORRELATION, entry->link || !plain_number(cell_of(maker, ROLE_CORRELATION)));
    if (holds_dispatches(entry->table)) {
        take_dispatch(maker, entry);
    } else if (entry->table == DB_COPIES) {
        take_copy(maker, entry);
    } else if (entry->table == DB_ALLOCATIONS) {
        take_allocation(maker, entry);
    } else {
        hold_as(maker, ROLE_STREAM, UNKNOWN);
        if (record_is_on_gpu(record)) {
            place_on_gpu(maker, entry, value_plain(cell_of(maker, ROLE_STREAM), arena));
            maker->held &= value_is_empty(cell_of(maker, ROLE_TID)) ? UINT64_MAX : ~FIELD_BIT(ROLE_TID);
        }
        if (record_is_metric(record))
            entry->values = value_plain(cell_of(maker, ROLE_ARGS), arena);
    }
    hold_as(maker, ROLE_GPU, entry->agent.gpu >= 0 ? entry->agent.gpu : entry->from.gpu);
    entry->extdata = row_extdata(maker);
}

/* Splits a kernel's sizes as its args do, if it has a list like [32,2,1]. PyTorch's grid mostly counts blocks. */
static void split_sides(Str list, const int64_t *unit, int64_t sides[3]) {
    int64_t found[3] = {1, 1, 1}, volume = 1;
    Str item;
    for (int i = 0; i < 3; i++) {
        found[i] = json_next_item(&list, &item) ? int_or(item, 0) : 1;
        if (__builtin_mul_overflow(found[i], unit ? unit[i] : 1, &found[i]) ||
            __builtin_mul_overflow(volume, found[i], &volume))
            return;
    }
    if (volume == sides[0] && sides[1] == 1 && sides[2] == 1)
        memcpy(sides, found, sizeof found);
}

/* It has the cells that it would have in the table of dispatches. */
static void take_kernel_event(Maker *maker, Entry *entry) {
    const Event *event = entry->record->event;
    View *view = maker->view;
    maker->text.len = 0;
    kernel_pack(event, &view->scan, &view->arena, &maker->text);
    kernels_unpack(buf_str(&maker->text), maker->selection, &view->arena, &maker->rows);
    begin_row(maker, entry, keep_row(maker));
    take_dispatch(maker, entry);
    split_sides(event_arg_json(event, "block"), NULL, entry->workgroup);
    split_sides(event_arg_json(event, "grid"), entry->workgroup, entry->grid);
    split_sides(event_arg_json(event, "grid"), NULL, entry->grid);
}

/* Copies some of the event's text, with the ids in it scoped. */
static void add_scoped(Buf *out, const Event *event, Str text) {
    const char *from = text.at, *end = text.at + text.len;
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; edit++) {
        Str id = edit_value(event, edit);
        if (edit->kind < EDIT_ID || id.at < from || id.at >= end)
            continue;
        buf_add_str(out, str_between(from, id.at));
        buf_add_int(out, edit_scoped(event, edit));
        from = id.at + id.len;
    }
    buf_add_str(out, str_between(from, end));
}

/* Whether the reader can tell one of the event's members without its text, or event_extdata() writes it anew. */
static bool is_implied(const Entry *entry, Str key, Str value) {
    const Record *record = entry->record;
    if (str_is(key, "ph") || str_is(key, "dur"))
        return record->is_slice;
    if (str_is(key, "pid"))
        return plain_number(value_text(value)) == record->part->plan.source->who.pid && is_digit(value.at[0]);
    if (str_is(key, "tid"))
        return entry->tid && plain_number(value_text(value)) == entry->tid;
    return str_is(key, "name") || str_is(key, "cat") || str_is(key, "ts") || str_is(key, HINT_GPU_KEY) ||
           str_is(key, HINT_TID_KEY) || str_is(key, HINT_WORK_KEY);
}

static Str event_extdata(Maker *maker, const Entry *entry) {
    const Event *event = entry->record->event;
    Buf *text = &maker->text;
    text->len = 0;
    /* rocprof's own times are whole microseconds, and its args tell the rest. */
    if (UNLIKELY(event->has_begin_ns) && entry->record->is_slice) {
        add_key(text, STR("ts"));
        json_add_micros(text, time_difference(entry->start, time_difference(entry->record->span.start, event->time)));
        add_key(text, STR("dur"));
        json_add_micros(text, event->duration == NO_TIME ? 0 : event->duration);
    }
    for (Str rest = event->text, key, value; json_next_member(&rest, &key, &value);) {
        if (is_implied(entry, key, value) || str_is(key, "args"))
            continue;
        buf_add_char(text, text->len ? ',' : '{');
        add_scoped(text, event, str_between(key.at - 1, value.at + value.len));
    }
    if (event->hints & HINT_BIT(HINT_GPU)) {
        add_key(text, hint_key(HINT_GPU));
        buf_add_int(text, event->gpu);
    }
    for (Hint hint = HINT_TID; hint < HINT_COUNT; hint++) {
        if (hint == HINT_TID ? str_eq(event_recorded_tid(event), event->tid) : !(event->hints & HINT_BIT(hint)))
            continue;
        add_key(text, hint_key(hint));
        json_add_string(text, json_unescape(hint_text(event, hint), &maker->view->arena));
    }
    /* They come last, so that the reader need not go through them. */
    if (event->args.len) {
        add_key(text, STR("args"));
        add_scoped(text, event, event->args);
    }
    return end_object(maker);
}

static int64_t drifted(const Source *source, int64_t time) {
    return source->drift == 0 ? time : source_written_time(source, time_difference(time, source->offset_ns));
}

static void take_event(Maker *maker, Entry *entry) {
    const Record *record = entry->record;
    const Event *event = record->event;
    const Source *source = record->part->plan.source;
    Arena *arena = &maker->view->arena;
    entry->category = json_unescape(event->category, arena);
    entry->start = drifted(source, record->span.start);
    /* GPU work keeps its duration under drift, as it does in tables. */
    entry->end = record_is_gpu_time(record)
                     ? time_difference(record->recorded_end, time_difference(record->span.start, entry->start))
                     : drifted(source, record->recorded_end);
    entry->stream = plain_number(value_text(event->stream));
    if (entry->table == DB_DISPATCHES) {
        take_kernel_event(maker, entry);
    } else if (entry->table == DB_COPIES) {
        entry->from = agent_of(record->part, STR(""), record->gpu, is_from_host(entry->name));
        entry->agent = agent_of(record->part, STR(""), record->gpu, is_to_host(entry->name));
        entry->size = MAX(int_or(event_arg(event, "bytes"), int_or(event_arg(event, "copy_bytes"), 0)), 0);
    } else if (record_is_on_gpu(record)) {
        place_on_gpu(maker, entry, event->stream.len ? event->stream : event_recorded_tid(event));
    } else {
        int64_t tid = plain_number(value_text(event_recorded_tid(event)));
        entry->tid = is_tid(tid) ? tid : 0;
        entry->thread_name = is_tid(tid) ? STR("") : json_unescape(event_recorded_tid(event), arena);
        entry->values = record_is_metric(record) ? event->args : STR("");
    }
    entry->extdata = event_extdata(maker, entry);
}

static DbTable table_of(const Record *record) {
    Table table = record->row ? record->row->table : TABLE_EVENTS;
    if (table == TABLE_DISPATCHES || (record->kind == RECORD_KERNEL && record->is_slice))
        return record->row && record->row->is_extra ? DB_EXTRA_DISPATCHES : DB_DISPATCHES;
    if (table == TABLE_COPIES || (record->kind == RECORD_COPY && record->is_slice))
        return DB_COPIES;
    if (table == TABLE_ALLOCATIONS || table == TABLE_SCRATCH)
        return DB_ALLOCATIONS;
    return record->is_slice ? DB_REGIONS : DB_SAMPLES;
}

/* A trace's kernels are left out where a table gives them. */
static bool is_written(const Selection *selection, const Record *record) {
    if (record->row)
        return !record->dropped && record->row->table != TABLE_AGENTS;
    return !record->dropped && event_is_record(record->event) &&
           (record->kind != RECORD_KERNEL ||
            (selection_use(selection, record->part)->gives & TABLE_BIT(TABLE_DISPATCHES)));
}

void entries_make(const Selection *selection, View *view) {
    static const Entry blank = {
        .queue = UNKNOWN, .stream = UNKNOWN, .agent = {UNKNOWN, NO_GPU}, .from = {UNKNOWN, NO_GPU}};
    Maker maker = {.selection = selection, .view = view};
    view->scratch.len = 0;
    Entry *entry = (Entry *)(void *)buf_reserve(&view->scratch, view->records.len * sizeof *entry);
    FOR_EACH (record, view->records) {
        if (!is_written(selection, record))
            continue;
        *entry = blank;
        entry->record = record;
        entry->table = table_of(record);
        entry->name = record_name(record, &view->arena);
        entry->link = link_scoped(record->part, record->correlation);
        (record->row ? take_row : take_event)(&maker, entry++);
    }
    buf_commit(&view->scratch, (char *)entry);
    buf_free(&maker.text);
    vec_free(&maker.rows);
}
