/* Makes Events of packed events (see packed.h), on any thread. An event's `text` holds only the values of its members,
 * unless the batch needs text: then the same steps also spell what lies between them, which makes a Chrome event. */
#include "formats/perfetto/read.h"
#include "model/event_parse.h"
#include "model/secrets.h"
#include "syntax/json_text.h"

#include <inttypes.h>
#include <math.h>

/* A writer takes a longer integer for JSON text, as it does in a Chrome trace. */
#define INTEGER_LIMIT INT64_C(1000000000000000000)

typedef struct {
    Batch *batch;
    Buf *text;
    bool is_merged; /* rocmerge wrote the trace, so its args are taken as they are */
    Arena scratch;

    /* Of the event that is being decoded. */
    const char *at, *end;
    EventMember *next_member;
    bool is_too_deep, has_stack_id;
    Str links[2];           /* the names of the annotations that become "correlation"; see scoped_key() */
    const bool *superseded; /* for each arg that is left, whether a later one has its key; NULL if none has */
} Decoder;

static inline Str take_bytes(Decoder *decoder, size_t length) {
    decoder->at += length;
    return (Str){decoder->at - length, length};
}

/* Moves past a value and its key. */
static inline const PackedValue *take_value(Decoder *decoder, Str *key) {
    const PackedValue *value = (const void *)decoder->at;
    *key = str_from(take_bytes(decoder, sizeof *value + value->key), sizeof *value);
    return value;
}

static inline void add_quoted(Buf *out, Str escaped) {
    char *to = buf_reserve(out, escaped.len + 2);
    *to = '"';
    to = pack_bytes(to + 1, escaped);
    *to = '"';
    buf_commit(out, to + 1);
}

/* Appends the comma that a member or an element needs, unless it is the first. */
static inline void add_comma(Buf *out) {
    if (out->at[out->len - 1] != '{' && out->at[out->len - 1] != '[')
        buf_add_char(out, ',');
}

static inline void add_key(Buf *out, Str key) {
    add_comma(out);
    add_quoted(out, key);
    buf_add_char(out, ':');
}

/* With as many digits as tell it from its neighbours. What JSON has no number for becomes a string. */
static void add_double(Buf *out, double value) {
    char text[DOUBLE_CHARS];
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        buf_add_int(out, (int64_t)value);
        return;
    }
    spell_double(text, value);
    buf_printf(out, isfinite(value) ? "%s" : "\"%s\"", text);
}

/* Text that is no JSON after all becomes a string, and JSON with a key that names a secret becomes null. */
static void add_json(Decoder *decoder, Str text, int depth) {
    arena_reset(&decoder->scratch);
    Str json = json_minified(&decoder->batch->scan, text, &decoder->scratch);
    bool is_too_deep = false, has_secret = false;
    for (size_t i = 0; i < json.len; i++) {
        depth += ((json.at[i] | 0x20) == '{') - ((json.at[i] | 0x20) == '}');
        is_too_deep |= depth > JSON_MAX_DEPTH;
        if (json.at[i] != '"')
            continue;
        size_t begin = ++i;
        while (json.at[i] != '"')
            i += json.at[i] == '\\' ? 2 : 1;
        if (!decoder->is_merged && i + 1 < json.len && json.at[i + 1] == ':')
            has_secret |= names_secret((Str){json.at + begin, i - begin});
    }
    decoder->is_too_deep |= is_too_deep && !has_secret;
    if (json.len)
        buf_add_str(decoder->text, has_secret ? STR("null") : json);
    else
        json_add_string(decoder->text, text);
}

/* Appends, as JSON, the value that has just been taken. It lies within `depth` objects and arrays. */
static void add_value(Decoder *decoder, const PackedValue *value, int depth) {
    Buf *out = decoder->text;
    Str text = take_bytes(decoder, value->type >= HOLDS_STRING ? (size_t)value->number : 0);
    switch (value->type) {
    case HOLDS_INT: buf_add_int(out, (int64_t)value->number); break;
    case HOLDS_UINT: buf_commit(out, put_uint(buf_reserve(out, INT_CHARS), value->number)); break;
    case HOLDS_DOUBLE: add_double(out, proto_double(value->number)); break;
    case HOLDS_POINTER: buf_printf(out, "\"0x%" PRIx64 "\"", value->number); break;
    case HOLDS_STRING: json_add_string(out, text); break;
    case HOLDS_ESCAPED: add_quoted(out, text); break;
    case HOLDS_JSON: add_json(decoder, text, depth); break;
    case HOLDS_LITERAL: buf_add_str(out, text); break;
    default:
        buf_add_char(out, value->type == HOLDS_OBJECT ? '{' : '[');
        Str key;
        for (const PackedValue *inner = NULL; (inner = take_value(decoder, &key))->type != HOLDS_END;) {
            if (value->type == HOLDS_OBJECT)
                add_key(out, key);
            else
                add_comma(out);
            add_value(decoder, inner, depth + 1);
        }
        buf_add_char(out, value->type == HOLDS_OBJECT ? '}' : ']');
    }
}

/* Moves past what the value that has just been taken holds. */
static void skip_value(Decoder *decoder, const PackedValue *value) {
    Str key;
    for (size_t depth = 0;; value = take_value(decoder, &key)) {
        take_bytes(decoder, value->type >= HOLDS_STRING ? (size_t)value->number : 0);
        depth += (size_t)(value->type == HOLDS_OBJECT || value->type == HOLDS_ARRAY) - (value->type == HOLDS_END);
        if (!depth)
            return;
    }
}

/* ROCm's linking ids go under the keys that rocmerge scopes. */
static inline Str scoped_key(const Decoder *decoder, Str key) {
    if (decoder->is_merged || key.len < 7 || key.len > 9 || key.at[key.len - 1] != 'd')
        return key;
    if (str_is(key, "kernel_id"))
        return PADDED("Kernel_ID");
    return str_eq(key, decoder->links[0]) || str_eq(key, decoder->links[1]) ? PADDED("correlation") : key;
}

static ALWAYS_INLINE void add_member(Decoder *decoder, Str key, const PackedValue *value, bool spells_json) {
    Buf *out = decoder->text;
    EventMember *member = decoder->next_member++;
    if (spells_json && value->owner == IN_ID2)
        buf_add_text(out, ",\"id2\":{");
    if (spells_json)
        add_key(out, key);
    *member = (EventMember){.key = key,
                            .begin = (uint32_t)out->len,
                            .integer = (int64_t)value->number,
                            .is_integer = value->type <= HOLDS_UINT && value->number < INTEGER_LIMIT,
                            .owner = (uint8_t)value->owner};
    if (member->is_integer)
        buf_commit(out, put_uint(buf_reserve(out, INT_CHARS), value->number));
    else
        add_value(decoder, value, 2);
    member->end = (uint32_t)out->len;
    if (spells_json && value->owner == IN_ID2)
        buf_add_char(out, '}');
}

/* `stack_id` stays beside the link that it gives. Only once, since there is room for one more member. */
static void keep_stack_id(Decoder *decoder, Str key, const PackedValue *value, bool spells_json) {
    const char *content = decoder->at;
    if (decoder->has_stack_id || !str_eq(key, decoder->links[1]))
        return;
    add_member(decoder, key, value, spells_json);
    decoder->has_stack_id = true;
    decoder->at = content;
}

/* Takes the next values as members, up to the first that is an arg, or with `takes_args`, to the end. */
static ALWAYS_INLINE void take_members(Decoder *decoder, bool takes_args, bool spells_json) {
    for (; decoder->at < decoder->end && (takes_args || ((const PackedValue *)decoder->at)->owner != IN_ARGS);) {
        Str key;
        const PackedValue *value = take_value(decoder, &key);
        if (UNLIKELY(decoder->superseded) && value->owner == IN_ARGS && *decoder->superseded++) {
            skip_value(decoder, value);
            continue;
        }
        Str scoped = scoped_key(decoder, key);
        if (scoped.at != key.at)
            keep_stack_id(decoder, key, value, spells_json);
        add_member(decoder, scoped, value, spells_json);
    }
}

static void spell_members(Decoder *decoder, bool takes_args) {
    take_members(decoder, takes_args, true);
}

static void spell_string(Buf *out, Str key, Str escaped) {
    add_key(out, key);
    add_quoted(out, escaped);
}

/* The pid, the tid and the time become members, so that they are marked for a writer to replace. */
static void spell_place(Decoder *decoder, const Event *event) {
    const Str keys[] = {PADDED("pid"), PADDED("tid"), PADDED("ts")};
    for (size_t i = 0; i < (event->time == NO_TIME ? 2 : 3); i++) {
        add_key(decoder->text, keys[i]);
        EventMember *member = decoder->next_member++;
        *member = (EventMember){.key = keys[i], .begin = (uint32_t)decoder->text->len, .owner = IN_EVENT};
        if (i < 2)
            add_quoted(decoder->text, i ? event->tid : event->pid);
        else
            json_add_micros(decoder->text, event->time);
        member->end = (uint32_t)decoder->text->len;
    }
}

static void spell_duration(Buf *out, int64_t duration) {
    buf_add_text(out, ",\"dur\":");
    json_add_micros(out, duration);
}

/* Spells the whole event, and returns where its args start. */
static size_t spell_event(Decoder *decoder, const Event *event, PackedType type) {
    Buf *out = decoder->text;
    buf_add(out, (char[]){'{', '"', 'p', 'h', '"', ':', '"', event->phase, '"'}, 9);
    if (type == PACKED_PAIR)
        spell_duration(out, event->duration);
    if (event->binds_enclosing)
        buf_add_text(out, ",\"bp\":\"e\"");
    if (type != PACKED_ARROW)
        spell_string(out, PADDED("name"), event->name);
    if (event->category.len)
        spell_string(out, PADDED("cat"), event->category);
    if (type == PACKED_ARROW) {
        spell_string(out, PADDED("name"), event->name);
        spell_members(decoder, false);
    }
    spell_place(decoder, event);
    spell_members(decoder, false);
    if (type != PACKED_PAIR && event->duration != NO_TIME)
        spell_duration(out, event->duration);
    size_t args = 0;
    if (decoder->at < decoder->end) {
        buf_add_text(out, ",\"args\":{");
        args = out->len - 1;
        spell_members(decoder, true);
        buf_add_char(out, '}');
    }
    buf_add_char(out, '}');
    return args;
}

/* False only if no two args have one key. It is quick, since that holds for nearly all events. */
static inline bool may_repeat_keys(const EventMember *members, const EventMember *end) {
    uint64_t seen = 0;
    while (members < end && members->owner != IN_ARGS)
        members++;
    if (UNLIKELY(end - members > 64))
        return true;
    for (const EventMember *member = members; member < end; member++) {
        Str key = member->key;
        uint64_t bit =
            (uint64_t)1 << ((key.len ? key.len * 11 + (size_t)key.at[0] * 5 + (size_t)key.at[key.len - 1] : 0) & 63);
        for (const EventMember *other = members; (seen & bit) && other < member; other++)
            if (str_eq(other->key, key))
                return true;
        seen |= bit;
    }
    return false;
}

/* Prepares to take the values from `values` on again, with each key once. As in Perfetto, its last value counts, which
 * is the end's where a slice's begin has the key too. */
static void find_superseded(Decoder *decoder, const char *values) {
    VEC(Str) keys = {0};
    Names names = {0};
    for (decoder->at = values; decoder->at < decoder->end;) {
        Str key;
        const PackedValue *value = take_value(decoder, &key);
        skip_value(decoder, value);
        if (value->owner == IN_ARGS) {
            vec_push(&keys, key);
            names_add(&names, key);
        }
    }
    /* Only one annotation can be the link, and the others keep their names. */
    if (names_find(&names, STR("correlation")) != NOT_FOUND)
        decoder->links[0] = decoder->links[1] = STR("");
    else if (decoder->links[1].len && names_find(&names, decoder->links[1]) != NOT_FOUND)
        decoder->links[0] = STR("");
    names_free(&names);
    bool *superseded = arena_new(&decoder->batch->arena, keys.len + 1, sizeof *superseded);
    for (size_t i = keys.len; i-- > 0;)
        superseded[i] = !names_add_new(&names, scoped_key(decoder, keys.at[i]));
    decoder->superseded = superseded;
    decoder->at = values;
    names_free(&names);
    vec_free(&keys);
}

/* Returns NULL, or what is wrong with the event. */
static const char *decode_event(Decoder *decoder, const PackedEvent *packed, Event *event) {
    Batch *batch = decoder->batch;
    Buf *text = decoder->text;
    event_clear(event);
    event->phase = packed->phase;
    event->kind = packed->kind;
    event->may_overlap = !decoder->is_merged;
    event->binds_enclosing = packed->type == PACKED_ARROW && packed->phase == 'f';
    event->time = packed->time;
    event->duration = packed->duration;
    event->thread = packed->thread;
    event->name = take_bytes(decoder, packed->name);
    event->category = take_bytes(decoder, packed->category);
    event->pid = take_bytes(decoder, packed->pid);
    event->tid = take_bytes(decoder, packed->tid);
    text->len = 0;
    if (packed->has_plain_name) {
        json_add_escaped(text, event->name);
        event->name = arena_copy(&batch->arena, buf_str(text));
        text->len = 0;
    }
    size_t most_members = (size_t)(decoder->end - decoder->at) / sizeof(PackedValue) + 4, args = 0;
    const char *values = decoder->at;
    EventMember *members = NULL;
    decoder->superseded = NULL;
    decoder->links[0] = STR("corr_id");
    /* Other producers use this name too, for other things. */
    decoder->links[1] = event->kind ? STR("stack_id") : STR("");
    for (;;) {
        decoder->has_stack_id = false;
        members = decoder->next_member = arena_reserve(&batch->arena, most_members * sizeof *members);
        /* A slice that never ends outlives its batch as text; see convert/pairs.h. */
        if (batch->needs_text || packed->phase == 'B')
            args = spell_event(decoder, event, packed->type);
        else
            take_members(decoder, true, false);
        if (LIKELY(packed->type == PACKED_ARROW || decoder->superseded ||
                   !may_repeat_keys(members, decoder->next_member)))
            break;
        find_superseded(decoder, values);
        text->len = 0;
    }
    arena_commit(&batch->arena, decoder->next_member);
    event->members = members;
    event->member_count = (uint32_t)(decoder->next_member - members);
    char *copy = arena_alloc(&batch->arena, text->len);
    event->text = str_between(copy, pack_bytes(copy, buf_str(text)));
    if (args)
        event->args = (Str){copy + args, text->len - args - 1};
    return event_from_members(batch, event, members);
}

void perfetto_decode(Batch *batch) {
    Decoder decoder = {.batch = batch, .text = &batch->scratch, .is_merged = batch->input->facts.rocmerge_wrote};
    for (const PackedEvent *packed = NULL; batch->consumed < batch->in.len; batch->consumed += packed->size) {
        const char *start = batch->in.at + batch->consumed;
        packed = (const void *)start;
        decoder.at = start + sizeof *packed;
        decoder.end = start + packed->size;
        if (packed->type == PACKED_TOTALS) {
            batch->trailer = str_between(decoder.at, decoder.end);
            continue;
        }
        vec_reserve(&batch->events, 1);
        Event *event = &batch->events.at[batch->events.len];
        const char *problem = decode_event(&decoder, packed, event);
        event->offset = batch_offset(batch, start);
        if (UNLIKELY(decoder.is_too_deep)) {
            batch_refuse(batch, start, EVENT_TOO_DEEP);
            break;
        }
        if (UNLIKELY(event->text.len > MAX_RECORD_BYTES)) {
            batch->abandons = batch_damage(batch, start, TRACE_IS_CORRUPT, packed->byte);
            break;
        }
        if (UNLIKELY(problem) && !batch_damage(batch, start, "%s", problem))
            break;
        batch->events.len += !problem;
    }
    arena_free(&decoder.scratch);
}
