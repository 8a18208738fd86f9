/* Reads a file, or one part of it, as a series of batches. */
#pragma once

#include "convert/pairs.h"
#include "read/reader.h"
#include "run/run.h"

struct Feed {
    Input *input;
    Part *part;  /* NULL: all of the file */
    bool counts; /* this reading gives the file's totals */
    TableSet wanted;
    Assembly *assembly;
    uint32_t leg;

    /* For feed_cut(). */
    Stream stream;
    Cursor cursor;
    Buf carry;
    uint64_t first_file_offset;
    bool opened, exhausted;

    /* For feed_confirm(). */
    Buf tail; /* the start of a record that the last batch could not finish */
    size_t retry_at;
    bool begun, abandoned;
    Pairs pairs;
};

typedef VEC(Feed) Feeds;

/* Decodes the batch's block, and does whatever else can be done on any thread before it is confirmed. */
typedef void Decode(Batch *batch);

Feed *feeds_add(Feeds *feeds, Input *input, Part *part);
/* About how many bytes of file the feed will read. */
uint64_t feed_size(const Feed *feed);
/* From 0 to about 1, or -1 before its first block. */
double feed_progress(const Feed *feed);

/* Fills the batch with the next block, up to a guessed record boundary. Damage is left in the batch's `error`. */
bool feed_cut(const Run *run, Feed *feed, Batch *batch);
/* In order, after `decode`: decodes again if the guess was wrong, reports faults, and adds up the file's totals. */
bool feed_confirm(Batch *batch, Decode *decode);

/* Runs the stages over the run's batches. */
bool feeds_run(Run *run, const Stage *stages, size_t count, void *context);
void feeds_free(Feeds *feeds);
