/* A block of input and the records in it, on their way from a reader to a writer. */
#pragma once

#include "model/consumer.h"

typedef struct BlockReader BlockReader;
typedef struct Templates Templates;
void templates_free(Templates *templates);

/* What follows a block in its file. */
typedef enum { FOLLOWS_MORE, FOLLOWS_NOTHING, FOLLOWS_DAMAGE } Follows;

typedef struct {
    /* What a reader decodes. */
    const Input *input;
    Buf in;
    uint64_t offset; /* of `in`, in the file's content */
    Follows follows;
    bool excerpt; /* it is of a part that may end before its file does */
    bool salvage, portable;
    bool keeps_members; /* a consumer wants each event's `members` */
    bool needs_text; /* false if consumers want only Records or members, so a binary format need not spell any text */

    /* What it makes of that. */
    Arena arena;
    Rows rows; /* a reader gives rows or events */
    Events events;
    Str trailer;     /* what follows the last record, for the reader's learn_trailer() */
    size_t consumed; /* the rest of `in` is the start of a record */
    Incident repaired, dropped;
    Incident fault;       /* ended the decoding */
    bool abandons;        /* --salvage must drop the rest of the file */
    bool salvageable;     /* --salvage would get past the fault */
    CsvFields fields;     /* scratch */
    JsonScan scan;        /* likewise */
    Templates *templates; /* see model/event_templates.h */
    void *connection;     /* to a database; kept from block to block */
    void (*free_connection)(void *connection);

    /* For the stages of the pipeline. */
    BlockReader *reader;
    Tally tally;
    size_t checked_rows; /* how many rows it had before any join took them */
    size_t window_ends;  /* see reading/seams.h */
    VEC(int64_t) steps;
    VEC(size_t) collectives; /* see reading/collective_sample.h */
    size_t most_collectives; /* that a part keeps; the same for all batches of a run */
    IntMap matches;          /* what regular expressions said of names; kept from block to block */
    bool surprised;          /* a record is not as the plan guessed */
    bool has_begins;         /* some event has the phase B */
    bool has_host_copies;    /* see reading/host_copies.h */
    Buf fragments, repeats;  /* see pipeline/join.h */
    Buf scratch;
    uint64_t file_bytes; /* read for it */
    Error error;

    /* What the consumers get. */
    VEC(Record) records; /* of the rows and events that a consumer or a filter needs */
    Events unpaired;     /* `events` before begins and ends were joined, if `has_unpaired` */
    bool has_unpaired;
    VEC(View) views; /* one for each consumer */
} Batch;

/* Where a record came from. */
typedef struct {
    Part *part;
    uint64_t offset;
} Origin;

static inline size_t batch_size(const Batch *batch) {
    return batch->rows.len + batch->events.len;
}
static inline Origin batch_origin(const Batch *batch, size_t index) {
    if (batch->events.len)
        return (Origin){batch->events.at[index].part, batch->events.at[index].offset};
    return (Origin){batch->rows.at[index].part, batch->rows.at[index].offset};
}

/* Forgets what was decoded. */
void batch_clear(Batch *batch);
/* Makes sure of `count` views, and empties them. */
void batch_clear_views(Batch *batch, size_t count);
void batch_free(Batch *batch);

/* Notes a damaged record at this place in `in`. True if decoding goes on, for --salvage. */
PRINTF_LIKE(3, 4) bool batch_damage(Batch *batch, const char *where, const char *format, ...);
/* Notes a fault that --salvage does not get past. */
PRINTF_LIKE(3, 4) void batch_refuse(Batch *batch, const char *where, const char *format, ...);

static inline uint64_t batch_offset(const Batch *batch, const char *where) {
    return batch->offset + (uint64_t)(where - batch->in.at);
}
