/* A consumer is whatever takes the merged records: a writer, the summaries, or the look-ahead of the filters. One
 * reading of the input serves any number of them. Each says in which form it wants the records, and gets a View of each
 * batch. */
#pragma once

#include "io/output.h"
#include "model/record.h"

typedef VEC(Row) Rows;
typedef VEC(Event) Events;

/* One consumer's share of a batch, and its own scratch space. Only the list that it asked for is filled in. */
typedef struct {
    Rows rows;                   /* of its table, without those that the filters dropped */
    Events events;               /* those that the filters dropped are marked; borrowed, so never add to it */
    VEC(const Record *) records; /* likewise marked; arrows and metadata are among them */
    Piece out;                   /* the bytes to write */
    bool opens_list;             /* for a JSON writer: no record has been written before these */
    uint64_t untimed;            /* rows that could not become events, for lack of a timestamp */
    Events converted;            /* what `events` borrows, if they were made from rows */
    Arena arena;                 /* lasts until the view is written */
    void *prepared;              /* what `prepare` leaves there for `take` */
    Buf scratch;
    JsonScan scan;
    Error error;
} View;

static inline bool view_is_empty(const View *view) {
    return !view->rows.len && !view->events.len && !view->records.len;
}

void view_free(View *view);

typedef enum { TAKES_ROWS, TAKES_EVENTS, TAKES_RECORDS } Takes;

typedef struct Consumer Consumer;
struct Consumer {
    Takes takes;
    unsigned fields;      /* the RecordFields that it needs, with TAKES_RECORDS */
    bool ignores_filters; /* with TAKES_ROWS, it also gets the rows that the filters dropped */
    bool takes_extras;    /* with TAKES_RECORDS, it also gets the rows that are `is_extra` */
    unsigned idle_kinds;  /* a KIND_BIT for each kind of event that it needs no Record of, unless there is a filter */
    bool takes_members;   /* it takes each event apart, so it wants the members that the reader's scan found */

    /* Each view goes through `prepare`, `take` and `encode`. `take` sees one view at a time, in the output's order, and
     * may fail with the view's error. The other two run on any thread. Any of these functions may be NULL. */
    void (*begin)(Consumer *consumer, Buf *out);
    void (*prepare)(const Consumer *consumer, View *view);
    bool (*take)(Consumer *consumer, View *view);
    void (*encode)(const Consumer *consumer, View *view);
    void (*end)(Consumer *consumer, Buf *out);
    /* Only for a writer whose bytes do not follow view by view. It writes to `output` itself, and does the last of that
     * here. Its `encode` is called even in a trial, where `output` is NULL. */
    bool (*finish)(Consumer *consumer, Error *error);
    void (*free)(Consumer *consumer);

    /* The pipeline sets these before the first record. */
    TimeSpan window; /* of --time; records that overlap it come whole */
    bool is_filtered;
    Output *output;
    Names *notes; /* takes what it has to tell the user */
    /* A writer that finds its own guesses wrong reads on, notes here what it has learnt, and sets `guessed_wrong`. Its
     * output is discarded, and a new writer gets the same lesson and the same records. */
    Buf *lesson;
    bool guessed_wrong;

    /* The consumer keeps these, for the closing message and the report. */
    uint64_t records;
    uint32_t columns;
};
