/* A record as typed values, whatever format it came from. Filters, alignment, checks and summaries look only at this.
 * It borrows from the row or event that it was made of, which keeps the original text for writers. Records are built
 * only for those who ask, so a plain merge pays nothing for them. */
#pragma once

#include "model/event.h"
#include "model/input.h"

/* The fields that cost time to parse, and so are filled in only on request. The others are 0, or NO_GPU. */
typedef enum {
    WITH_LINKS = 1, /* `thread`, `correlation` and `external_id` */
    WITH_GPU = 2,
    WITH_TEXT = 4,        /* the text of its row or event, which a binary format has to spell first */
    WITH_SHAPES = 8,      /* `shapes_hash` */
    WITH_EVENT_TEXT = 16, /* the text of an event, but not that of a row */
} RecordFields;

/* How a name is written where it lies. It is decoded only when the plain text is needed. */
typedef enum { SPELLED_AS_JSON, SPELLED_AS_CELL, SPELLED_PLAINLY, SPELLING_COUNT } Spelling;

typedef struct {
    Part *part;
    uint8_t kind;     /* a RecordKind */
    uint8_t dropped;  /* a Dropped */
    uint8_t spelling; /* of `name` */
    bool is_timed;    /* it has a start */
    bool is_slice;    /* it has an end too */
    bool is_placed;   /* its start can be believed: profilers write a lost one as 0 */
    Str name;
    Str category;         /* as recorded; see record_category() */
    TimeSpan span;        /* with its source's offset but no drift; never reversed, and empty unless it `is_placed` */
    int64_t recorded_end; /* the end, without those two corrections */
    int64_t gpu;          /* its GPU_ID */
    uint64_t thread;      /* equal for the records of one CPU thread */
    /* Both ids are within the source's own range, and 0 means none. */
    int64_t correlation;  /* shared by a call of the runtime and the GPU work that it launched */
    int64_t external_id;  /* shared by a PyTorch operator and its GPU work */
    uint64_t shapes_hash; /* of an operator's OperatorInputs, or 0 if it has none */
    const Row *row;       /* one of these two is NULL */
    const Event *event;
} Record;

/* `fields` is a set of RecordFields; any of them needs the part to have a source. `arena` is for scratch. */
void record_from_row(Record *record, const Row *row, unsigned fields, Arena *arena);
/* An arrow or metadata gets only its part, its kind and its event. */
void record_from_event(Record *record, const Event *event, unsigned fields);

/* The name as plain text, copied into `arena` if it has to be decoded. */
Str record_name(const Record *record, Arena *arena);
/* The name without quotes, but still escaped. That is enough to compare it with plain ASCII. */
static inline Str record_name_inside(const Record *record) {
    return record->spelling == SPELLED_AS_CELL ? cell_inside(record->name) : record->name;
}
/* Its category, under the name that current PyTorch uses. */
static inline Str record_category(const Record *record) {
    return record->event ? event_category(record->event) : record->category;
}
/* A field that is too rare to be a member of Record, without quotes; empty if there is none. `key` names one of an
 * event's args, a row's column as the output calls it, or one of a typed row's extras. */
Str record_arg(const Record *record, const char *key, Arena *arena);

/* The shapes and the types of an operator's inputs, as two lists in JSON. Each is empty if it was not recorded. */
typedef struct {
    Str dims, types;
} OperatorInputs;
OperatorInputs record_inputs(const Record *record, Arena *arena);

/* Equal for the GPU work of one stream of one GPU; 0 if it records no stream. The record must be built WITH_GPU. */
uint64_t record_stream(const Record *record);
/* Whether it is a dispatch that rocmerge made an event of, and has counters among its args. */
bool record_has_counter_args(const Record *record);
/* Whether its thread's id is its process's. */
bool record_is_on_first_thread(const Record *record);

static inline bool record_is_on_gpu(const Record *record) {
    return record->kind >= RECORD_GPU_SPAN;
}

/* Whether it is a kernel, a copy or a memset, with a duration. */
static inline bool record_is_gpu_time(const Record *record) {
    return record->kind >= RECORD_KERNEL && record->is_slice;
}

static inline uint64_t record_duration(const Record *record) {
    return span_length(record->span);
}
