#include "formats/perfetto/sequence.h"

#include "formats/perfetto/rocm.h"
#include "model/secrets.h"
#include "syntax/json_text.h"

/* Perfetto defines about ten clocks, and allows a sequence 64. */
#define MOST_CLOCKS 256

Sequence *sequences_get(Sequences *sequences, uint64_t id) {
    if (LIKELY(sequences->latest && sequences->latest->id == id))
        return sequences->latest;
    uint64_t number = intmap_get(&sequences->numbers, id);
    if (number)
        return sequences->latest = sequences->list.at[number - 1];
    Sequence *sequence = mem_new(1, sizeof *sequence);
    sequence->id = id;
    vec_push(&sequences->list, sequence);
    intmap_put(&sequences->numbers, id, sequences->list.len);
    return sequences->latest = sequence;
}

static void free_table(InternTable *table) {
    vec_free(&table->list);
    intmap_free(&table->numbers);
}

void sequence_clear(Sequence *sequence) {
    sequence->default_clock = sequence->default_track = 0;
    free_table(&sequence->categories);
    free_table(&sequence->names);
    free_table(&sequence->arg_names);
    free_table(&sequence->arg_strings);
    arena_free(&sequence->arena);
}

void sequences_forget(Sequences *sequences) {
    FOR_EACH (sequence, sequences->list) {
        sequence_clear(sequence);
        vec_free(&sequence->clocks);
        free(sequence);
    }
    vec_free(&sequences->list);
    intmap_free(&sequences->numbers);
    sequences->latest = NULL;
}

void sequences_free(Sequences *sequences) {
    sequences_forget(sequences);
    vec_free(&sequences->clocks);
    buf_free(&sequences->scratch);
}

bool sequence_take_defaults(Sequence *sequence, Str defaults) {
    sequence->default_clock = proto_find(defaults, PACKET_CLOCK).value;
    sequence->default_track = proto_find(proto_find(defaults, PACKET_EVENT).bytes, TE_TRACK).value;
    return proto_is_message(defaults);
}

const Interned *interned_search(const InternTable *table, uint64_t id) {
    static const Interned missing = {0};
    uint64_t number = intmap_get(&table->numbers, id);
    return number ? &table->list.at[number - 1] : &missing;
}

/* An id that comes again takes the new text. */
static void intern(InternTable *table, Interned entry) {
    const Interned *known = interned_find(table, entry.id);
    if (known->text.at) {
        table->list.at[known - table->list.at] = entry;
        return;
    }
    vec_push(&table->list, entry);
    if (entry.id != table->list.len)
        intmap_put(&table->numbers, entry.id, table->list.len);
}

static InternTable *table_of(Sequence *sequence, uint32_t kind) {
    switch (kind) {
    case INTERNED_CATEGORIES: return &sequence->categories;
    case INTERNED_NAMES: return &sequence->names;
    case INTERNED_ARG_NAMES: return &sequence->arg_names;
    case INTERNED_ARG_STRINGS: return &sequence->arg_strings;
    default: return NULL;
    }
}

Interned interned_category(Str text) {
    RecordKind kind = category_kind(text);
    return (Interned){.text = text, .kind = (uint8_t)kind, .is_known = kind || category_is_known(text)};
}

bool sequence_take_interned(Sequences *sequences, Sequence *sequence, Str interned) {
    for (ProtoField entry; proto_next(&interned, &entry);) {
        InternTable *table = table_of(sequence, entry.number);
        if (!table)
            continue;
        if (!proto_is_message(entry.bytes))
            return false;
        sequences->scratch.len = 0;
        json_add_escaped(&sequences->scratch, proto_find(entry.bytes, ENTRY_TEXT).bytes);
        Str text = arena_copy(&sequence->arena, buf_str(&sequences->scratch));
        Interned fresh = table == &sequence->categories ? interned_category(text) : (Interned){.text = text};
        fresh.id = proto_find(entry.bytes, ENTRY_ID).value;
        if (table == &sequence->arg_names) {
            fresh.is_secret = names_secret(text);
            fresh.tells = (uint8_t)rocm_annotation_tells(text);
        }
        intern(table, fresh);
    }
    return !interned.len;
}

static bool is_scoped(uint64_t clock) {
    return clock >= FIRST_SEQUENCE_CLOCK && clock <= LAST_SEQUENCE_CLOCK;
}

static TraceClock *find_clock(Sequences *sequences, Sequence *sequence, uint64_t id) {
    VEC_EACH (clock, *(is_scoped(id) ? &sequence->clocks : &sequences->clocks))
        if (clock->id == id)
            return clock;
    return NULL;
}

static TraceClock parse_clock(Str message) {
    uint64_t unit = proto_find(message, CLOCK_FIELD_UNIT).value;
    return (TraceClock){.id = proto_find(message, CLOCK_FIELD_ID).value,
                        .unit = unit ? unit : 1,
                        .now = proto_find(message, CLOCK_FIELD_TIME).value,
                        .incremental = proto_find(message, CLOCK_FIELD_INCREMENTAL).value};
}

/* When the snapshot was taken: by the primary clock, else by one whose offset is known, else by its first built-in. */
static uint64_t snapshot_time(Sequences *sequences, Sequence *sequence, Str snapshot) {
    uint64_t time = 0, primary = sequences->primary_clock ? sequences->primary_clock : BOOT_CLOCK;
    int best = 0;
    for (ProtoField field; proto_next(&snapshot, &field);) {
        TraceClock clock = parse_clock(field.bytes);
        const TraceClock *known = find_clock(sequences, sequence, clock.id);
        int worth = clock.id == primary ? 4 : clock.id >= FIRST_SEQUENCE_CLOCK ? 1 : known ? 3 : 2;
        if (field.number == SNAPSHOT_CLOCK && worth > best) {
            best = worth;
            time = clock.now * clock.unit + (known && clock.id != primary ? known->offset : 0);
        }
    }
    return time;
}

bool sequence_take_snapshot(Sequences *sequences, Sequence *sequence, Str snapshot) {
    if (proto_find(snapshot, SNAPSHOT_PRIMARY).value)
        sequences->primary_clock = proto_find(snapshot, SNAPSHOT_PRIMARY).value;
    uint64_t time = snapshot_time(sequences, sequence, snapshot);
    for (ProtoField field; proto_next(&snapshot, &field);) {
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        TraceClock clock = parse_clock(field.bytes), *known = find_clock(sequences, sequence, clock.id);
        TraceClocks *clocks = is_scoped(clock.id) ? &sequence->clocks : &sequences->clocks;
        clock.offset = time - clock.now * clock.unit;
        if (known)
            *known = clock;
        else if (clocks->len < MOST_CLOCKS)
            vec_push(clocks, clock);
    }
    return !snapshot.len;
}

int64_t sequences_wall_offset(const Sequences *sequences) {
    enum { WALL_CLOCK = 1 };
    VEC_EACH (clock, sequences->clocks)
        if (clock->id == WALL_CLOCK)
            return (int64_t)(0 - clock->offset);
    return 0;
}

bool sequence_time(Sequences *sequences, Sequence *sequence, uint64_t clock, uint64_t timestamp, int64_t *time) {
    clock = clock ? clock : sequence->default_clock;
    TraceClock *known = clock ? find_clock(sequences, sequence, clock) : NULL;
    if (known && known->incremental)
        timestamp = known->now += timestamp;
    *time = (int64_t)(known ? timestamp * known->unit + known->offset : timestamp);
    return *time >= 0 && (known || clock < FIRST_SEQUENCE_CLOCK);
}
