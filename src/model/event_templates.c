#include "model/event_templates.h"

#include "model/event_draft.h"
#include "syntax/scanners.h"

#define SLOTS 2048
#define MOST_BYTES ((size_t)512 << 10)
/* A block goes on without templates once this many more of its events lacked one than had one. */
#define MOST_MISSES 48

/* A place in the text of an event, which lies `distance` after where a hole ends in the input. */
typedef struct {
    uint16_t hole;
    int16_t distance;
} Place;

typedef struct {
    Place begin, end;
} Stretch;

/* Each Str of a Draft that a member can fill. */
/* clang-format off */
#define EACH_FIELD(DO, draft) \
    DO((draft).texts.phase) DO((draft).event->name) DO((draft).event->category) \
    DO((draft).event->pid) DO((draft).event->tid) DO((draft).texts.time) \
    DO((draft).texts.duration) DO((draft).event->args) DO((draft).event->external_id) \
    DO((draft).event->correlation) DO((draft).event->id) DO((draft).texts.binding) \
    DO((draft).event->stream) DO((draft).texts.device) DO((draft).event->tid_arg) \
    DO((draft).event->recorded_tid) DO((draft).texts.hinted_gpu) DO((draft).texts.hinted_work)
/* clang-format on */
#define FIELD_COUNT 18

typedef struct {
    Stretch stretch;
    EditKind kind;
} EditPlace;

typedef struct {
    Stretch key;
    Place end;
    uint8_t owner;
} MemberPlace;

typedef struct {
    Str outline;
    uint32_t lead; /* the whitespace before the object */
    bool is_usable;
    uint8_t spelled_hints;
    DraftSigns signs;
    uint32_t edit_count, member_count;
    uint32_t filled; /* a bit for each of the `fields` that it has */
    Stretch fields[FIELD_COUNT];
    EditPlace *edits;
    MemberPlace *members;
} Template;

typedef struct {
    uint32_t hash;
    const Template *template;
} Slot;

struct Templates {
    JsonOutliner *outliner;
    int credit;
    size_t count;
    Arena arena;
    Slot slots[SLOTS];
    JsonOutline outlines[2];    /* of the event in hand and of the next */
    const JsonOutline *outline; /* the one being learned */
    uint32_t ends_in_copy[COUNT_OF(((JsonOutline *)0)->hole_ends)];
};

void templates_free(Templates *templates) {
    if (templates)
        arena_free(&templates->arena);
    free(templates);
}

void templates_begin(Batch *batch) {
    if (!batch->templates)
        batch->templates = mem_new(1, sizeof *batch->templates);
    Templates *self = batch->templates;
    self->outliner = best_scanners(batch->portable)->outline_json;
    /* Without vectors, an outline costs as much as a scan. */
    self->credit = self->outliner == json_outline_portable ? 0 : MOST_MISSES;
    if (self->count > SLOTS / 2 || self->arena.size > MOST_BYTES) {
        arena_free(&self->arena);
        memset(self->slots, 0, sizeof self->slots);
        self->count = 0;
    }
}

/* Finds where the holes end in the event's text, which lacks the input's whitespace. */
static void follow_holes(Templates *self, const char *input) {
    bool is_inside = false;
    for (uint32_t hole = 1, i = 0, copied = 0; hole <= self->outline->holes; hole++) {
        for (; i < self->outline->hole_ends[hole]; i++) {
            is_inside ^= input[i] == '"';
            copied += is_inside || !is_space(input[i]);
        }
        self->ends_in_copy[hole] = copied;
    }
}

/* An empty string's hole ends where its contents begin, so a beginning counts from the hole before that. */
static Place place_of(const Templates *self, uint32_t offset, bool begins) {
    uint32_t hole = 0;
    while (hole < self->outline->holes && self->ends_in_copy[hole + 1] + begins <= offset)
        hole++;
    return (Place){(uint16_t)hole, (int16_t)((int)offset - (int)self->outline->hole_ends[hole])};
}

static Stretch stretch_of(const Templates *self, const Event *event, Str text) {
    uint32_t begin = (uint32_t)(text.at - event->text.at);
    return (Stretch){place_of(self, begin, true), place_of(self, begin + (uint32_t)text.len, false)};
}

static void learn_fields(const Templates *self, Template *template, const Draft *draft) {
#define AS_VALUE(field) field,
    const Str fields[] = {EACH_FIELD(AS_VALUE, *draft)};
    _Static_assert(COUNT_OF(fields) == FIELD_COUNT, "a template has room for each field");
    for (unsigned i = 0; i < FIELD_COUNT; i++) {
        if (fields[i].at) {
            template->fields[i] = stretch_of(self, draft->event, fields[i]);
            template->filled |= 1U << i;
        }
    }
}

/* Digits are holes also in keys, so an outline does not tell "id2" from "id3". */
static bool has_id_with_digits(const JsonScan *scan) {
    VEC_EACH (member, scan->members)
        if (member->depth == 1 && str_starts(member_key(scan->copy, member), "id") &&
            is_digit(scan->copy[member->key + 2]))
            return true;
    return false;
}

/* Makes the template of an outline, by a full scan of its object. */
__attribute__((noinline)) static const Template *learn(Batch *batch, const JsonOutline *outline, const char *input) {
    Templates *self = batch->templates;
    Template *template = arena_new(&self->arena, 1, sizeof *template);
    self->outline = outline;
    template->outline = arena_copy(&self->arena, (Str){outline->text, outline->length});
    template->lead = (uint32_t)(json_skip_space(input) - input);
    /* Other text may be valid JSON too, and longer than what was outlined. */
    if (input[template->lead] != '{')
        return template;
    batch->scan.at = input;
    batch->scan.copy = arena_alloc(&batch->arena, outline->taken + PADDING);
    template->is_usable =
        json_scan_portable(&batch->scan) == JSON_OK && batch->scan.members.len && !has_id_with_digits(&batch->scan);
    if (!template->is_usable)
        return template;
    Draft draft;
    Event event;
    draft_from_scan(&draft, batch, &event);
    follow_holes(self, input);
    learn_fields(self, template, &draft);
    template->signs = draft.signs;
    template->spelled_hints = event.spelled_hints;
    template->edits = arena_alloc(&self->arena, event.edit_count * sizeof(EditPlace));
    for (const Edit *edit = draft.edits; edit < draft.edits + event.edit_count; edit++)
        template->edits[template->edit_count++] =
            (EditPlace){stretch_of(self, &event, edit_value(&event, edit)), edit->kind};
    event_keep_members(batch, &event);
    template->members = arena_alloc(&self->arena, event.member_count * sizeof(MemberPlace));
    for (const EventMember *member = event.members; member < event.members + event.member_count; member++)
        template->members[template->member_count++] =
            (MemberPlace){stretch_of(self, &event, member->key), place_of(self, member->end, false), member->owner};
    return template;
}

/* A few samples are enough, since outlines mostly differ in length. */
static inline uint32_t outline_hash(const JsonOutline *outline) {
    size_t last = MAX(outline->length, 8) - 8;
    uint64_t samples = load_little_endian(outline->text + last / 2) * 3 +
                       load_little_endian(outline->text + last - last / 4) * 5 +
                       load_little_endian(outline->text + last - last / 8);
    return (uint32_t)hash_mix(last ? samples : 0, outline->length | (uint64_t)outline->holes << 32);
}

/* NULL if there is none, and no room for one. */
static inline const Template *template_of(Batch *batch, const JsonOutline *outline, const char *input) {
    Templates *self = batch->templates;
    uint32_t hash = outline_hash(outline);
    for (uint32_t i = 0; i < 16; i++) {
        Slot *slot = &self->slots[(hash + i) % SLOTS];
        if (LIKELY(slot->hash == hash && slot->template &&
                   str_eq(slot->template->outline, (Str){outline->text, outline->length})))
            return slot->template;
        if (!slot->template && self->arena.size <= MOST_BYTES) {
            self->count++;
            self->credit -= 2;
            *slot = (Slot){hash, learn(batch, outline, input)};
            return slot->template;
        }
    }
    return NULL;
}

static inline uint32_t offset_of(const uint32_t *hole_ends, Place place) {
    return hole_ends[place.hole] + (uint32_t)place.distance;
}

static inline Str text_of(const uint32_t *hole_ends, const char *text, Stretch stretch) {
    return str_between(text + offset_of(hole_ends, stretch.begin), text + offset_of(hole_ends, stretch.end));
}

static void place_members(Batch *batch, const Template *template, const uint32_t *ends, Event *event) {
    EventMember *members = arena_alloc(&batch->arena, template->member_count * sizeof *members);
    for (uint32_t i = 0; i < template->member_count; i++) {
        const MemberPlace *place = &template->members[i];
        members[i] = (EventMember){.key = text_of(ends, event->text.at, place->key),
                                   .begin = offset_of(ends, place->key.end) + (uint32_t)strlen("\":"),
                                   .end = offset_of(ends, place->end),
                                   .owner = place->owner};
    }
    event->members = members;
    event->member_count = template->member_count;
    event_note_ids(event, members);
}

static inline bool fill(Batch *batch, const Template *template, const JsonOutline *outline, const char *text,
                        Event *event) {
    const uint32_t *ends = outline->hole_ends;
    Draft draft = {event, arena_reserve(&batch->arena, template->edit_count * sizeof(Edit)), .signs = template->signs};
    event_clear(event);
    event->text = (Str){text, outline->copied};
    event->spelled_hints = template->spelled_hints;
    event->edit_count = template->edit_count;
#define AS_POINTER(field) &field,
    Str *const fields[] = {EACH_FIELD(AS_POINTER, draft)};
    uint32_t filled = template->filled;
#pragma GCC unroll 18
    for (unsigned i = 0; i < FIELD_COUNT; i++)
        if (filled & 1U << i)
            *fields[i] = text_of(ends, text, template->fields[i]);
    Edit *edit = draft.edits;
    for (const EditPlace *place = template->edits, *end = place + template->edit_count; place < end; place++)
        *edit++ = (Edit){offset_of(ends, place->stretch.begin), offset_of(ends, place->stretch.end), place->kind};
    if (draft_finish(&draft, batch, batch->input->facts.trace->base_ns))
        return false;
    if (batch->keeps_members)
        place_members(batch, template, ends, event);
    return true;
}

static inline bool outline_event(const Batch *batch, const char *at, char *copy, JsonOutline *outline) {
    return batch->templates->outliner(str_between(at, batch->in.at + batch->in.len), copy, outline) &&
           at[outline->taken] == ',';
}

/* Each event is outlined one turn ahead, since bytes that were just written in pieces are slow to read. */
const char *events_from_templates(Batch *batch, const char *at, char **copy) {
    Templates *self = batch->templates;
    JsonOutline *outline = &self->outlines[0], *next = &self->outlines[1], *spare = NULL;
    if (self->credit <= 0)
        return at;
    self->credit--;
    for (bool goes_on = outline_event(batch, at, *copy, outline); goes_on;
         spare = outline, outline = next, next = spare) {
        goes_on = outline_event(batch, at + outline->taken + 1, *copy + outline->copied, next);
        const Template *template = template_of(batch, outline, at);
        vec_reserve(&batch->events, 1);
        Event *event = &batch->events.at[batch->events.len];
        if (!template || !template->is_usable || !fill(batch, template, outline, *copy, event))
            break;
        event->offset = batch_offset(batch, at + template->lead);
        batch->events.len++;
        at += outline->taken + 1;
        *copy += outline->copied;
        if (++self->credit <= 0)
            break;
    }
    return at;
}
