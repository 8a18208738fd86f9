#include "model/event_parse.h"

#include "model/event_draft.h"
#include "model/hints.h"
#include "syntax/scanners.h"

#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define KEY_IS(key, literal) ((key).len == sizeof(literal) - 1 && !memcmp((key).at, literal, sizeof(literal) - 1))

static inline void mark(Draft *draft, Str value, EditKind kind) {
    uint32_t begin = (uint32_t)(value.at - draft->event->text.at);
    draft->edits[draft->event->edit_count++] = (Edit){begin, begin + (uint32_t)value.len, kind};
}

/* Whether it is a string or a number. Every other JSON value starts with a character above '9'. */
static bool is_scalar(Str value) {
    return value.at[0] <= '9';
}

static ALWAYS_INLINE void take_member(Draft *draft, Str key, Str value) {
    Event *event = draft->event;
    if (key.len == 2) {
        if (KEY_IS(key, "ph")) {
            draft->texts.phase = value;
        } else if (KEY_IS(key, "ts") && value.at[0] != 'n') {
            draft->texts.time = json_unquoted(value);
            mark(draft, value, EDIT_TIME);
        } else if (KEY_IS(key, "id") && is_scalar(value)) {
            event->id = json_unquoted(value);
            mark(draft, value, EDIT_ID);
        } else if (KEY_IS(key, "bp")) {
            draft->texts.binding = value;
        }
    } else if (key.len == 3) {
        if (KEY_IS(key, "pid")) {
            event->pid = json_unquoted(value);
            mark(draft, value, EDIT_PID);
        } else if (KEY_IS(key, "tid")) {
            event->tid = json_unquoted(value);
            mark(draft, value, EDIT_TID);
        } else if (KEY_IS(key, "cat") && value.at[0] == '"') {
            event->category = json_unquoted(value);
        } else if (KEY_IS(key, HINT_GPU_KEY)) {
            draft->texts.hinted_gpu = value;
        } else if (KEY_IS(key, "dur") && value.at[0] != 'n') {
            draft->texts.duration = json_unquoted(value);
            mark(draft, value, EDIT_DURATION);
        }
    } else if (KEY_IS(key, "name") && is_scalar(value)) {
        event->name = json_unquoted(value);
    } else if (KEY_IS(key, "args")) {
        event->args = value;
    } else if (KEY_IS(key, "bind_id") && is_scalar(value)) {
        mark(draft, value, EDIT_ID);
    } else if (KEY_IS(key, HINT_TID_KEY) && value.at[0] == '"') {
        event->recorded_tid = json_unquoted(value);
        event->spelled_hints |= HINT_BIT(HINT_TID);
    } else if (KEY_IS(key, HINT_WORK_KEY)) {
        draft->texts.hinted_work = json_unquoted(value);
    }
}

/* A negative id means none, and stays as it is. */
static Str take_link(Draft *draft, Str value, EditKind kind) {
    if (!is_scalar(value) || value.at[0] == '-')
        return (Str){0};
    mark(draft, value, kind);
    return json_unquoted(value);
}

static ALWAYS_INLINE void take_arg(Draft *draft, Str key, Str value) {
    Event *event = draft->event;
    switch (key.len) {
    case 3:
        if (KEY_IS(key, "TID") && is_scalar(value))
            event->tid_arg = json_unquoted(value);
        break;
    case 6:
        if (KEY_IS(key, "stream"))
            event->stream = json_unquoted(value);
        else if (KEY_IS(key, "device") || KEY_IS(key, "gpu-id") || KEY_IS(key, "dev-id"))
            draft->texts.device = json_unquoted(value);
        draft->signs.is_operation |= KEY_IS(key, "dev-id");
        break;
    case 7: draft->signs.from_rocprof |= KEY_IS(key, "BeginNs"); break;
    case 9:
        if (KEY_IS(key, "Kernel_ID"))
            take_link(draft, value, EDIT_ID);
        else if (KEY_IS(key, "stream_id") || KEY_IS(key, "stream_ID"))
            event->stream = event->stream.at || !is_digit(value.at[0]) ? event->stream : value;
        break;
    case 10: draft->signs.names_kernel |= KEY_IS(key, "KernelName"); break;
    case 11:
        if (KEY_IS(key, "External id") || KEY_IS(key, "external id"))
            event->external_id = take_link(draft, value, EDIT_LINK);
        else if (KEY_IS(key, "correlation"))
            event->correlation = take_link(draft, value, EDIT_LINK);
        break;
    default:
        if (KEY_IS(key, "wait_on_cuda_event_record_corr_id"))
            take_link(draft, value, EDIT_LINK);
    }
}

bool event_heeds_arg(Str key) {
    Edit edit;
    Event event;
    event_clear(&event);
    event.text = STR("1");
    Draft draft = {.event = &event, .edits = &edit};
    take_arg(&draft, key, event.text);
    return event.edit_count || event.stream.at || event.tid_arg.at || draft.texts.device.at ||
           draft.signs.from_rocprof || draft.signs.names_kernel;
}

/* Microseconds as fixed point, since a double would lose the last digits. */
static ALWAYS_INLINE bool parse_micros(Str text, int64_t *nanoseconds) {
    int64_t whole = 0, fraction = 0;
    bool exact = false;
    if (LIKELY(text.len > 4 && text.len < 20 && text.at[text.len - 4] == '.' &&
               parse_padded_digits(str_head(text, text.len - 4), &whole) &&
               parse_padded_digits(str_from(text, text.len - 3), &fraction))) {
        *nanoseconds = whole * 1000 + fraction;
        return true;
    }
    if (parse_padded_digits(text, &whole))
        return !__builtin_mul_overflow(whole, 1000, nanoseconds);
    return parse_scaled(text, 3, nanoseconds, &exact);
}

/* An event of an unknown category, whose args name a device and a stream, is no CPU time. It could cover other records,
 * so it is GPU time only if it has what only a kernel has. */
static RecordKind kind_on_stream(const Event *event) {
    return event_arg(event, "grid").len || str_is(event_arg(event, "kind"), "Dispatch Kernel") ? RECORD_KERNEL
                                                                                               : RECORD_GPU_SPAN;
}

/* An event's `kind` is that of its category so far, or RECORD_OTHER if that was not looked up. */
static inline RecordKind kind_of(const Draft *draft) {
    const Event *event = draft->event;
    if (event->phase == 's' || event->phase == 'f' || event->phase == 't')
        return RECORD_FLOW;
    if (event->phase == 'M')
        return RECORD_METADATA;
    if (event->category.len || !draft->signs.from_rocprof) {
        RecordKind kind = event->kind ? event->kind : category_kind(event->category);
        if (UNLIKELY(draft->texts.hinted_work.len) && !kind)
            kind = category_kind(draft->texts.hinted_work);
        if (!kind && UNLIKELY(event->stream.len) && draft->texts.device.len && !category_is_known(event->category))
            kind = kind_on_stream(event);
        if (kind == RECORD_KERNEL && !KEY_IS(event->category, "kernel"))
            kind = gpu_work_kind(event->category, event->name);
        return kind < RECORD_GPU_SPAN || event->phase == 'X' ? kind : RECORD_OTHER;
    }
    if (str_is(event->name, "async-copy") ||
        (draft->signs.is_operation && (str_starts(event->name, "Copy") || str_starts(event->name, "Fill"))))
        return RECORD_COPY;
    bool is_barrier = str_is(event->name, "Marker") || str_is(event->name, "<barrier packet>");
    return draft->signs.names_kernel || (draft->signs.is_operation && !is_barrier) ? RECORD_KERNEL : RECORD_OTHER;
}

/* An `id` links only flows and async slices. Elsewhere it is part of a counter's name, or an object's address. */
static void unmark_plain_id(Draft *draft) {
    Event *event = draft->event;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < event->edit_count; i++)
        if (json_unquoted(edit_value(event, &draft->edits[i])).at != event->id.at)
            draft->edits[kept++] = draft->edits[i];
    event->edit_count = kept;
}

static inline void find_gpu(const Draft *draft, bool is_merged) {
    Event *event = draft->event;
    int64_t in_args = -1;
    bool is_told = parse_int(draft->texts.device, &in_args);
    in_args = is_told ? in_args : -1;
    if (draft->texts.hinted_gpu.len && parse_int(draft->texts.hinted_gpu, &event->gpu))
        event->spelled_hints |= HINT_BIT(HINT_GPU);
    else
        event->gpu = is_told || draft->signs.from_rocprof || is_merged ? in_args : int_or(event->pid, -1);
    if (event->gpu != in_args)
        event->hints |= HINT_BIT(HINT_GPU);
    if (draft->texts.hinted_work.len) {
        event->hints |= HINT_BIT(HINT_WORK);
        event->spelled_hints |= HINT_BIT(HINT_WORK);
    }
}

/* Works out what depends on several members. */
static ALWAYS_INLINE void finish(Draft *draft, Batch *batch) {
    Event *event = draft->event;
    if (draft->texts.phase.at)
        event->phase = (char)(draft->texts.phase.len == 3 ? draft->texts.phase.at[1] : '?');
    if (draft->texts.binding.at)
        event->binds_enclosing = KEY_IS(draft->texts.binding, "\"e\"");
    event->edits = draft->edits;

    event->kind = (uint8_t)kind_of(draft);
    if (event->id.at && event->kind != RECORD_FLOW && (!event->phase || !strchr("benSTpF", event->phase)))
        unmark_plain_id(draft);
    arena_commit(&batch->arena, draft->edits + event->edit_count);
    bool is_merged = batch->input->facts.rocmerge_wrote;
    event->has_begin_ns = draft->signs.from_rocprof && (is_merged || !event->category.len);
    if (event_is_on_gpu(event))
        find_gpu(draft, is_merged);
    else if (is_merged && draft->texts.device.len && event_is_of_minor_table(event))
        event->gpu = int_or(draft->texts.device, -1);
    if (is_merged && !event->recorded_tid.at)
        event->recorded_tid = event_implied_tid(event, int_or(event->tid, 0));
}

/* Members and edits are both in the order of the text. */
void event_note_ids(const Event *event, EventMember *members) {
    EventMember *member = members, *end = members + event->member_count;
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; edit++) {
        while (edit->kind >= EDIT_ID && member < end && member->begin < edit->begin)
            member++;
        if (edit->kind >= EDIT_ID && member < end && member->begin == edit->begin) {
            member->is_id = true;
            member->edit_kind = (uint8_t)edit->kind;
        }
    }
}

/* Adds the base time, and returns what is wrong with the times, or NULL. */
static inline const char *check_times(Event *event, int64_t base_ns, bool has_time, bool has_duration) {
    int64_t end = 0;
    if (has_time && (event->time == NO_TIME || __builtin_add_overflow(event->time, base_ns, &event->time) ||
                     event->time == NO_TIME))
        return "an event's \"ts\" is not a number of microseconds that fits 64 bits of nanoseconds";
    if (has_duration &&
        (event->duration == NO_TIME || (has_time && __builtin_add_overflow(event->time, event->duration, &end))))
        return "an event's \"dur\" is not a number of microseconds that fits 64 bits of nanoseconds";
    return has_time || event->kind == RECORD_METADATA ? NULL : "an event has no \"ts\"";
}

const char *event_from_members(Batch *batch, Event *event, EventMember *members) {
    Draft draft = {.event = event, .edits = arena_reserve(&batch->arena, event->member_count * sizeof(Edit))};
    for (const EventMember *member = members, *end = members + event->member_count; member < end; member++) {
        if (member->owner == IN_ARGS)
            take_arg(&draft, member->key, member_text(event, member));
        else if (member->owner == IN_EVENT)
            take_member(&draft, member->key, member_text(event, member));
        else if (KEY_IS(member->key, "global"))
            take_link(&draft, member_text(event, member), EDIT_ID);
    }
    finish(&draft, batch);
    event_note_ids(event, members);
    return check_times(event, batch->input->facts.trace->base_ns, event->time != NO_TIME, event->duration != NO_TIME);
}

/* Lists the args, the members of "id2", and the other members that no field of an Event stands for. */
EventMember *event_keep_members(Batch *batch, Event *event) {
    const JsonScan *scan = &batch->scan;
    EventMember *members = arena_reserve(&batch->arena, scan->members.len * sizeof *members), *next = members;
    bool in_args = false, in_id2 = false;
    for (const JsonMember *found = scan->members.at, *end = found + scan->members.len; found < end; found++) {
        Str key = member_key(scan->copy, found);
        if (found->depth == 1) {
            in_args = scan->copy + found->value == event->args.at;
            in_id2 = KEY_IS(key, "id2");
        }
        MemberOwner owner = found->depth == 1 ? IN_EVENT : in_args ? IN_ARGS : IN_ID2;
        if (owner == IN_EVENT ? KEY_IS(key, "id") || KEY_IS(key, "s") || key.len > 4 : in_args || in_id2)
            *next++ = (EventMember){.key = key, .begin = found->value, .end = found->end, .owner = (uint8_t)owner};
    }
    arena_commit(&batch->arena, next);
    event->members = members;
    event->member_count = (uint32_t)(next - members);
    return members;
}

void draft_from_scan(Draft *draft, Batch *batch, Event *event) {
    const JsonScan *scan = &batch->scan;
    *draft = (Draft){.event = event, .edits = arena_reserve(&batch->arena, scan->members.len * sizeof(Edit))};
    event_clear(event);
    event->text = (Str){scan->copy, scan->length};
    Str parent = {0};
    const JsonMember *member = scan->members.at;
    for (size_t left = scan->members.len; left; left--, member++) {
        Str key = member_key(scan->copy, member), value = member_value(scan->copy, member);
        if (member->depth == 1)
            take_member(draft, parent = key, value);
        else if (KEY_IS(parent, "args"))
            take_arg(draft, key, value);
        else if (KEY_IS(parent, "id2") && KEY_IS(key, "global"))
            take_link(draft, value, EDIT_ID);
    }
}

const char *draft_finish(Draft *draft, Batch *batch, int64_t base_ns) {
    Event *event = draft->event;
    Str time = draft->texts.time, duration = draft->texts.duration;
    finish(draft, batch);
    if (time.at && !parse_micros(time, &event->time))
        event->time = NO_TIME;
    if (duration.at && !parse_micros(duration, &event->duration))
        event->duration = NO_TIME;
    return event->phase ? check_times(event, base_ns, time.at, duration.at) : "an event has no \"ph\"";
}

const char *event_from_scan(Batch *batch, int64_t base_ns, Event *event) {
    Draft draft;
    draft_from_scan(&draft, batch, event);
    const char *problem = draft_finish(&draft, batch, base_ns);
    if (batch->keeps_members && batch->scan.members.len)
        event_note_ids(event, event_keep_members(batch, event));
    return problem;
}

bool event_from_text(Batch *batch, Buf *text, Event *event) {
    JsonScan *scan = &batch->scan;
    scan->at = buf_text(text);
    scan->copy = arena_alloc(&batch->arena, text->len + PADDING);
    return best_scanners(batch->portable)->scan_json(scan) == JSON_OK && scan->at == text->at + text->len &&
           !event_from_scan(batch, 0, event);
}
