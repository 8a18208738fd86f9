/* Packs TrackEvents, and pairs each begin with its end. */
#include "formats/perfetto/read.h"
#include "model/hints.h"
#include "model/ids.h"
#include "syntax/json_text.h"

/* How far down a track's open slices an end looks for one of its own sequence. */
#define NEAREST 64

/* The fields of a TrackEvent. */
typedef struct {
    Str categories, args, flows; /* each runs from the first such field of the message to the last */
    Str legacy;
    PerfettoTrack *track;
    int64_t time;
    char phase;
    ProtoField name, value;
    bool on_gpu;
} TrackEvent;

static void extend(Str *span, const char *begin, const char *end) {
    *span = str_between(span->at ? span->at : begin, end);
}

static bool parse(EventReader *reader, Str rest, TrackEvent *event) {
    static const char phases[] = {[TYPE_BEGIN] = 'B', [TYPE_END] = 'E', [TYPE_INSTANT] = 'i', [TYPE_COUNTER] = 'C'};
    uint64_t uuid = reader->sequence->default_track;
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
    /* Metadata events are left out, since they may hold a command line. */
    if (phase > ' ' && phase < 127 && !strchr("M\"\\", (int)phase))
        event->phase = (char)phase;
    if (!event->name.number && event->legacy.len)
        event->name = proto_find(event->legacy, LEGACY_NAME_ID);
    event->track = tracks_get(&reader->tracks, uuid);
    return !rest.len && (!event->legacy.len || proto_is_message(event->legacy));
}

/* The event's categories, joined by commas. Unless it has just one, they go to `joined`, whose text lasts until
 * `reader->scratch` is used again. */
static const Interned *join_categories(EventReader *reader, Str fields, Interned *joined) {
    Buf *out = &reader->scratch;
    out->len = 0;
    for (ProtoField field; proto_next(&fields, &field) && out->len <= MAX_RECORD_BYTES;) {
        if (LIKELY(field.number == TE_CATEGORY_ID && field.type == WIRE_VARINT && !fields.len && !out->len))
            return interned_find(&reader->sequence->categories, field.value);
        if (field.number == TE_CATEGORY) {
            buf_add(out, ",", out->len > 0);
            json_add_escaped(out, field.bytes);
        }
        for (bool more = field.number == TE_CATEGORY_ID; more; more = field.bytes.len && out->len <= MAX_RECORD_BYTES) {
            if (field.bytes.len && !proto_take_varint(&field.bytes, &field.value))
                break;
            buf_add(out, ",", out->len > 0);
            buf_add_str(out, interned_find(&reader->sequence->categories, field.value)->text);
        }
    }
    *joined = interned_category(buf_str(out));
    return joined;
}

/* Packs what a LegacyEvent holds as the members that a Chrome event has for it. */
static void pack_legacy(const TrackEvent *event, Buf *out) {
    Str rest = event->legacy;
    for (ProtoField field; proto_next(&rest, &field);) {
        uint64_t value = field.value;
        switch (field.number) {
        case LEGACY_ID: pack_number(out, IN_EVENT, PADDED("id"), HOLDS_UINT, value); break;
        case LEGACY_BIND_ID: pack_number(out, IN_EVENT, PADDED("bind_id"), HOLDS_UINT, value); break;
        case LEGACY_LOCAL_ID: pack_number(out, IN_ID2, PADDED("local"), HOLDS_POINTER, value); break;
        case LEGACY_GLOBAL_ID: pack_number(out, IN_ID2, PADDED("global"), HOLDS_UINT, value); break;
        case LEGACY_BINDS_ENCLOSING:
            if (value)
                pack_text(out, IN_EVENT, PADDED("bp"), HOLDS_ESCAPED, PADDED("e"));
            break;
        case LEGACY_FLOW_DIRECTION:
            if (value & DIRECTION_IN)
                pack_text(out, IN_EVENT, PADDED("flow_in"), HOLDS_LITERAL, PADDED("true"));
            if (value & DIRECTION_OUT)
                pack_text(out, IN_EVENT, PADDED("flow_out"), HOLDS_LITERAL, PADDED("true"));
            break;
        case LEGACY_FIRST_HINT + HINT_GPU: pack_number(out, IN_EVENT, hint_key(HINT_GPU), HOLDS_INT, value); break;
        case LEGACY_FIRST_HINT + HINT_TID:
        case LEGACY_FIRST_HINT + HINT_WORK:
            pack_text(out, IN_EVENT, hint_key((Hint)(field.number - LEGACY_FIRST_HINT)), HOLDS_STRING, field.bytes);
            break;
        default: break;
        }
    }
    if (event->phase != 'i' && event->phase != 'I')
        return;
    uint64_t scope = proto_find(event->legacy, LEGACY_SCOPE).value;
    Str letter = scope == SCOPE_GLOBAL ? PADDED("g") : scope == SCOPE_PROCESS ? PADDED("p") : PADDED("t");
    pack_text(out, IN_EVENT, PADDED("s"), HOLDS_ESCAPED, letter);
}

/* Notes whether the flow is running, and says whether that is a change. Each value of the map holds the bits of 32
 * neighbouring ids, and one more bit, since a map cannot hold 0. */
static bool mark_flow(IntMap *flows, uint64_t id, bool running) {
    uint64_t word = intmap_get(flows, id >> 5), bit = (uint64_t)1 << (id & 31);
    intmap_put(flows, id >> 5, (running ? word | bit : word & ~bit) | (uint64_t)1 << 32);
    return running != ((word & bit) != 0);
}

/* An id that is scoped to a process has the process's uuid mixed into it. A flow starts at the first of its slices in
 * the file that is not on a GPU. */
static void add_arrow(EventReader *reader, const TrackEvent *event, uint64_t id, bool last, Buf *out) {
    const PerfettoTrack *process = event->track->process;
    bool scoped = process && id >= FIRST_ODD_ID && (id ^ process->uuid) < FIRST_ODD_ID;
    bool starts = !last && !event->on_gpu && mark_flow(&reader->flows, id, true);
    if (last)
        mark_flow(&reader->flows, id, false);
    char phase = (char)(starts ? 's' : last ? 'f' : 't');
    size_t start = out->len;
    PackedEvent *arrow =
        pack_begin(out, phase, scoped ? PADDED("process flow") : PADDED("flow"), PADDED("flow"), &event->track->lane);
    arrow->type = PACKED_ARROW;
    arrow->time = event->time;
    pack_number(out, IN_EVENT, PADDED("id"), HOLDS_UINT, scoped ? id ^ process->uuid : id);
    pack_end(out, start);
    if (!reader->first_flow)
        reader->first_flow = scoped ? id ^ process->uuid : id;
}

static void add_arrows(EventReader *reader, const TrackEvent *event, Buf *out) {
    Str rest = event->flows;
    for (ProtoField field; proto_next(&rest, &field) && out->len <= MAX_RECORD_BYTES;) {
        bool old = field.number == TE_OLD_FLOW || field.number == TE_OLD_LAST_FLOW;
        bool last = field.number == TE_LAST_FLOW || field.number == TE_OLD_LAST_FLOW;
        if (!old && !last && field.number != TE_FLOW)
            continue;
        if (field.type != WIRE_BYTES)
            add_arrow(reader, event, field.value, last, out);
        for (uint64_t id = 0; old && proto_take_varint(&field.bytes, &id) && out->len <= MAX_RECORD_BYTES;)
            add_arrow(reader, event, id, last, out);
        for (; !old && field.bytes.len >= 8 && out->len <= MAX_RECORD_BYTES; field.bytes = str_from(field.bytes, 8))
            add_arrow(reader, event, load_little_endian(field.bytes.at), last, out);
    }
}

/* The GPU of a slice of GPU work whose annotations have been packed, or -1. */
static int64_t find_gpu(const EventReader *reader, const PerfettoTrack *track, RecordKind kind, Str category,
                        Str name) {
    int64_t gpu = -1;
    if (reader->told >> TELLS_AGENT)
        gpu = args_gpu(
            reader, rocm_gpu_annotation(kind == RECORD_KERNEL ? gpu_work_kind(category, name) : kind, category, name));
    gpu = gpu < 0 ? track->meaning.gpu : gpu;
    return gpu < 0 ? args_gpu(reader, TELLS_DEVICE) : gpu;
}

/* Packs what the track tells of a slice of GPU work, and then its annotations. `work` is its HINT_WORK, or NULL. */
static void pack_gpu_work(const EventReader *reader, const PerfettoTrack *track, const char *work, Buf *out) {
    bool has_device = reader->told & 1U << TELLS_DEVICE;
    if (work) {
        pack_number(out, IN_EVENT, hint_key(HINT_WORK), HOLDS_ESCAPED, strlen(work));
        buf_add_text(out, work);
    }
    if (has_device && args_gpu(reader, TELLS_DEVICE) != track->gpu)
        pack_number(out, IN_EVENT, hint_key(HINT_GPU), HOLDS_INT, (uint64_t)track->gpu);
    if (!has_device && track->gpu >= 0)
        pack_number(out, IN_ARGS, PADDED("device"), HOLDS_INT, (uint64_t)track->gpu);
    if (!(reader->told & 1U << TELLS_STREAM) && track->meaning.stream >= 0)
        pack_number(out, IN_ARGS, PADDED("stream_id"), HOLDS_INT, (uint64_t)track->meaning.stream);
    buf_add_str(out, buf_str(&reader->gpu_args));
}

/* Packs the event into `packed`, where more args may follow, and its arrows into `arrows`. Any events that name its
 * lane go to `out`. */
static Taking pack(EventReader *reader, TrackEvent *event, Buf *packed, Buf *arrows, Buf *out) {
    PerfettoTrack *track = event->track;
    const Interned *name =
        event->name.type == WIRE_BYTES ? NULL : interned_find(&reader->sequence->names, event->name.value);
    Str name_text = name ? name->text : event->name.bytes;
    Interned joined;
    const Interned *category = join_categories(reader, event->categories, &joined);
    /* Whatever lies on a GPU's track is no CPU time, even if its category is new. */
    const char *work = category->is_known || reader->tracks.merged ? NULL : track->meaning.work;
    RecordKind kind = work ? category_kind(str_of(work)) : category->kind;
    event->on_gpu = (event->phase == 'B' || event->phase == 'X') && !reader->tracks.merged && kind >= RECORD_GPU_SPAN;
    reader->told = 0;
    reader->first_flow = 0;
    int64_t gpu = -1;
    /* Its annotations decide its lane. Packing them overwrites a joined category. */
    if (event->on_gpu) {
        reader->gpu_args.len = 0;
        if (!args_pack(reader, event->args, &reader->gpu_args))
            return MALFORMED;
        category = category == &joined ? join_categories(reader, event->categories, &joined) : category;
        gpu = find_gpu(reader, track, kind, category->text, name_text);
    }
    track_place(&reader->tracks, track, event->on_gpu, gpu, out);
    uint64_t micros = event->phase == 'X' ? proto_find(event->legacy, LEGACY_MICROS).value : 0;
    if (micros && micros > (uint64_t)(INT64_MAX - event->time) / 1000)
        return MALFORMED;
    packed->len = arrows->len = 0;
    PackedEvent *head = pack_begin(packed, event->phase, name_text, category->text, &track->lane);
    head->kind = (uint8_t)kind;
    head->has_plain_name = !name;
    head->time = event->time;
    head->duration = event->phase == 'X' ? (int64_t)micros * 1000 : NO_TIME;
    head->byte = reader->byte;
    if (event->phase != 'B' || event->legacy.len)
        pack_legacy(event, packed);
    add_arrows(reader, event, arrows);
    if (event->on_gpu)
        pack_gpu_work(reader, track, work, packed);
    else if (!args_pack(reader, event->args, packed))
        return MALFORMED;
    /* ROCm's profilers number a flow by the correlation id, which they need not repeat as an annotation. */
    bool can_link = event->on_gpu || kind == RECORD_API_CALL || kind == RECORD_ANNOTATION;
    if (reader->first_flow && can_link && !(reader->told & 1U << TELLS_LAUNCH))
        pack_number(packed, IN_ARGS, PADDED("correlation"), HOLDS_UINT, reader->first_flow);
    return !name || name->text.at || !event->name.number ? TAKEN : NOT_UNDERSTOOD;
}

static void add_event(const Buf *packed, const Buf *followers, Buf *out) {
    size_t start = out->len;
    buf_add_str(out, buf_str(packed));
    pack_end(out, start);
    buf_add_str(out, buf_str(followers));
}

static Taking begin_slice(EventReader *reader, TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    if (track->depth == track->begun.len)
        vec_push(&track->begun, (BegunSlice){0});
    BegunSlice *slice = &track->begun.at[track->depth];
    slice->time = event->time;
    slice->sequence = reader->sequence->id;
    Taking taking = pack(reader, event, &slice->packed, &slice->followers, out);
    track->depth += taking != MALFORMED;
    return taking;
}

static Taking end_slice(EventReader *reader, const TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    if (!track->depth)
        return NOT_UNDERSTOOD;
    BegunSlice *top = &track->begun.at[track->depth - 1];
    /* Threads that share a track write their packets in turns, which need not be the order of their slices. */
    for (size_t down = 1; top->sequence != reader->sequence->id && down < MIN(track->depth, NEAREST); down++) {
        BegunSlice own = *(top - down);
        if (own.sequence == reader->sequence->id) {
            memmove(top - down, top - down + 1, down * sizeof own);
            *top = own;
        }
    }
    size_t begun_length = top->packed.len;
    if (event->args.len && !args_pack(reader, event->args, &top->packed)) {
        top->packed.len = begun_length;
        return MALFORMED;
    }
    if (event->flows.len) {
        /* The end's arrows move to the slice's start, since a viewer would not find the slice at its end time. */
        TrackEvent at_start = *event;
        at_start.time = top->time;
        at_start.on_gpu = track->on_gpu;
        track_place(&reader->tracks, track, track->on_gpu, track->gpu, out);
        add_arrows(reader, &at_start, &top->followers);
    }
    PackedEvent *slice = (void *)top->packed.at;
    slice->type = PACKED_PAIR;
    slice->phase = 'X';
    slice->duration = event->time - top->time;
    /* Viewers nest slices that start together in the order of the file, so an inner one waits for the outer one. */
    bool waits = --track->depth && top[-1].time == top->time && top[-1].followers.len < ((size_t)1 << 20);
    add_event(&top->packed, &top->followers, waits ? &top[-1].followers : out);
    return TAKEN;
}

static Taking take_counter(EventReader *reader, const TrackEvent *event, Buf *out) {
    PerfettoTrack *track = event->track;
    track_place(&reader->tracks, track, false, -1, out);
    bool is_double = event->value.number == TE_DOUBLE_VALUE;
    double value = is_double ? proto_double(event->value.value) : (double)(int64_t)event->value.value;
    if (track->incremental)
        value = track->total += value;
    if (track->unit != 0)
        value *= track->unit;
    bool is_named = track->name.len || !str_is(buf_str(&track->label), UNNAMED_TRACK);
    /* A counter belongs to its process, and needs no thread of its own. */
    PackedLane lane = {.pid = track->lane.pid, .tid = PADDED("counters")};
    size_t start = out->len;
    pack_begin(out, 'C', is_named ? buf_str(&track->label) : STR(""), STR(""), &lane)->time = event->time;
    if (is_double || track->incremental || track->unit != 0)
        pack_number(out, IN_ARGS, PADDED("value"), HOLDS_DOUBLE, proto_double_bits(value));
    else
        pack_number(out, IN_ARGS, PADDED("value"), HOLDS_INT, event->value.value);
    pack_end(out, start);
    return TAKEN;
}

Taking events_take(EventReader *reader, int64_t time, Str message, Buf *out) {
    static const TrackEvent blank;
    TrackEvent event = blank;
    event.time = time;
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
    Taking taking = pack(reader, &event, &reader->event, &reader->arrows, out);
    if (taking != MALFORMED)
        add_event(&reader->event, &reader->arrows, out);
    return taking;
}

void events_end_trace(EventReader *reader, Buf *out) {
    FOR_EACH (track, reader->tracks.list)
        for (size_t i = 0; i < track->depth; i++)
            add_event(&track->begun.at[i].packed, &track->begun.at[i].followers, out);
    tracks_forget(&reader->tracks);
    intmap_free(&reader->flows);
}

void event_reader_free(EventReader *reader) {
    tracks_free(&reader->tracks);
    intmap_free(&reader->flows);
    buf_free(&reader->event);
    buf_free(&reader->scratch);
    buf_free(&reader->arrows);
    buf_free(&reader->gpu_args);
}
