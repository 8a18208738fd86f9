#include "model/record.h"

#include "model/dialects.h"
#include "model/ids.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

/* A time as the profiler wrote it, before its source's offset was added. */
static int64_t recorded_time(const Part *part, int64_t time) {
    return part->plan.source ? time_difference(time, part->plan.source->offset_ns) : time;
}

static void set_times(Record *record, TimeSpan span) {
    TimeSpan recorded = {recorded_time(record->part, span.start), recorded_time(record->part, span.end)};
    record->is_timed = true;
    record->is_placed = recorded.start || (recorded.end > 0 && span_is_sound(recorded));
    record->span = (TimeSpan){span.start, record->is_placed ? MAX(span.start, span.end) : span.start};
    record->recorded_end = span.end;
}

/* Profilers write a negative id for none. */
static int64_t link_of(const Record *record, Str id) {
    return id.len && id.at[0] != '-' ? id_within(record->part, id) : 0;
}

/* Nearly every operator has these args, so this looks for their keys, which is faster than a walk over all args. No
 * text can pass for one, since a quote inside a string has a backslash before it. */
static OperatorInputs find_inputs(Str args) {
    OperatorInputs inputs = {STR(""), STR("")};
    const char *end = args.at + args.len;
    for (const char *at = args.at + 1; at < end && (at = memchr(at, 'I', (size_t)(end - at))); at++) {
        Str rest = str_between(at - 1, end), *found = NULL;
        if (str_starts(rest, "\"Input Dims\":") || str_starts(rest, "\"Input dims\":"))
            found = &inputs.dims;
        else if (str_starts(rest, "\"Input type\":"))
            found = &inputs.types;
        if (found) {
            rest = str_trim(str_from(rest, strlen("\"Input Dims\":")));
            *found = str_head(rest, json_value_length(rest));
        }
    }
    return inputs;
}

OperatorInputs record_inputs(const Record *record, Arena *arena) {
    const Event *event = record->event;
    Str args = event ? event->args : value_plain(row_value(record->row, ROLE_ARGS), arena);
    if (args.len)
        return find_inputs(args);
    Str dims = record_arg(record, "Input Dims", arena);
    return (OperatorInputs){dims.len ? dims : record_arg(record, "Input dims", arena),
                            record_arg(record, "Input type", arena)};
}

static void hash_shapes(Record *record, Arena *arena) {
    if (record->kind != RECORD_OPERATOR && record->kind != RECORD_ANNOTATION)
        return;
    OperatorInputs inputs = record_inputs(record, arena);
    if (str_starts(inputs.dims, "[") && inputs.dims.len > strlen("[]"))
        record->shapes_hash = str_hash(inputs.dims, str_hash(inputs.types, 0)) | 1;
}

void record_from_row(Record *record, const Row *row, unsigned fields, Arena *arena) {
    Str category = row_category(row);
    Value name = row_name(row);
    *record = (Record){.part = row->part,
                       .kind = (uint8_t)(row->table == TABLE_DISPATCHES ? RECORD_KERNEL : category_kind(category)),
                       .spelling = row->text ? SPELLED_AS_CELL : SPELLED_PLAINLY,
                       .is_slice = row->start != NO_TIME && row->end != NO_TIME,
                       .name = value_str(name),
                       .category = category,
                       .gpu = fields & WITH_GPU ? row_gpu(row) : NO_GPU,
                       .row = row};
    if (row->table != TABLE_DISPATCHES && record->kind == RECORD_KERNEL)
        record->kind = (uint8_t)gpu_work_kind(category, value_inside(name));
    if (!record->kind && row->table == TABLE_EVENTS && !value_is_empty(row_value(row, ROLE_STREAM)) &&
        !value_is_empty(row_value(row, ROLE_GPU)))
        record->kind = RECORD_GPU_SPAN;
    TimeSpan span = {row->start, record->is_slice ? row->end : row->start};
    if (row->table == TABLE_EVENTS && record->is_slice && str_contains(value_str(row_value(row, ROLE_ARGS)), "BeginNs"))
        span_restore(&span, record_arg(record, "BeginNs", arena), record_arg(record, "EndNs", arena));
    if (row->start != NO_TIME)
        set_times(record, span);
    if ((fields & WITH_SHAPES) && row->table == TABLE_EVENTS)
        hash_shapes(record, arena);
    if (!(fields & WITH_LINKS))
        return;
    Value tid = row_thread(row), link = row_value(row, ROLE_CORRELATION);
    record->thread = value_is_digits(tid) ? (uint64_t)tid.number : lane_key(cell_inside(value_spell(tid, arena)));
    if (!id_of_value(link, row->part->input->facts.rocmerge_wrote, &record->correlation))
        record->correlation = link_of(record, cell_inside(value_spell(link, arena)));
    if (layout_has(row->layout, ROLE_ARGS)) {
        Str id = record_arg(record, "External id", arena);
        record->external_id = link_of(record, id.len ? id : record_arg(record, "external id", arena));
    }
}

/* A merged timeline may have one thread's records on several lanes. */
static uint64_t thread_of(const Event *event) {
    return event->recorded_tid.len ? thread_key(event->pid, event->recorded_tid) : event_thread(event);
}

void record_from_event(Record *record, const Event *event, unsigned fields) {
    const Part *part = event->part;
    *record = (Record){.part = event->part,
                       .kind = event->kind,
                       .spelling = SPELLED_AS_JSON,
                       .is_slice = event->phase == 'X',
                       .name = event->name,
                       .category = event->category,
                       .gpu = event->gpu,
                       .event = event};
    if (!event_is_record(event))
        return;
    set_times(record, event_exact_span(event));
    /* PyTorch writes a lost timestamp as its base time, which may lie weeks before. The duration still holds. */
    int64_t base = part->input->facts.trace->base_ns;
    if (UNLIKELY(recorded_time(part, event->time) == base))
        record->is_placed &= (part->input->facts.rocmerge_wrote && !part->input->facts.member) ||
                             (uint64_t)part->facts.first_time - (uint64_t)base < HOUR_NS;
    if (fields & WITH_SHAPES)
        hash_shapes(record, NULL);
    if (!(fields & WITH_LINKS))
        return;
    record->thread = event_is_on_gpu(event) ? 0 : thread_of(event);
    record->correlation = link_of(record, event->correlation);
    record->external_id = link_of(record, event->external_id);
}

Str record_name(const Record *record, Arena *arena) {
    return record->spelling == SPELLED_AS_CELL   ? cell_value(record->name, arena)
           : record->spelling == SPELLED_AS_JSON ? json_unescape(record->name, arena)
                                                 : record->name;
}

Str record_arg(const Record *record, const char *key, Arena *arena) {
    if (record->event)
        return event_arg(record->event, key);
    const Row *row = record->row;
    if (layout_has(row->layout, ROLE_ARGS))
        return json_unquoted(json_find(value_plain(row_value(row, ROLE_ARGS), arena), key));
    uint32_t place = layout_find(row->layout, key);
    for (uint32_t i = 0; !row->text && row->values->extras[i].name; i++)
        place = strcmp(row->values->extras[i].name, key) ? place : row->layout->count + i;
    return place == NO_COLUMN ? STR("") : value_plain(row_column_value(row, place), arena);
}

static uint64_t hash_value(Value value, uint64_t seed) {
    int64_t number = value_or(value, -1);
    return number < 0 ? str_hash(value_str(value), seed) : hash_mix(seed, (uint64_t)number);
}

/* Some releases of rocprofv3 give every kernel the stream 0, so the queue counts too. */
uint64_t record_stream(const Record *record) {
    const Event *event = record->event;
    uint64_t gpu = (uint64_t)record->gpu;
    if (event && event->stream.len && !record->part->facts.rare->merged_entry)
        return str_hash(event->stream, gpu) | 1;
    Arena arena = {0};
    bool has_args = event || layout_has(record->row->layout, ROLE_ARGS);
    Value stream = event ? value_text(event->stream) : row_value(record->row, ROLE_STREAM),
          queue = has_args ? value_text(record_arg(record, "Queue_ID", &arena)) : row_value(record->row, ROLE_QUEUE);
    uint64_t key = hash_value(stream, hash_value(queue, gpu)) | 1;
    if (value_is_empty(stream) && value_is_empty(queue))
        key = event && !record->part->facts.rare->merged_entry ? event_thread(event) | 1 : 0;
    arena_free(&arena);
    return key;
}

bool record_is_on_first_thread(const Record *record) {
    const Event *event = record->event;
    uint64_t thread = !event ? record->thread : lane_key(event->recorded_tid.len ? event->recorded_tid : event->tid);
    return thread == (uint64_t)record->part->plan.source->who.pid;
}

/* The counters come last. */
bool record_has_counter_args(const Record *record) {
    const Event *event = record->event;
    bool has_args = event || layout_has(record->row->layout, ROLE_ARGS);
    if (record->kind != RECORD_KERNEL || !record->part->input->facts.rocmerge_wrote || !has_args)
        return false;
    Arena arena = {0};
    Str args = event ? event->args : value_plain(row_value(record->row, ROLE_ARGS), &arena), last = {0}, value = {0};
    bool is_dispatch = false;
    for (uint32_t i = 0; event && !args.len && i < event->member_count; i++) {
        if (event->members[i].owner != IN_ARGS)
            continue;
        last = event->members[i].key;
        value = member_text(event, &event->members[i]);
        is_dispatch |= str_is(last, "Source_Dispatch_ID");
    }
    if (str_contains(args, "\"Source_Dispatch_ID\":"))
        for (Str key, each; json_next_member(&args, &key, &each); is_dispatch = true) {
            last = json_unquoted(key);
            value = each;
        }
    bool has_counter = is_dispatch && is_number(value) && dialect_takes_for_counter(last);
    arena_free(&arena);
    return has_counter;
}
