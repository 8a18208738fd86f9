/* What a Perfetto packet takes over from those before it: clocks, defaults and interned names. */
#pragma once

#include "base/arena.h"
#include "base/intmap.h"
#include "syntax/perfetto_fields.h"
#include "syntax/protobuf.h"

typedef struct {
    uint64_t id;
    uint64_t unit;   /* in nanoseconds */
    uint64_t offset; /* from its nanoseconds to the trace's, modulo 2^64 */
    uint64_t now;    /* in units, if it is incremental */
    bool incremental;
} TraceClock;

typedef VEC(TraceClock) TraceClocks;

/* The packets of one writer. */
typedef struct {
    uint64_t id;
    uint64_t default_clock, default_track;
    TraceClocks clocks;
    IntMap numbers; /* by kind and id: the place in `texts`, plus 1 */
    VEC(Str) texts;
    Arena arena;
} Sequence;

/* All zeros is the start of a file. */
typedef struct {
    VEC(Sequence *) list;
    IntMap numbers;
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

/* The interned text, JSON-escaped; its `at` is NULL if there is none. `kind` is a field of InternedData. */
Str sequence_text(const Sequence *sequence, uint32_t kind, uint64_t id);

/* A packet's timestamp on the trace's primary clock. Call it once for each, since some clocks count from the last
 * packet. `clock` 0 is the sequence's default. False if the clock is unknown, or the time out of range. */
bool sequence_time(Sequences *sequences, Sequence *sequence, uint64_t clock, uint64_t timestamp, int64_t *time);
