#include "formats/perfetto/read_events.h"

#include "model/ids.h"
#include "syntax/json_text.h"

#include <inttypes.h>

/* How far down a track's open slices an end looks for one of its own sequence. */
#define NEAREST 64

/* The fields of a TrackEvent. */
typedef struct {
    Str categories, args, flows; /* of the message, from the first such field to the last */
    Str legacy;
    const Sequence *sequence;
    PerfettoTrack *track;
    int64_t time;
    char phase;
    ProtoField name, value;
    bool on_gpu;
} TrackEvent;

#define ADD(buf, literal) buf_add_str(buf, STR(literal))

static void extend(Str *span, const char *begin, const char *end) {
    *span = str_between(span->at ? span->at : begin, end);
}

static bool parse(EventReader *reader, Str rest, TrackEvent *event) {
    static const char phases[] = {[TYPE_BEGIN] = 'B', [TYPE_END] = 'E', [TYPE_INSTANT] = 'i', [TYPE_COUNTER] = 'C'};
    uint64_t uuid = event->sequence->default_track;
    const char *at = rest.at;
    for (ProtoField field; proto_next(&rest, &field); at = rest.at) {
        switch (field.number) {
        case TE_TYPE: event->phase = (char)(field.value < sizeof phases ? phases[field.value] : 0); break;
        case TE_TRACK: uuid = field.value; break;
        case TE_LEGACY: event->legacy = field.bytes; break;
        case TE_NAME:
        case TE_NAME_ID: event->name = field; break;
        case TE_INT_VALUE:
        case TE_DOUBLE_VALUE: event->value = field; break;
        case TE_CATEGORY:
        case TE_CATEGORY_ID: extend(&event->categories, at, rest.at); break;
        case TE_ARG: extend(&event->args, at, rest.at); break;
        case TE_FLOW:
        case TE_LAST_FLOW:
        case TE_OLD_FLOW:
        case TE_OLD_LAST_FLOW: extend(&event->flows, at, rest.at); break;
        default: break;
        }
    }
    uint64_t phase = event->phase ? 0 : proto_find(event->legacy, LEGACY_PHASE).value;
    /* Metadata may hold a command line. */
    if (phase > ' ' && phase < 127 && !strchr("M\"\\", (int)phase))
        event->phase = (char)phase;
    if (!event->name.number && event->legacy.len)
        event->name = proto_find(event->legacy, LEGACY_NAME_ID);
    event->track = tracks_get(&reader->tracks, uuid);
    return !rest.len && proto_is_message(event->legacy);
}

/* A string field, or the interned text that an id field stands for, which it returns. */
static const Interned *add_text(const InternTable *table, const ProtoField *field, Buf *out) {
    if (field->type == WIRE_BYTES) {
        json_add_escaped(out, field->bytes);
        return NULL;
    }
    const Interned *interned = interned_find(table, field->value);
    buf_add_str(out, interned->text);
    return interned;
}

/* Several are joined by commas. Notes whether they stand for work on a GPU. */
static void add_categories(TrackEvent *event, Buf *out) {
    size_t before = out->len;
    ADD(out, ",\"cat\":\"");
    size_t first = out->len;
    Str rest = event->categories;
    const Interned *last = NULL;
    for (ProtoField field; proto_next(&rest, &field) && out->len <= MAX_RECORD_BYTES;) {
        if (field.number != TE_CATEGORY && field.number != TE_CATEGORY_ID)
            continue;
        Str packed = field.number == TE_CATEGORY_ID ? field.bytes : STR("");
        do {
            if (packed.len && !proto_take_varint(&packed, &field.value))
                break;
            field.type = field.number == TE_CATEGORY ? WIRE_BYTES : WIRE_VARINT;
            buf_add(out, ",", out->len > first);
            last = add_text(&event->sequence->categories, &field, out);
        } while (packed.len && out->len <= MAX_RECORD_BYTES);
    }
    Str all = str_from(buf_str(out), first);
    event->on_gpu = (event->phase == 'B' || event->phase == 'X') &&
                    (last && last->text.len == all.len ? last->on_gpu : category_kind(all) >= RECORD_GPU_SPAN);
    if (out->len == first)
        out->len = before;
    else
        ADD(out, "\"");
}

/* False if the duration is out of range. */
static bool add_legacy(const TrackEvent *event, Buf *out) {
    static const char *const scopes[] = {[SCOPE_GLOBAL] = ",\"s\":\"g\"", [SCOPE_PROCESS] = ",\"s\":\"p\""};
    Str rest = event->legacy;
    uint64_t micros = 0, scope = 0;
    for (ProtoField field; proto_next(&rest, &field);) {
        switch (field.number) {
        case LEGACY_MICROS: micros = field.value; break;
        case LEGACY_SCOPE: scope = field.value; break;
        case LEGACY_ID: buf_printf(out, ",\"id\":%" PRIu64, field.value); break;
        case LEGACY_BIND_ID: buf_printf(out, ",\"bind_id\":%" PRIu64, field.value); break;
        case LEGACY_LOCAL_ID: buf_printf(out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", field.value); break;
        case LEGACY_GLOBAL_ID: buf_printf(out, ",\"id2\":{\"global\":%" PRIu64 "}", field.value); break;
        case LEGACY_BINDS_ENCLOSING: buf_add_text(out, field.value ? ",\"bp\":\"e\"" : ""); break;
        case LEGACY_FLOW_DIRECTION:
            buf_add_text(out, field.value & DIRECTION_IN ? ",\"flow_in\":true" : "");
            buf_add_text(out, field.value & DIRECTION_OUT ? ",\"flow_out\":true" : "");
            break;
        default: break;
        }
    }
    if (event->phase == 'i' || event->phase == 'I')
        buf_add_text(out, scope && scope < COUNT_OF(scopes) ? scopes[scope] : ",\"s\":\"t\"");
    if (event->phase != 'X')
        return true;
    if (micros > (uint64_t)(INT64_MAX - event->time) / 1000)
        return false;
    ADD(out, ",\"dur\":");
    json_add_micros(out, (int64_t)micros * 1000);
    return true;
}

static bool add_args(EventReader *reader, const TrackEvent *event, Buf *out) {
    Str rest = event->args;
    for (ProtoField field; proto_next(&rest, &field);)
        if (field.number == TE_ARG && !args_add(&reader->args, field.bytes, out))
            return false;
    return out->len <= MAX_RECORD_BYTES;
}

/* Notes whether the flow is running, and says whether that is a change. A word holds 32 neighbours, and a bit that
 * keeps it from being 0. */
static bool mark_flow(IntMap *flows, uint64_t id, bool running) {
    uint64_t word = intmap_get(flows, id >> 5), bit = (uint64_t)1 << (id & 31);
    intmap_put(flows, id >> 5, (running ? word | bit : word & ~bit) | (uint64_t)1 << 32);
    return running != ((word & bit) != 0);
}

/* An id that is scoped to a process has the process's uuid mixed into it. A flow starts at the first of its slices in
 * the file that is not on a GPU. */
static void add_arrow(EventReader *reader, const TrackEvent *event, uint64_t id, bool last, Str place, Buf *out) {
    const PerfettoTrack *process = track_process(&reader->tracks, event->track);
    bool scoped = process && id >= FIRST_ODD_ID && (id ^ process->uuid) < FIRST_ODD_ID;
    bool starts = !last && !event->on_gpu && mark_flow(&reader->flows, id, true);
    if (last)
        mark_flow(&reader->flows, id, false);
    buf_add_text(out, starts ? "{\"ph\":\"s\"" : last ? "{\"ph\":\"f\",\"bp\":\"e\"" : "{\"ph\":\"t\"");
    buf_add_text(out, scoped ? ",\"cat\":\"flow\",\"name\":\"process flow\",\"id\":"
                             : ",\"cat\":\"flow\",\"name\":\"flow\",\"id\":");
    buf_commit(out, put_uint(buf_reserve(out, INT_CHARS), scoped ? id ^ process->uuid : id));
    ADD(out, ",");
    buf_add_str(out, place);
    ADD(out, ",\"ts\":");
    json_add_micros(out, event->time);
    ADD(out, "},\n");
}

static void add_arrows(EventReader *reader, const TrackEvent *event, Str place, Buf *out) {
    Str rest = event->flows;
    for (ProtoField field; proto_next(&rest, &field) && out->len <= MAX_RECORD_BYTES;) {
        bool old = field.number == TE_OLD_FLOW || field.number == TE_OLD_LAST_FLOW;
        bool last = field.number == TE_LAST_FLOW || field.number == TE_OLD_LAST_FLOW;
        if (!old && !last && field.number != TE_FLOW)
            continue;
        if (field.type != WIRE_BYTES)
            add_arrow(reader, event, field.value, last, place, out);
        for (uint64_t id = 0; old && proto_take_varint(&field.bytes, &id) && out->len <= MAX_RECORD_BYTES;)
            add_arrow(reader, event, id, last, place, out);
        for (; !old && field.bytes.len >= 8 && out->len <= MAX_RECORD_BYTES; field.bytes = str_from(field.bytes, 8))
            add_arrow(reader, event, load_little_endian(field.bytes.at), last, place, out);
    }
}

/* The event's members after its phase, up to the last of its args; and apart from them, its arrows. */
static Taking spell(EventReader *reader, TrackEvent *event, Buf *text, Buf *arrows, Buf *out) {
    text->len = arrows->len = 0;
    ADD(text, "\"name\":\"");
    const Interned *name = add_text(&event->sequence->names, &event->name, text);
    bool named = !name || name->text.at || !event->name.number;
    ADD(text, "\"");
    add_categories(event, text);
    Str place = track_place(&reader->tracks, event->track, event->on_gpu, out);
    ADD(text, ",");
    buf_add_str(text, place);
    ADD(text, ",\"ts\":");
    json_add_micros(text, event->time);
    if (!add_legacy(event, text))
        return MALFORMED;
    ADD(text, ",\"args\":{");
    if (event->track->on_gpu && event->track->gpu >= 0) {
        ADD(text, "\"device\":");
        buf_add_int(text, event->track->gpu);
    }
    add_arrows(reader, event, place, arrows);
    return !add_args(reader, event, text) ? MALFORMED : named ? TAKEN : NOT_UNDERSTOOD;
}

/* `duration` is left out if it is NO_TIME. */
static void add_event(char phase, int64_t duration, const Buf *text, const Buf *followers, Buf *out) {
    static const Str no_args = {",\"args\":{", 9};
    ADD(out, "{\"ph\":\"");
    buf_add_char(out, phase);
    ADD(out, "\",");
    if (duration != NO_TIME) {
        ADD(out, "\"dur\":");
        json_add_micros(out, duration);
        ADD(out, ",");
    }
    bool has_args = text->at[text->len - 1] != '{';
    buf_add(out, text->at, text->len - (has_args ? 0 : no_args.len));
    buf_add_text(out, has_args ? "}},\n" : "},\n");
    buf_add_str(out, buf_str(followers));
}

static Taking begin_slice(EventReader *reader, TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    if (track->depth == track->begun.len)
        vec_push(&track->begun, (BegunSlice){0});
    BegunSlice *slice = &track->begun.at[track->depth];
    slice->time = event->time;
    slice->sequence = event->sequence->id;
    Taking taking = spell(reader, event, &slice->text, &slice->followers, out);
    track->depth += taking != MALFORMED;
    return taking;
}

static Taking end_slice(EventReader *reader, const TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    if (!track->depth)
        return NOT_UNDERSTOOD;
    BegunSlice *top = &track->begun.at[track->depth - 1];
    /* Threads that share a track write their packets in turns, which need not be the order of their slices. */
    for (size_t down = 0; down < MIN(track->depth, NEAREST); down++) {
        BegunSlice own = *(top - down);
        if (own.sequence == event->sequence->id) {
            memmove(top - down, top - down + 1, down * sizeof own);
            *top = own;
            break;
        }
    }
    size_t begun_length = top->text.len;
    if (!add_args(reader, event, &top->text)) {
        top->text.len = begun_length;
        return MALFORMED;
    }
    if (event->flows.len) {
        /* At its end, an arrow would no longer be inside the slice. */
        TrackEvent at_start = *event;
        at_start.time = top->time;
        at_start.on_gpu = track->on_gpu;
        add_arrows(reader, &at_start, track_place(&reader->tracks, track, track->on_gpu, out), &top->followers);
    }
    /* Viewers nest slices that start together in the order of the file. */
    bool waits = --track->depth && top[-1].time == top->time && top[-1].followers.len < ((size_t)1 << 20);
    add_event('X', event->time - top->time, &top->text, &top->followers, waits ? &top[-1].followers : out);
    return TAKEN;
}

static Taking take_counter(EventReader *reader, const TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    Str place = track_place(&reader->tracks, track, false, out);
    bool is_double = event->value.number == TE_DOUBLE_VALUE;
    double value = is_double ? proto_double(event->value.value) : (double)(int64_t)event->value.value;
    if (track->incremental)
        value = track->total += value;
    ADD(out, "{\"ph\":\"C\",\"name\":\"");
    if (track->name.len || !str_is(buf_str(&track->label), UNNAMED_TRACK))
        buf_add_str(out, buf_str(&track->label));
    ADD(out, "\",");
    /* A counter belongs to its process, and needs no thread of its own. */
    buf_add_str(out, str_between(place.at, memchr(place.at, ',', place.len)));
    ADD(out, ",\"tid\":\"counters\",\"ts\":");
    json_add_micros(out, event->time);
    ADD(out, ",\"args\":{\"value\":");
    if (is_double || track->incremental || track->unit != 0)
        json_add_double(out, track->unit != 0 ? value * track->unit : value);
    else
        buf_add_int(out, (int64_t)event->value.value);
    ADD(out, "}},\n");
    return TAKEN;
}

Taking events_take(EventReader *reader, const Sequence *sequence, int64_t time, Str message, Buf *out) {
    TrackEvent event = {.sequence = sequence, .time = time};
    reader->args.sequence = sequence;
    if (!parse(reader, message, &event))
        return MALFORMED;
    if (!event.phase)
        return NOT_UNDERSTOOD;
    if (event.phase == 'B')
        return begin_slice(reader, &event, out);
    if (event.phase == 'E')
        return end_slice(reader, &event, out);
    if (event.phase == 'C' && !event.legacy.len)
        return event.value.number ? take_counter(reader, &event, out) : NOT_UNDERSTOOD;
    Taking taking = spell(reader, &event, &reader->text, &reader->arrows, out);
    if (taking != MALFORMED)
        add_event(event.phase, NO_TIME, &reader->text, &reader->arrows, out);
    return taking;
}

void events_end_trace(EventReader *reader, Buf *out) {
    VEC_EACH (track, reader->tracks.list)
        for (size_t i = 0; i < (*track)->depth; i++)
            add_event('B', NO_TIME, &(*track)->begun.at[i].text, &(*track)->begun.at[i].followers, out);
    tracks_forget(&reader->tracks);
    intmap_free(&reader->flows);
}

void event_reader_free(EventReader *reader) {
    tracks_free(&reader->tracks);
    arg_reader_free(&reader->args);
    intmap_free(&reader->flows);
    buf_free(&reader->text);
    buf_free(&reader->arrows);
}
