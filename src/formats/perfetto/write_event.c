/* Turns an Event into Perfetto's track events. */
#include "formats/perfetto/write_chunk.h"
#include "model/hints.h"
#include "model/ids.h"
#include "syntax/json_text.h"

/* Perfetto asks that a deflated packet stay under 512 KB. */
#define FULL_CHUNK ((size_t)384 << 10)
/* For all of an event's packets, its args aside. */
#define EVENT_ROOM (32 * PROTO_FIELD_ROOM)
#define ARG_ROOM (3 * PROTO_FIELD_ROOM)

/* The id of a JSON-escaped name, which is followed by PADDING. `kind` is INTERNED_CATEGORIES, INTERNED_NAMES or
 * INTERNED_ARG_NAMES. An event has a dozen short names, mostly the same as those before it, so a cache holds them. It
 * fills them up with zeros, which no escaped name contains. */
static ALWAYS_INLINE uint32_t chunk_intern(Chunk *chunk, uint32_t kind, Str name) {
    static const uint64_t masks[2 * SHORT_NAME / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (name.len > SHORT_NAME)
        return names_add(&chunk->interned[kind], name) + 1;
    uint64_t words[SHORT_NAME / 8], mask[SHORT_NAME / 8];
    memcpy(words, name.at, SHORT_NAME);
    memcpy(mask, (const char *)masks + SHORT_NAME - name.len, SHORT_NAME);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] &= mask[i];
    RecentName *recent =
        &chunk->recent[(words[0] + 3 * words[1] + name.len) * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
    uint64_t difference = recent->kind ^ kind;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        difference |= recent->words[i] ^ words[i];
    if (UNLIKELY(difference)) {
        memcpy(recent->words, words, SHORT_NAME);
        recent->kind = kind;
        recent->id = names_add(&chunk->interned[kind], name) + 1;
    }
    return recent->id;
}

typedef struct {
    char *packet, *event;
} Open;

static ALWAYS_INLINE char *open_event(const Chunk *chunk, Open *open, char *to, int64_t time, uint64_t track) {
    open->packet = proto_open(to, TRACE_PACKET);
    to = proto_put_int(open->packet, PACKET_TIME, (uint64_t)time - (uint64_t)chunk->base_ns);
    open->event = proto_open(proto_put_int(to, PACKET_SEQUENCE, source_sequence(chunk->source)), PACKET_EVENT);
    return proto_put_int(open->event, TE_TRACK, track);
}

static inline char *close_event(const Open *open, char *to) {
    return proto_close(open->packet, proto_close(open->event, to));
}

#define EACH_MEMBER(member, event)                                                                                     \
    for (const EventMember *member = (event)->members, *member##_end = member + (event)->member_count;                 \
         member < member##_end; member++)

static bool parse_integer(Str text, int64_t *value) {
    bool negative = text.len && text.at[0] == '-';
    if (!parse_digits(str_from(text, negative), value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

/* What is neither an integer, a string nor a boolean goes as JSON text, so that no digit changes. */
static char *put_value(char *to, Str value, Arena *arena) {
    int64_t number = 0;
    if (value.at[0] == '"')
        return proto_put_bytes(to, ARG_STRING, json_unescape(json_unquoted(value), arena));
    if (value.at[0] == 't' || value.at[0] == 'f')
        return proto_put_int(to, ARG_BOOL, value.at[0] == 't');
    return value.at[0] <= '9' && parse_integer(value, &number) ? proto_put_int(to, ARG_INT, (uint64_t)number)
                                                               : proto_put_bytes(to, ARG_JSON, value);
}

/* The id that a member holds, scoped to its source. One that is not marked `is_id` means something only within its
 * process, and stays as it is. */
static inline uint64_t id_of(const Event *event, const EventMember *member) {
    if (!member->is_id)
        return lane_key(json_unquoted(member_text(event, member)));
    if (member->is_integer && member->integer > 0 && member->integer < FIRST_ODD_ID)
        return (uint64_t)id_scoped(event->part, member->integer);
    return (uint64_t)edit_scoped(event, &(Edit){member->begin, member->end, member->edit_kind});
}

static char *put_args(Chunk *chunk, char *to, const Event *event) {
    EACH_MEMBER (member, event) {
        if (member->owner != IN_ARGS)
            continue;
        char *arg = proto_open(to, TE_ARG);
        to = proto_put_int(arg, ARG_NAME_ID, chunk_intern(chunk, INTERNED_ARG_NAMES, member->key));
        if (member->is_id)
            to = proto_put_int(to, ARG_INT, id_of(event, member));
        else if (member->is_integer)
            to = proto_put_int(to, ARG_INT, (uint64_t)member->integer);
        else
            to = put_value(to, member_text(event, member), &chunk->view->arena);
        to = proto_close(arg, to);
    }
    return to;
}

/* What Perfetto keeps in a LegacyEvent, beside the phase and the duration. */
typedef struct {
    uint32_t id_field; /* or 0 */
    uint64_t id, bind_id;
    bool has_bind_id, binds_enclosing;
    uint8_t direction, scope;
} Extras;

static Extras find_extras(const Event *event) {
    Extras extras = {.binds_enclosing = event->binds_enclosing};
    bool is_linked = false;
    EACH_MEMBER (member, event) {
        if (member->owner == IN_ARGS)
            continue;
        Str key = member->key, value = member_text(event, member);
        is_linked |= member->is_id;
        if (member->owner == IN_ID2 || str_is(key, "id")) {
            extras.id_field = member->owner == IN_EVENT ? LEGACY_ID
                              : str_is(key, "local")    ? LEGACY_LOCAL_ID
                                                        : LEGACY_GLOBAL_ID;
            extras.id = id_of(event, member);
        } else if (str_is(key, "s")) {
            extras.scope = str_is(value, "\"g\"") ? SCOPE_GLOBAL : str_is(value, "\"p\"") ? SCOPE_PROCESS : 0;
        } else if (str_is(key, "bind_id")) {
            extras.has_bind_id = true;
            extras.bind_id = id_of(event, member);
        } else if (str_is(value, "true")) {
            extras.direction |= str_is(key, "flow_in") ? DIRECTION_IN : str_is(key, "flow_out") ? DIRECTION_OUT : 0;
        }
    }
    /* A slice needs none of these unless an id links it to another event. */
    return event->phase == 'X' && !is_linked ? (Extras){0} : extras;
}

/* The event's type, or 0 if only a LegacyEvent can say what it is. */
static uint32_t type_of(const Event *event, const Extras *extras) {
    switch (event->phase) {
    case 'X': return slice_is_paired(event) ? TYPE_BEGIN : 0;
    case 'B': return TYPE_BEGIN;
    case 'E': return TYPE_END;
    case 'i':
    case 'I': return extras->scope ? 0 : TYPE_INSTANT;
    case 'C': return TYPE_INSTANT; /* it has no number to plot */
    default: return 0;
    }
}

static char *put_legacy(char *to, const Event *event, const Extras *extras, bool with_phase, Arena *arena) {
    char *legacy = to = proto_open(to, TE_LEGACY);
    if (with_phase)
        to = proto_put_int(to, LEGACY_PHASE, (unsigned char)event->phase);
    if (with_phase && event->phase == 'X')
        to = proto_put_int(to, LEGACY_MICROS, (uint64_t)MAX(event->duration, 0) / 1000);
    if (with_phase && extras->id_field)
        to = proto_put_int(to, extras->id_field, extras->id);
    if (extras->binds_enclosing)
        to = proto_put_int(to, LEGACY_BINDS_ENCLOSING, true);
    if (extras->scope)
        to = proto_put_int(to, LEGACY_SCOPE, extras->scope);
    if (extras->has_bind_id && extras->direction)
        to =
            proto_put_int(proto_put_int(to, LEGACY_BIND_ID, extras->bind_id), LEGACY_FLOW_DIRECTION, extras->direction);
    for (Hint hint = 0; event->hints >> hint; hint++)
        if (event->hints & HINT_BIT(hint))
            to = hint == HINT_GPU
                     ? proto_put_int(to, LEGACY_FIRST_HINT + hint, (uint64_t)event->gpu)
                     : proto_put_bytes(to, LEGACY_FIRST_HINT + hint, json_unescape(hint_text(event, hint), arena));
    return proto_close(legacy, to);
}

static void add_track_event(Chunk *chunk, const Event *event) {
    Buf *out = &chunk->view->scratch;
    Extras extras = find_extras(event);
    /* An annotation begins inside one Python call and ends inside another, and on one track they would trade ends. */
    uint64_t track = event->phase == 'X' && str_is(event->category, "python_function")
                         ? chunk_python_track(chunk, event->out_pid, event->out_tid)
                         : lane_uuid(event->out_pid, event->out_tid);
    uint32_t type = type_of(event, &extras);
    Open open;
    char *to =
        buf_reserve(out, EVENT_ROOM + event->text.len + event_recorded_tid(event).len + event->member_count * ARG_ROOM);
    to = open_event(chunk, &open, to, event->time, track);
    if (type)
        to = proto_put_int(to, TE_TYPE, type);
    if (!type || extras.has_bind_id || event->hints)
        to = put_legacy(to, event, &extras, !type, &chunk->view->arena);
    if (event->category.len)
        to = proto_put_int(to, TE_CATEGORY_ID, chunk_intern(chunk, INTERNED_CATEGORIES, event->category));
    if (event->name.at)
        to = proto_put_int(to, TE_NAME_ID, chunk_intern(chunk, INTERNED_NAMES, event->name));
    to = close_event(&open, put_args(chunk, to, event));
    if (slice_is_paired(event)) {
        to = open_event(chunk, &open, to, event_end(event), track);
        to = close_event(&open, proto_put_int(to, TE_TYPE, TYPE_END));
    }
    buf_commit(out, to);
}

/* Named as Perfetto names a JSON trace's counters, except that the key "value" adds nothing. */
static uint64_t counter_track(Chunk *chunk, const Event *event, Str key) {
    Buf name = {0};
    buf_add_str(&name, event->name);
    if (event->id.at)
        buf_printf(&name, " id: %.*s", STR_ARG(event->id));
    if (!str_is(key, "value"))
        buf_printf(&name, " %.*s", STR_ARG(key));
    uint64_t track = chunk_counter_track(chunk, event->out_pid, json_unescape(buf_str(&name), &chunk->view->arena));
    buf_free(&name);
    return track;
}

/* One value for each of the args that is a number. False if none is. */
static bool add_counters(Chunk *chunk, const Event *event) {
    Buf *out = &chunk->view->scratch;
    size_t before = out->len;
    EACH_MEMBER (member, event) {
        Str value = json_unquoted(member_text(event, member));
        int64_t integer = 0;
        if (member->owner != IN_ARGS || !is_number(value))
            continue;
        uint64_t track = counter_track(chunk, event, member->key);
        Open open;
        char *to = open_event(chunk, &open, buf_reserve(out, EVENT_ROOM), event->time, track);
        to = proto_put_int(to, TE_TYPE, TYPE_COUNTER);
        to = parse_int(value, &integer)
                 ? proto_put_int(to, TE_INT_VALUE, (uint64_t)integer)
                 : proto_put_double(to, TE_DOUBLE_VALUE, strtod(arena_copy(&chunk->view->arena, value).at, NULL));
        buf_commit(out, close_event(&open, to));
    }
    return out->len > before;
}

void chunk_add_event(Chunk *chunk, const Event *event) {
    if (event->dropped || event->kind == RECORD_METADATA)
        return;
    if (event->phase != 'C' || !add_counters(chunk, event))
        add_track_event(chunk, event);
    if (chunk->view->scratch.len + chunk->tracks.len >= FULL_CHUNK)
        chunk_flush(chunk);
}
