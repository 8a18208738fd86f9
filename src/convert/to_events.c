#include "convert/to_events.h"

#include "activity/launches.h"
#include "model/event_parse.h"
#include "model/ids.h"
#include "model/masks.h"
#include "syntax/json_text.h"

static void add_cell(Buf *out, Str cell, Arena *arena) {
    if (json_is_number(cell))
        buf_add_str(out, cell);
    else
        json_add_string(out, cell_value(cell, arena));
}

static void add_key(Buf *out, Str key) {
    buf_add(out, ",", out->at[out->len - 1] != '{');
    json_add_string(out, key);
    buf_add_char(out, ':');
}

static bool is_gpu_work(const Row *row) {
    return row->table == TABLE_DISPATCHES || row->table == TABLE_COPIES;
}

/* Streams, devices and correlation ids go under PyTorch's keys, so that one query serves both kinds of trace. */
static Str arg_key(const Row *row, const Column *column) {
    switch (column->role) {
    case ROLE_STREAM: return STR("stream");
    case ROLE_CORRELATION: return STR("correlation");
    case ROLE_ID: return layout_is_merged(row->layout) ? (Str){0} : STR("Source_Dispatch_ID");
    case ROLE_SOURCE_DISPATCH: return column->name;
    case ROLE_GPU:
    case ROLE_NAME:
    case ROLE_START:
    case ROLE_END:
    case ROLE_DURATION:
    case ROLE_DROPPED:
    case ROLE_UNNAMED: return (Str){0};
    default: return column->role >= ROLE_SOURCE_ID ? (Str){0} : column->name;
    }
}

void row_add_args(const Row *row, Arena *arena, Buf *out) {
    if (row->table == TABLE_EVENTS) {
        buf_add_str(out, row_cell(row, ROLE_ARGS).len ? cell_value(row_cell(row, ROLE_ARGS), arena) : STR("{}"));
        return;
    }
    buf_add_char(out, '{');
    if (row_gpu(row) != NO_GPU) {
        add_key(out, STR("device"));
        buf_add_int(out, row_gpu(row));
    }
    char address[ADDRESS_CHARS],
        *address_end = row->table == TABLE_DISPATCHES ? put_gpu_address(address, row) : address;
    if (address_end > address) {
        add_key(out, STR(ADDRESS_COLUMN));
        buf_add_str(out, str_between(address, address_end));
    }
    const Column *columns = row->layout->columns;
    for (uint32_t i = 0, repeats = 0; i < row->layout->count; i++) {
        Str key = arg_key(row, &columns[i]), cell = row_column(row, i);
        repeats = i && str_eq(columns[i].name, columns[i - 1].name) ? repeats + 1 : 0;
        if (!key.len || !cell.len)
            continue;
        add_key(out, key);
        /* An object cannot have a key twice. */
        if (repeats) {
            out->len -= 2;
            buf_printf(out, "#%u\":", repeats + 1);
        }
        add_cell(out, cell, arena);
    }
    buf_add_char(out, '}');
}

/* Writes the members that place a row's events: pid, tid and ts. */
static void add_place(Buf *out, const Row *row, Arena *arena) {
    Str tid = row_cell(row, ROLE_TID), stream = row_cell(row, ROLE_STREAM), category = row_category(row);
    bool on_gpu = is_gpu_work(row) || (row->table == TABLE_EVENTS && category_kind(category) >= RECORD_GPU_SPAN);
    buf_add_text(out, "\"pid\":");
    buf_add_int(out, on_gpu ? row_gpu(row) : row->part->plan.source->who.pid);
    buf_add_text(out, ",\"tid\":");
    if (on_gpu && stream.len)
        add_cell(out, stream, arena);
    else if (row->table == TABLE_COPIES)
        buf_add_text(out, "\"copies\"");
    else if (row->table == TABLE_DISPATCHES)
        buf_printf(out, "\"queue %lld\"", (long long)int_or(row_cell(row, ROLE_QUEUE), 0));
    else if (row->table == TABLE_MARKERS)
        buf_printf(out, "\"markers %lld\"", (long long)int_or(tid, 0));
    else if (tid.len && (row->table == TABLE_API || row->table == TABLE_EVENTS))
        add_cell(out, tid, arena);
    else
        json_add_string(out, category);
    buf_add_text(out, ",\"ts\":");
    json_add_micros(out, row->start);
}

static bool push(Batch *batch, const Row *row, Events *events) {
    Event event;
    if (!event_from_text(batch, &batch->scratch, &event))
        return fail(&batch->error, "%s: a row's Args is not JSON, or its times are out of range",
                    row->part->input->location.path);
    event.part = row->part;
    event.offset = row->offset;
    event.may_overlap = row->table != TABLE_EVENTS;
    if (event_is_on_gpu(&event))
        event.gpu = row_gpu(row);
    event.dropped = row->dropped;
    vec_push(events, event);
    batch->scratch.len = 0;
    return true;
}

bool row_to_events(const Row *row, Batch *batch, Events *events) {
    Buf *out = &batch->scratch;
    out->len = 0;
    batch->input = row->part->input;
    bool spans = row->end != NO_TIME;
    int64_t duration = 0;
    /* A viewer drops a slice that ends before it starts; bad-timestamps tells of those. */
    if (spans && (__builtin_sub_overflow(row->end, row->start, &duration) || duration < 0))
        duration = 0;
    buf_add_text(out, spans ? "{\"ph\":\"X\",\"cat\":" : "{\"ph\":\"i\",\"s\":\"t\",\"cat\":");
    json_add_string(out, row_category(row));
    buf_add_text(out, ",\"name\":");
    json_add_string(out, cell_value(row_name(row), &batch->arena));
    buf_add_char(out, ',');
    add_place(out, row, &batch->arena);
    if (spans) {
        buf_add_text(out, ",\"dur\":");
        json_add_micros(out, duration);
    }
    buf_add_text(out, ",\"args\":");
    row_add_args(row, &batch->arena, out);
    buf_add_char(out, '}');
    if (!push(batch, row, events))
        return false;
    RecordKind kind = events->at[events->len - 1].kind;
    if (!row_is_linked(row, kind))
        return true;
    buf_add_text(out, kind == RECORD_API_CALL ? "{\"ph\":\"s\"" : "{\"ph\":\"f\",\"bp\":\"e\"");
    buf_add_text(out, ",\"cat\":\"" LAUNCH_ARROW "\",\"name\":\"" LAUNCH_ARROW "\",\"id\":");
    add_cell(out, row_cell(row, ROLE_CORRELATION), &batch->arena);
    buf_add_char(out, ',');
    add_place(out, row, &batch->arena);
    buf_add_char(out, '}');
    return push(batch, row, events);
}
