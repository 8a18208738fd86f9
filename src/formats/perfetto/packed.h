/* What the two stages of reading a Perfetto trace pass between them. A packet can be understood only after all packets
 * before it, so the ordered stage looks up its time, its lane and its interned texts, and packs them with it. A packed
 * event therefore stands alone: any thread can decode it, and it can be copied to a spill file.
 *
 * A block is a series of PackedEvents. Each is followed by its name, category, pid and tid, and then by PackedValues.
 * Nothing is aligned. Every Str that is packed must be empty or followed by PADDING. */
#pragma once

#include "model/event.h"

/* A string literal that copy_padded() may read past. */
#define PADDED(literal) ((Str){literal "                                ", sizeof(literal) - 1})

#define UNALIGNED __attribute__((packed, may_alias))

typedef enum {
    PACKED_EVENT,
    PACKED_PAIR,   /* a slice that was made of a begin and an end */
    PACKED_ARROW,  /* one end of an arrow, made of a slice's flow id */
    PACKED_TOTALS, /* the last of a file: no event, but followed by PacketTotals */
} PackedType;

typedef struct UNALIGNED {
    uint32_t size;                     /* with all that follows it */
    uint32_t name, category, pid, tid; /* their lengths; all are JSON-escaped, unless `has_plain_name` */
    uint8_t type;                      /* a PackedType */
    uint8_t kind;                      /* the RecordKind of its category */
    char phase;
    bool has_plain_name;
    int64_t time, duration; /* nanoseconds, or NO_TIME */
    uint64_t thread;        /* see Event */
    uint64_t byte;          /* where its packet lies in the file, for messages */
} PackedEvent;

typedef struct UNALIGNED {
    uint64_t unread, first_unread; /* how many packets were not understood, and the byte of the first */
    const char *lost_records;      /* see InputFacts */
} PacketTotals;

typedef enum {
    HOLDS_INT,
    HOLDS_UINT,
    HOLDS_DOUBLE,
    HOLDS_POINTER,
    HOLDS_OBJECT, /* the values up to the matching HOLDS_END are inside it */
    HOLDS_ARRAY,  /* likewise */
    HOLDS_END,
    /* From here on, the value is a text. */
    HOLDS_STRING,
    HOLDS_ESCAPED, /* a string that is JSON-escaped already */
    HOLDS_JSON,    /* what the trace claims to be JSON */
    HOLDS_LITERAL, /* JSON that is known to be valid */
} Holds;

/* It is followed by its key, which is JSON-escaped, and by its text if it has one. */
typedef struct UNALIGNED {
    uint64_t number; /* or the bits of a double, or the length of the text */
    uint32_t key;    /* its length */
    uint16_t type;   /* a Holds */
    uint16_t owner;  /* a MemberOwner; an event's args come after its other members */
} PackedValue;

/* Where an event lies. */
typedef struct {
    Str pid, tid;
    uint64_t thread; /* see Event */
} PackedLane;

static inline char *pack_bytes(char *to, Str bytes) {
    return bytes.len ? copy_padded(to, bytes.at, bytes.len) : to;
}

/* Appends an event that has no times yet. Its address holds until `out` grows. Add its values, then call pack_end()
 * with the length that `out` had before. */
static inline PackedEvent *pack_begin(Buf *out, char phase, Str name, Str category, const PackedLane *lane) {
    Str pid = lane->pid, tid = lane->tid;
    PackedEvent *event = (void *)buf_reserve(out, sizeof *event + name.len + category.len + pid.len + tid.len);
    *event = (PackedEvent){.name = (uint32_t)name.len,
                           .category = (uint32_t)category.len,
                           .pid = (uint32_t)pid.len,
                           .tid = (uint32_t)tid.len,
                           .phase = phase,
                           .time = NO_TIME,
                           .duration = NO_TIME,
                           .thread = lane->thread};
    char *to = pack_bytes(pack_bytes((char *)(event + 1), name), category);
    buf_commit(out, pack_bytes(pack_bytes(to, pid), tid));
    return event;
}

static inline void pack_end(Buf *out, size_t start) {
    ((PackedEvent *)(out->at + start))->size = (uint32_t)(out->len - start);
}

static inline void pack_number(Buf *out, MemberOwner owner, Str key, Holds type, uint64_t number) {
    PackedValue *value = (void *)buf_reserve(out, sizeof *value + key.len);
    *value = (PackedValue){number, (uint32_t)key.len, (uint16_t)type, (uint16_t)owner};
    buf_commit(out, pack_bytes((char *)(value + 1), key));
}

static inline void pack_text(Buf *out, MemberOwner owner, Str key, Holds type, Str text) {
    pack_number(out, owner, key, type, text.len);
    buf_commit(out, pack_bytes(buf_reserve(out, text.len), text));
}
