/* A record of a timeline, in the terms of Chrome's trace events. Its fields are typed values, whatever its format. For
 * a writer that copies text, it also has its minified JSON, with the places marked that the writer replaces. */
#pragma once

#include "model/row.h"
#include "syntax/json_scan.h"

typedef enum {
    RECORD_OTHER,
    RECORD_OPERATOR,
    RECORD_ANNOTATION, /* a range that the program named */
    RECORD_API_CALL,
    RECORD_SAMPLED_STACK, /* a frame that a sampler saw, which is neither a call nor a range */
    RECORD_FLOW,          /* one end of an arrow */
    RECORD_METADATA,
    /* From here on, it lies on a GPU's lane. */
    RECORD_GPU_SPAN, /* covers other records, so it is no GPU time */
    RECORD_KERNEL,
    RECORD_COPY,
    RECORD_MEMSET,
} RecordKind;

#define KIND_BIT(kind) (1U << (kind))
#define GPU_TIME_KINDS (KIND_BIT(RECORD_KERNEL) | KIND_BIT(RECORD_COPY) | KIND_BIT(RECORD_MEMSET))

typedef enum {
    EDIT_PID,
    EDIT_TID,
    EDIT_TIME,
    EDIT_DURATION,
    EDIT_ID,   /* an id to scope */
    EDIT_LINK, /* the same, where 0 means none */
} EditKind;

typedef struct {
    uint32_t begin, end; /* of a value in the event's text */
    EditKind kind;
} Edit;

/* The JSON object that a member belongs to. */
typedef enum { IN_EVENT, IN_ID2, IN_ARGS } MemberOwner;

/* One of an event's args, or one of its rarer members, such as "bind_id". */
typedef struct {
    Str key;             /* JSON-escaped, and followed by PADDING */
    uint32_t begin, end; /* of its value in the event's text, where that is spelled as JSON */
    int64_t integer;     /* its value, if `is_integer` */
    bool is_integer;     /* false also where the reader has not looked */
    bool is_id;          /* it is marked for scoping, by an edit of `edit_kind` */
    uint8_t edit_kind;
    uint8_t owner; /* a MemberOwner */
} EventMember;

/* See model/hints.h. */
typedef enum {
    HINT_GPU,
    HINT_TID,
    HINT_WORK, /* that it is GPU work, though its category is unknown */
    HINT_COUNT,
} Hint;

#define HINT_BIT(hint) (1U << (hint))

/* Each Str is a string's contents, still JSON-escaped, or another value as JSON spells it. It is empty if the event has
 * no such member, and for `name`, `pid`, `tid` and `id`, its `at` is then NULL. */
typedef struct {
    /* It is followed by PADDING. Where a binary format was read without the batch's `needs_text`, it is no JSON object,
     * but holds only the values of `members`, and `args` is empty. */
    Str text;
    const Edit *edits;
    const EventMember *members; /* if its batch keeps them, and always from a binary format */
    uint32_t edit_count, member_count;
    char phase;
    uint8_t kind;
    bool may_overlap;      /* its thread is not known to nest its slices */
    bool binds_enclosing;  /* as an arrow, it ends in the slice around it: "bp":"e" */
    bool has_begin_ns;     /* it has the arg that holds rocprof's nanoseconds */
    uint8_t hints;         /* a HINT_BIT for each that a timeline must have */
    uint8_t spelled_hints; /* and for each that it has as a member already */
    uint8_t dropped;       /* a Dropped */
    Str name, category, pid, tid, id, args;
    Str correlation, external_id, stream;
    Str recorded_tid;       /* where `tid` is only a lane; see event_recorded_tid() */
    Str tid_arg;            /* its arg "TID"; the `at` of both may be NULL */
    int64_t time, duration; /* nanoseconds, or NO_TIME */
    int64_t gpu;            /* or -1 */
    uint64_t thread;        /* its thread_key(), or 0 if the reader has not worked that out */
    Part *part;
    uint64_t offset;           /* in its file's blocks */
    uint32_t out_pid, out_tid; /* of its lane in the output */
} Event;

/* Makes it an event without members. Compilers copy a blank faster than they clear this many bytes. */
static inline void event_clear(Event *event) {
    extern const Event blank_event;
    *event = blank_event;
}

static inline bool event_is_on_gpu(const Event *event) {
    return event->kind >= RECORD_GPU_SPAN;
}
static inline bool event_is_gpu_time(const Event *event) {
    return event->kind >= RECORD_KERNEL;
}
/* Neither an arrow nor metadata. */
static inline bool event_is_record(const Event *event) {
    return event->kind != RECORD_FLOW && event->kind != RECORD_METADATA;
}
static inline int64_t event_end(const Event *event) {
    return event->duration > 0 ? event->time + event->duration : event->time;
}
static inline Str edit_value(const Event *event, const Edit *edit) {
    return str_between(event->text.at + edit->begin, event->text.at + edit->end);
}

static inline Str member_text(const Event *event, const EventMember *member) {
    return str_between(event->text.at + member->begin, event->text.at + member->end);
}

/* The table that has a row for this kind of event. TABLE_EVENTS if no other has. */
static inline Table event_table(const Event *event) {
    switch (event->kind) {
    case RECORD_KERNEL: return TABLE_DISPATCHES;
    case RECORD_API_CALL: return TABLE_API;
    case RECORD_ANNOTATION: return TABLE_MARKERS;
    case RECORD_COPY: return TABLE_COPIES;
    default: return TABLE_EVENTS;
    }
}

/* A row with the event's place and times, and no cells yet. */
static inline Row event_bare_row(const Event *event) {
    return (Row){.part = event->part,
                 .offset = event->offset,
                 .start = event->time,
                 .end = event->duration == NO_TIME ? NO_TIME : event->time + event->duration};
}

/* Equal for 2 and "2". */
static inline uint64_t lane_key(Str pid_or_tid) {
    int64_t number = 0;
    return parse_digits(pid_or_tid, &number) ? (uint64_t)number : str_hash(pid_or_tid, 0) | (uint64_t)1 << 63;
}

static inline uint64_t thread_key(Str pid, Str tid) {
    return hash_mix(lane_key(pid), lane_key(tid));
}
static inline uint64_t event_thread(const Event *event) {
    return event->thread ? event->thread : thread_key(event->pid, event->tid);
}

/* The number or the name of its thread, as the profiler gave it. */
static inline Str event_recorded_tid(const Event *event) {
    return event->recorded_tid.at ? event->recorded_tid : event->tid;
}

/* One of its args, as JSON; empty if it has none of that name. */
Str event_arg_json(const Event *event, const char *key);
/* The same without quotes. */
static inline Str event_arg(const Event *event, const char *key) {
    return json_unquoted(event_arg_json(event, key));
}

typedef struct {
    int64_t start, end;
} TimeSpan;

#define ALL_TIME ((TimeSpan){INT64_MIN, INT64_MAX})

/* Of one that is not reversed. */
static inline uint64_t span_length(TimeSpan span) {
    return (uint64_t)span.end - (uint64_t)span.start;
}

/* Wraps, since times on two clocks may be any distance apart. */
static inline int64_t time_difference(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* Unsigned, since two times may be further apart than an int64_t can hold. */
static inline uint64_t time_distance(int64_t a, int64_t b) {
    return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b);
}

/* Unlike event_end(), this keeps a faulty end that lies before the start. */
static inline TimeSpan event_span(const Event *event) {
    return (TimeSpan){event->time, event->duration == NO_TIME ? event->time : event->time + event->duration};
}
/* rocprof cuts `ts` and `dur` to whole microseconds, but has the nanoseconds in args. */
TimeSpan event_exact_span(const Event *event);
/* Whether rocprof wrote it. It has no category then, unless it has been a row of a merged table. */
bool event_is_rocprofs(const Event *event);
/* Puts the nanoseconds of the args BeginNs and EndNs back into such a row's span. False if they are not that span's. */
bool span_restore(TimeSpan *span, Str begin_ns, Str end_ns);

/* A start of 0 is a fault of the profiler's where the end is a real clock's, which is over 10 s. */
static inline bool span_is_sound(TimeSpan span) {
    return span.start != NO_TIME && span.end >= span.start && (span.start || span.end < INT64_C(10000000000));
}

/* Today's name for a category that PyTorch once spelled otherwise, and for rocprof's events, which have none. */
Str event_category(const Event *event);
/* RECORD_KERNEL also stands for the categories that hold every sort of GPU work. */
RecordKind category_kind(Str category);
bool category_is_known(Str category);
/* Whether a row of calls with this Domain is a range. */
bool is_marker_domain(Str domain);
/* The kind of GPU work that would be a kernel. Where its category is mixed or unknown, the name tells. */
RecordKind gpu_work_kind(Str category, Str name);

/* The category of a row of events that is one point of a counter track. */
#define COUNTER_CATEGORY "counter"

/* The number of a row's thread, or else its name. */
static inline Value row_thread(const Row *row) {
    Value tid = row_value(row, ROLE_TID);
    return value_is_empty(tid) ? row_value(row, ROLE_THREAD_NAME) : tid;
}

/* The category of a launch that has the name of its kernel, since the function was not recorded. */
#define NAMED_LAUNCH "kernel_launch"

/* What a row is as an event: "kernel", "hip_api", "gpu_memcpy" and so on. */
Str row_category(const Row *row);

static inline RecordKind row_kind(const Row *row) {
    return row->table == TABLE_DISPATCHES ? RECORD_KERNEL : category_kind(row_category(row));
}
