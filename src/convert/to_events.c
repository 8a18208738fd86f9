#include "convert/to_events.h"

#include "activity/launches.h"
#include "model/event_parse.h"
#include "model/ids.h"
#include "model/masks.h"
#include "syntax/json_text.h"

#define KEY(name) STR("\"" name "\":")

/* Writes the text of a row's event into the batch's `scratch`, and meanwhile lists its members in the batch's `scan`.
 * That gives all that matters of what the JSON scanner would find, so the text need not be scanned. */
typedef struct {
    Batch *batch;
    const Row *row;
    int64_t gpu; /* of the row */
    ArgKeys *keys;
    uint32_t depth; /* of the next member */
} Writer;

/* Begins a member. Returns where its value goes, with `room` bytes for it. */
static inline char *add_key(Writer *writer, Str key, size_t room) {
    Buf *out = &writer->batch->scratch;
    char *to = buf_reserve(out, 1 + key.len + room);
    *to = ',';
    to += to[-1] != '{';
    uint32_t start = (uint32_t)(to - out->at);
    vec_push(&writer->batch->scan.members, (JsonMember){start + 1, start + (uint32_t)key.len, 0, writer->depth});
    out->len = start + key.len;
    return mempcpy(to, key.at, key.len);
}

static inline void end_member(Writer *writer, const char *end) {
    Batch *batch = writer->batch;
    buf_commit(&batch->scratch, end);
    batch->scan.members.at[batch->scan.members.len - 1].end = (uint32_t)batch->scratch.len;
}

/* For a `length` of 16, it compiles to vector code. */
static inline uint8_t has_special(const char *text, size_t length) {
    uint8_t found = 0;
    for (size_t i = 0; i < length; i++)
        found |= ((signed char)text[i] < ' ') | (text[i] == '"') | (text[i] == '\\');
    return found;
}

static inline bool needs_escapes(Str text) {
    if (text.len < 16)
        return has_special(text.at, text.len);
    return has_special(text.at, text.len & ~(size_t)15) | has_special(text.at + text.len - 16, 16);
}

/* For a text that needs no escapes. */
static inline void add_plain(Writer *writer, Str key, Str text) {
    char *to = add_key(writer, key, text.len + 2);
    *to++ = '"';
    to = text.len ? mempcpy(to, text.at, text.len) : to;
    *to = '"';
    end_member(writer, to + 1);
}

static void add_string(Writer *writer, Str key, Str text) {
    Buf *out = &writer->batch->scratch;
    if (LIKELY(!needs_escapes(text))) {
        add_plain(writer, key, text);
        return;
    }
    add_key(writer, key, 0);
    json_add_string(out, text);
    end_member(writer, out->at + out->len);
}

/* The value becomes a number if it can, and else a string. */
static inline void add_value(Writer *writer, Str key, Value value) {
    if (value.form == VALUE_INT)
        end_member(writer, put_int(add_key(writer, key, INT_CHARS), value.number));
    else if (json_is_number(value_str(value)))
        end_member(writer, mempcpy(add_key(writer, key, value.len), value.at, value.len));
    else
        add_string(writer, key, value_plain(value, &writer->batch->arena));
}

/* Streams, devices, correlation ids and the sizes of copies go under PyTorch's keys, so that one query serves both
 * kinds of trace. */
static Str arg_name(const Layout *layout, const Column *column) {
    switch (column->role) {
    case ROLE_STREAM: return STR("stream");
    case ROLE_CORRELATION: return STR("correlation");
    case ROLE_ID: return layout_is_merged(layout) ? (Str){0} : STR("Source_Dispatch_ID");
    case ROLE_SOURCE_DISPATCH: return column->name;
    case ROLE_GPU:
    case ROLE_THREAD_NAME:
    case ROLE_NAME:
    case ROLE_START:
    case ROLE_END:
    case ROLE_DURATION:
    case ROLE_DROPPED:
    case ROLE_UNNAMED: return (Str){0};
    case ROLE_OTHER:
        return layout->table == TABLE_COPIES && str_is(column->name, "Bytes") ? STR("bytes") : column->name;
    default: return column->role >= ROLE_SOURCE_ID ? (Str){0} : column->name;
    }
}

struct ArgKey {
    Str text; /* with a comma before it, its quotes and its colon; followed by PADDING */
    uint32_t column;
    bool is_listed; /* among the members */
};

static void spell_keys(ArgKeys *keys, const Layout *layout, Batch *batch) {
    Arena *arena = &batch->arena;
    Buf key = {0};
    *keys = (ArgKeys){layout, .at = arena_new(arena, layout->count, sizeof *keys->at)};
    for (uint32_t i = 0, repeats = 0; i < layout->count; i++, key.len = 0) {
        Str name = arg_name(layout, &layout->columns[i]);
        repeats = i && str_eq(layout->columns[i].name, layout->columns[i - 1].name) ? repeats + 1 : 0;
        if (!name.len)
            continue;
        buf_add_text(&key, ",\"");
        json_add_escaped(&key, name);
        /* An object cannot have a key twice. */
        if (repeats)
            buf_printf(&key, "#%u", repeats + 1);
        buf_add_text(&key, "\":");
        keys->at[keys->count++] =
            (struct ArgKey){arena_copy(arena, buf_str(&key)), i, batch->keeps_members || event_heeds_arg(name)};
        keys->room += key.len + INT_CHARS;
    }
    buf_free(&key);
}

/* Most columns are integers that no field of an Event stands for, and those take a short way. */
static void add_columns(Writer *writer) {
    const ArgKeys *keys = writer->keys;
    const Row *row = writer->row;
    Buf *out = &writer->batch->scratch;
    char *to = buf_reserve(out, keys->room);
    bool is_first = to[-1] == '{';
    for (const struct ArgKey *key = keys->at, *end = key + keys->count; key < end; key++) {
        Value value = row_column_value(row, key->column);
        if (value.form == VALUE_INT && !key->is_listed && !is_first) {
            to = put_int(copy_padded(to, key->text.at, key->text.len), value.number);
        } else if (!value_is_empty(value)) {
            buf_commit(out, to);
            add_value(writer, str_from(key->text, 1), value);
            to = buf_reserve(out, keys->room);
            is_first = false;
        }
    }
    buf_commit(out, to);
}

/* Adds the values that no other member of the event holds. This must be its last member. */
static void add_args(Writer *writer) {
    const Row *row = writer->row;
    Batch *batch = writer->batch;
    size_t member = batch->scan.members.len;
    add_key(writer, KEY("args"), 0);
    if (row->layout->table == TABLE_EVENTS) {
        Str args = value_plain(row_value(row, ROLE_ARGS), &batch->arena);
        buf_add_str(&batch->scratch, args.len ? args : STR("{}"));
        return;
    }
    if (writer->keys->layout != row->layout)
        spell_keys(writer->keys, row->layout, batch);
    buf_add_char(&batch->scratch, '{');
    writer->depth = 2;
    if (writer->gpu != NO_GPU)
        add_value(writer, KEY("device"), value_int(writer->gpu));
    char address[ADDRESS_CHARS], *end = row->table == TABLE_DISPATCHES ? put_gpu_address(address, row) : address;
    if (end > address)
        add_string(writer, KEY(ADDRESS_COLUMN), cell_inside(str_between(address, end)));
    add_columns(writer);
    buf_add_char(&batch->scratch, '}');
    batch->scan.members.at[member].end = (uint32_t)batch->scratch.len;
}

/* A tid such as "queue 3". */
static void add_lane(Writer *writer, Str prefix, Value number) {
    char name[16 + INT_CHARS];
    char *end = put_int(mempcpy(name, prefix.at, prefix.len), value_or(number, 0));
    add_plain(writer, KEY("tid"), str_between(name, end));
}

/* Adds the members that place a row's events: pid, tid and ts. */
static void add_place(Writer *writer, Str category) {
    const Row *row = writer->row;
    Value tid = row_thread(row), stream = row_value(row, ROLE_STREAM);
    bool on_gpu = row->table == TABLE_DISPATCHES || row->table == TABLE_COPIES ||
                  (row->table == TABLE_EVENTS && category_kind(category) >= RECORD_GPU_SPAN);
    add_value(writer, KEY("pid"), value_int(on_gpu ? writer->gpu : row->part->plan.source->who.pid));
    if (on_gpu && !value_is_empty(stream))
        add_value(writer, KEY("tid"), stream);
    else if (row->table == TABLE_DISPATCHES)
        add_lane(writer, STR("queue "), row_value(row, ROLE_QUEUE));
    else if (row->table == TABLE_MARKERS)
        add_lane(writer, STR("markers "), tid);
    else if (row->table == TABLE_EVENTS && row->layout->table == TABLE_API &&
             category_kind(category) == RECORD_SAMPLED_STACK)
        add_lane(writer, STR("samples "), tid);
    else if (!value_is_empty(tid) && (row->table == TABLE_API || row->table == TABLE_EVENTS))
        add_value(writer, KEY("tid"), tid);
    else
        add_string(writer, KEY("tid"), row->table == TABLE_COPIES ? STR("copies") : category);
    end_member(writer, json_put_micros(add_key(writer, KEY("ts"), INT_CHARS), row->start));
}

static inline void begin_event(Writer *writer, Str phase) {
    writer->batch->scratch.len = writer->batch->scan.members.len = 0;
    writer->depth = 1;
    buf_add_char(&writer->batch->scratch, '{');
    add_plain(writer, KEY("ph"), phase);
}

/* Only a row of a merged `events` table is scanned, since its Args cell is JSON that anyone may have written. */
static bool end_event(Writer *writer, Event *event) {
    Batch *batch = writer->batch;
    buf_add_char(&batch->scratch, '}');
    batch->input = writer->row->part->input;
    if (writer->row->layout->table == TABLE_EVENTS)
        return event_from_text(batch, &batch->scratch, event);
    batch->scan.length = batch->scratch.len;
    batch->scan.copy = memcpy(arena_alloc(&batch->arena, batch->scratch.len), batch->scratch.at, batch->scratch.len);
    return !event_from_scan(batch, 0, event);
}

bool row_to_args(const Row *row, Batch *batch, ArgKeys *keys, Event *event) {
    Writer writer = {.batch = batch, .row = row, .gpu = row_gpu(row), .keys = keys};
    begin_event(&writer, STR("M"));
    add_args(&writer);
    bool ok = end_event(&writer, event);
    event->part = row->part;
    return ok;
}

/* The row's thread, JSON-escaped. Its `at` is never NULL. */
static Str escaped_thread(Writer *writer) {
    Batch *batch = writer->batch;
    batch->scratch.len = 0;
    json_add_escaped(&batch->scratch, value_plain(row_thread(writer->row), &batch->arena));
    return batch->scratch.len ? arena_copy(&batch->arena, buf_str(&batch->scratch)) : STR("");
}

static bool push_event(Writer *writer, Events *events) {
    const Row *row = writer->row;
    Event event;
    if (!end_event(writer, &event))
        return fail(&writer->batch->error, "%s: a row's Args is not JSON, or its times are out of range",
                    row->part->input->location.path);
    event.part = row->part;
    event.offset = row->offset;
    event.may_overlap = row->layout->table != TABLE_EVENTS;
    if (event_is_on_gpu(&event) && event.gpu != writer->gpu) {
        event.gpu = writer->gpu;
        event.hints |= HINT_BIT(HINT_GPU);
    }
    if (event.kind != RECORD_FLOW)
        event.recorded_tid =
            event.tid_arg.at && row->layout->table != TABLE_EVENTS ? event.tid_arg : escaped_thread(writer);
    event.dropped = row->dropped;
    vec_push(events, event);
    return true;
}

static bool add_events(Writer *writer, Events *events) {
    const Row *row = writer->row;
    Str category = row_category(row);
    int64_t duration = 0;
    /* A viewer drops a slice that ends before it starts, so it gets no length. A finding reports such rows. */
    if (__builtin_sub_overflow(row->end, row->start, &duration) || duration < 0)
        duration = 0;
    bool is_counter = row->end == NO_TIME && str_is(category, COUNTER_CATEGORY);
    begin_event(writer, row->end != NO_TIME ? STR("X") : is_counter ? STR("C") : STR("i"));
    if (row->end == NO_TIME && !is_counter)
        add_plain(writer, KEY("s"), STR("t"));
    add_string(writer, KEY("cat"), category);
    add_string(writer, KEY("name"), value_plain(row_name(row), &writer->batch->arena));
    add_place(writer, category);
    if (row->end != NO_TIME)
        end_member(writer, json_put_micros(add_key(writer, KEY("dur"), INT_CHARS), duration));
    add_args(writer);
    if (!push_event(writer, events))
        return false;
    RecordKind kind = events->at[events->len - 1].kind;
    if (!row_is_linked(row, kind))
        return true;
    begin_event(writer, kind == RECORD_API_CALL ? STR("s") : STR("f"));
    if (kind != RECORD_API_CALL)
        add_plain(writer, KEY("bp"), STR("e"));
    add_plain(writer, KEY("cat"), STR(LAUNCH_ARROW));
    add_plain(writer, KEY("name"), STR(LAUNCH_ARROW));
    add_value(writer, KEY("id"), row_value(row, ROLE_CORRELATION));
    add_place(writer, category);
    return push_event(writer, events);
}

bool rows_to_events(Batch *batch, TableSet wanted, View *view) {
    ArgKeys keys = {0};
    VEC_EACH (row, batch->rows) {
        if (!(wanted & TABLE_BIT(row->table)) || row->is_extra)
            continue;
        Writer writer = {.batch = batch, .row = row, .gpu = row_gpu(row), .keys = &keys};
        view->untimed += row->start == NO_TIME;
        if (row->start != NO_TIME && !add_events(&writer, &view->converted))
            return false;
    }
    return true;
}
