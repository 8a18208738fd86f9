/* Decodes one of the arrays of records in rocprofv3's JSON. */
#include "formats/rocprof_json/rocprof_json.h"
#include "syntax/json_walk.h"
#include "syntax/scanners.h"

/* Works on the record in the batch's `scan`. */
typedef struct {
    Batch *batch;
    const JsonProcess *process;
    Str unscanned; /* the record's text if it holds NaN or Infinity, which the scanner refuses; else empty */
    const char *fault;
    V3Record out;
    V3Counters counters;
} Decoder;

static bool starts_record(Str text) {
    text = str_trim(str_head(text, MIN(text.len, 64)));
    return str_starts(text, "\"size\"") || str_starts(text, "\"thread_id\"") || str_starts(text, "\"record\"");
}

/* A record's brace follows a comma, whereas that of an object inside it mostly follows a colon. */
static size_t v3_json_boundary(Str text) {
    for (const char *brace = text.at + text.len; (brace = memrchr(text.at, '{', (size_t)(brace - text.at)));) {
        const char *before = brace;
        while (before > text.at && is_space(before[-1]))
            before--;
        if (before > text.at && before[-1] == ',' && starts_record(str_between(brace + 1, text.at + text.len)))
            return (size_t)(brace - text.at);
    }
    return 0;
}

/* The value at a path of keys in the record. The scanner has found the first two levels. */
static Str find(const Decoder *decoder, const char *path) {
    if (decoder->unscanned.len)
        return json_find(decoder->unscanned, path);
    const JsonScan *scan = &decoder->batch->scan;
    Str step = {path, strcspn(path, ".")};
    uint32_t depth = 1;
    VEC_EACH (member, scan->members) {
        if (member->depth < depth)
            break;
        if (member->depth > depth || !str_eq(member_key(scan->copy, member), step))
            continue;
        if (!step.at[step.len])
            return member_value(scan->copy, member);
        step.at += step.len + 1;
        if (depth++ == 2)
            return json_find(member_value(scan->copy, member), step.at);
        step.len = strcspn(step.at, ".");
    }
    return STR("");
}

static Value value_of(Decoder *decoder, Str json) {
    int64_t number = 0;
    if (parse_digits(json, &number) || (json.len == 19 && parse_int(json, &number)))
        return value_int(number);
    /* The scan of the next record overwrites this one's text. */
    Arena *arena = &decoder->batch->arena;
    return value_text(arena_copy(arena, json_plain(json, arena)));
}

static void set(Decoder *decoder, Field field, const char *path) {
    decoder->out.at[field] = value_of(decoder, find(decoder, path));
}

/* The text with this id. Its `at` is NULL if the table has none. */
static Str text_of(const Decoder *decoder, TextTable table, uint64_t id) {
    uint64_t number = intmap_get(&decoder->process->text_numbers[table], id);
    return number ? names_get(&decoder->process->texts, (uint32_t)number - 1) : (Str){0};
}

static Str text_by_id(const Decoder *decoder, TextTable table, Str id) {
    uint64_t handle = 0;
    return parse_handle(id, &handle) ? text_of(decoder, table, handle) : (Str){0};
}

/* A handle of 0 means that the record has no agent. */
static void set_agent(Decoder *decoder, Field field, Str handle) {
    Str label = text_by_id(decoder, TEXT_AGENT, handle);
    decoder->out.at[field] = value_text(label);
    if (!label.at && handle.len && !str_is(handle, "0"))
        decoder->fault = "has an agent that the file does not list";
}

static void set_operation(Decoder *decoder) {
    uint64_t kind = 0, operation = 0;
    bool known = parse_handle(find(decoder, "kind"), &kind);
    Str name = text_of(decoder, TEXT_KIND, kind);
    decoder->out.at[ROLE_CATEGORY] = value_text(name);
    if (!known || !name.at)
        decoder->fault = "is of a kind that the file does not list";
    if (parse_handle(find(decoder, "operation"), &operation))
        decoder->out.at[ROLE_NAME] = value_text(text_of(decoder, TEXT_OPERATION, operation_key(kind, operation)));
}

static void set_sides(Decoder *decoder, Field x, Str sides) {
    for (Str key, value; json_next_member(&sides, &key, &value);)
        if (key.len == 1 && key.at[0] >= 'x' && key.at[0] <= 'z')
            decoder->out.at[x + (Field)(key.at[0] - 'x')] = value_of(decoder, value);
}

static void set_symbol(Decoder *decoder, Str id) {
    uint64_t kernel = 0, place = parse_handle(id, &kernel) ? intmap_get(&decoder->process->symbol_places, kernel) : 0;
    decoder->out.at[ROLE_KERNEL_ID] = value_of(decoder, id);
    if (place)
        v3_set_symbol(&decoder->out, &decoder->process->symbols.at[place - 1]);
    else
        decoder->fault = "has a kernel that the file does not list";
}

static void set_dispatch(Decoder *decoder, Str info, Str external_id) {
    Value *values = decoder->out.at;
    Str kernel = STR("");
    for (Str key, value; json_next_member(&info, &key, &value);) {
        if (str_is(key, "agent_id"))
            set_agent(decoder, ROLE_AGENT, json_find(value, "handle"));
        else if (str_is(key, "queue_id"))
            values[ROLE_QUEUE] = value_of(decoder, json_find(value, "handle"));
        else if (str_is(key, "kernel_id"))
            kernel = value;
        else if (str_is(key, "dispatch_id"))
            values[ROLE_ID] = value_of(decoder, value);
        else if (str_is(key, "private_segment_size"))
            values[FIELD_SCRATCH] = value_of(decoder, value);
        else if (str_is(key, "group_segment_size"))
            values[FIELD_LDS] = value_of(decoder, value);
        else if (str_is(key, "workgroup_size"))
            set_sides(decoder, ROLE_WORKGROUP_X, value);
        else if (str_is(key, "grid_size"))
            set_sides(decoder, ROLE_GRID_X, value);
    }
    set_symbol(decoder, kernel);
    Str new_name = text_by_id(decoder, TEXT_NEW_NAME, external_id);
    if (new_name.len)
        values[ROLE_NAME] = value_text(new_name);
}

/* rocprofv3 writes NaN or Infinity for a derived counter that divides by zero, though JSON has no such numbers. */
static bool is_unbounded(Str text) {
    str_strip_prefix(&text, "-");
    return str_starts(text, "NaN") || str_starts(text, "Infinity");
}

static void read_counters(Decoder *decoder) {
    set(decoder, ROLE_TID, "thread_id");
    set(decoder, ROLE_START, "dispatch_data.start_timestamp");
    set(decoder, ROLE_END, "dispatch_data.end_timestamp");
    set(decoder, ROLE_CORRELATION, "dispatch_data.correlation_id.internal");
    set_dispatch(decoder, find(decoder, "dispatch_data.dispatch_info"),
                 find(decoder, "dispatch_data.correlation_id.external"));
    decoder->counters.len = 0;
    for (Str rest = find(decoder, "records"), item; json_next_item(&rest, &item) && !decoder->fault;) {
        uint64_t id = 0;
        Str name =
            parse_handle(json_find(item, "counter_id.handle"), &id) ? text_of(decoder, TEXT_COUNTER, id) : (Str){0};
        Str value = json_find(item, "value");
        if (!name.at || decoder->counters.len == MAX_COLUMNS)
            decoder->fault = name.at ? "has over 65,536 counters" : "has a counter that the file does not list";
        else if (is_number(value) || is_unbounded(value))
            v3_count(&decoder->counters, (V3Counter){(int64_t)id, name, strtod(value.at, NULL)});
        else if (!str_is(value, "null"))
            decoder->fault = "has a counter value that is not a number";
    }
}

static void read_sample(Decoder *decoder) {
    set(decoder, ROLE_START, "record.timestamp");
    set(decoder, FIELD_FLAGS, "record.exec_mask");
    set(decoder, ROLE_ID, "record.dispatch_id");
    set(decoder, ROLE_CORRELATION, "record.corr_id.internal");
    Str index = find(decoder, "inst_index");
    decoder->out.at[ROLE_NAME] = value_text(text_by_id(decoder, TEXT_INSTRUCTION, index));
    decoder->out.at[FIELD_COMMENT] = value_text(text_by_id(decoder, TEXT_COMMENT, index));
}

static void read_traced(Decoder *decoder, V3Kind kind) {
    Value *values = decoder->out.at;
    set_operation(decoder);
    set(decoder, ROLE_TID, "thread_id");
    set(decoder, ROLE_START, "start_timestamp");
    set(decoder, ROLE_END, "end_timestamp");
    set(decoder, ROLE_CORRELATION, "correlation_id.internal");
    if (kind == V3_CALLS) {
        Str message = str_starts(value_str(values[ROLE_CATEGORY]), "MARKER_CORE")
                          ? text_by_id(decoder, TEXT_MARKER, find(decoder, "correlation_id.internal"))
                          : (Str){0};
        values[ROLE_NAME] = message.at ? value_text(message) : values[ROLE_NAME];
        return;
    }
    set(decoder, ROLE_STREAM, "stream_id.handle");
    if (kind == V3_KERNELS) {
        set_dispatch(decoder, find(decoder, "dispatch_info"), find(decoder, "correlation_id.external"));
    } else if (kind == V3_COPIES) {
        set_agent(decoder, ROLE_AGENT, find(decoder, "src_agent_id.handle"));
        set_agent(decoder, ROLE_TO_AGENT, find(decoder, "dst_agent_id.handle"));
        set(decoder, FIELD_SIZE, "bytes");
    } else {
        /* Memory that is freed has no agent, whatever the record holds. */
        if (kind == V3_SCRATCH || !str_contains(value_str(values[ROLE_NAME]), "FREE"))
            set_agent(decoder, ROLE_AGENT, find(decoder, "agent_id.handle"));
        set(decoder, ROLE_QUEUE, "queue_id.handle");
        set(decoder, FIELD_SIZE, "allocation_size");
        set(decoder, FIELD_ADDRESS, "address");
        set(decoder, FIELD_FLAGS, "flags");
    }
}

/* Adds the rows of the record that was just scanned. Returns what is wrong with it, or NULL. */
static const char *add_record(Decoder *decoder, uint64_t offset) {
    V3Kind kind = decoder->batch->input->facts.member->kind;
    decoder->fault = NULL;
    decoder->out = (V3Record){.offset = offset};
    decoder->out.at[ROLE_PID] = value_int(decoder->process->base.facts.recorded.pid);
    if (kind == V3_COUNTERS)
        read_counters(decoder);
    else if (kind == V3_SAMPLES)
        read_sample(decoder);
    else
        read_traced(decoder, kind);
    return decoder->fault        ? decoder->fault
           : kind == V3_COUNTERS ? v3_add_counter_rows(decoder->batch, &decoder->out, &decoder->counters)
                                 : v3_add_row(decoder->batch, kind, &decoder->out);
}

static void v3_json_decode(Batch *batch) {
    Decoder decoder = {.batch = batch, .process = (const JsonProcess *)batch->input->facts.member->process};
    JsonScanner *scanner = best_scanners(batch->portable)->scan_json;
    const char *p = buf_text(&batch->in), *end = p + batch->in.len;
    batch->scan.copy = arena_alloc(&batch->arena, batch->in.len + PADDING);
    while (p < end) {
        if (is_space(*p) || *p == ',') {
            p++;
            continue;
        }
        batch->scan.at = p;
        batch->scan.limits_members = true;
        JsonStatus status = *p == '{' ? scanner(&batch->scan) : JSON_INVALID;
        batch->scan.limits_members = false;
        size_t length = status == JSON_OK ? (size_t)(batch->scan.at - p) : json_value_length(str_between(p, end));
        if (!length && batch->follows != FOLLOWS_NOTHING)
            break;
        bool lenient = status == JSON_INVALID && batch->input->facts.member->kind == V3_COUNTERS &&
                       batch->scan.at < p + length && is_unbounded(str_between(batch->scan.at, p + length));
        decoder.unscanned = (Str){p, lenient ? length : 0};
        const char *fault = status == JSON_OK || lenient ? add_record(&decoder, batch_offset(batch, p))
                            : status == JSON_TOO_DEEP    ? "is nested over 256 deep, which is the limit"
                            : status == JSON_TOO_WIDE    ? "has over 1,000,000 keys, which is the limit"
                                                         : "is not a valid JSON object";
        if (fault &&
            !batch_damage(batch, p, "the record at byte %llu %s", (unsigned long long)batch_offset(batch, p), fault))
            break;
        p = length ? p + length : end;
    }
    batch->consumed = (size_t)(p - batch->in.at);
    vec_free(&decoder.counters);
}

const Reader rocprof_json_reader = {.probe = v3_json_probe, .boundary = v3_json_boundary, .decode = v3_json_decode};
