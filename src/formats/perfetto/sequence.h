/* What a Perfetto packet takes over from those before it: clocks, defaults and interned names. */
#pragma once

#include "base/arena.h"
#include "base/intmap.h"
#include "formats/perfetto/fields.h"
#include "formats/perfetto/protobuf.h"

typedef struct {
    uint64_t id;
    uint64_t unit;   /* in nanoseconds */
    uint64_t offset; /* from its nanoseconds to the trace's, modulo 2^64 */
    uint64_t now;    /* in units, if it is incremental */
    bool incremental;
} TraceClock;

typedef VEC(TraceClock) TraceClocks;

/* A text that packets give by its id, with what would otherwise be worked out at each use. */
typedef struct {
    uint64_t id;
    Str text;       /* JSON-escaped, and followed by PADDING; its `at` is NULL if the id was never interned */
    bool is_secret; /* as an annotation's name */
    uint8_t kind;   /* the RecordKind that it stands for as a category */
    uint8_t tells;  /* the Tells that it stands for as an annotation's name */
    bool is_known;  /* as a category */
} Interned;

typedef struct {
    VEC(Interned) list;
    IntMap numbers; /* by id: the place in `list`, plus 1. Ids that count up from 1 are their own numbers. */
} InternTable;

/* The packets of one writer. */
typedef struct {
    uint64_t id;
    uint64_t default_clock, default_track;
    bool has_packets;
    TraceClocks clocks;
    InternTable categories, names, arg_names, arg_strings;
    Arena arena;
} Sequence;

/* All zeros is the start of a file. */
typedef struct {
    VEC(Sequence *) list;
    IntMap numbers;
    Sequence *latest;
    TraceClocks clocks; /* that all sequences share */
    uint64_t primary_clock;
    Buf scratch;
} Sequences;

/* The sequence with this id, added if it is new. */
Sequence *sequences_get(Sequences *sequences, uint64_t id);
/* Forgets every sequence, where another trace begins. The shared clocks stay. */
void sequences_forget(Sequences *sequences);
void sequences_free(Sequences *sequences);

/* Forgets the interned names and the defaults. */
void sequence_clear(Sequence *sequence);

/* Each takes in one message of a packet, and is false if that is malformed. */
bool sequence_take_defaults(Sequence *sequence, Str defaults);
bool sequence_take_interned(Sequences *sequences, Sequence *sequence, Str interned);
bool sequence_take_snapshot(Sequences *sequences, Sequence *sequence, Str snapshot);

/* What to add to the trace's times to get the wall clock's; 0 if no snapshot has told. */
int64_t sequences_wall_offset(const Sequences *sequences);

/* A category that is JSON-escaped. */
Interned interned_category(Str text);

const Interned *interned_search(const InternTable *table, uint64_t id);

/* Never NULL. */
static inline const Interned *interned_find(const InternTable *table, uint64_t id) {
    return LIKELY(id - 1 < table->list.len && table->list.at[id - 1].id == id) ? &table->list.at[id - 1]
                                                                               : interned_search(table, id);
}

/* A packet's timestamp on the trace's primary clock. Call it once for each, since some clocks count from the last
 * packet. `clock` 0 is the sequence's default. False if the clock is unknown, or the time out of range. */
bool sequence_time(Sequences *sequences, Sequence *sequence, uint64_t clock, uint64_t timestamp, int64_t *time);
