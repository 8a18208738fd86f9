/* Reads a file, or one part of it, as a series of batches. */
#pragma once

#include "convert/pairs.h"
#include "model/plan.h"
#include "model/reader.h"
#include "options/run.h"

struct BlockReader {
    Input *input;
    Part *part;  /* NULL: all of the file */
    bool counts; /* this reading gives the file's totals */
    JoinPlan *join;
    uint32_t join_input;

    /* For block_reader_cut(). */
    Stream stream;
    Cursor cursor;
    Buf carry;
    uint64_t first_file_offset;
    bool opened, exhausted, is_put_off;

    /* For block_reader_confirm(). */
    Buf tail; /* the start of a record that the last batch could not finish */
    size_t retry_at;
    bool begun, abandoned;
    Pairs pairs;
    size_t window_ends;                   /* see seams.h */
    bool has_placed_copies, awaits_arrow; /* see host_copies.h */
    int64_t copy_time;
};

typedef VEC(BlockReader) BlockReaders;

/* Decodes the batch's block, and does whatever else can be done on any thread before it is confirmed. */
typedef void Decode(Batch *batch);

BlockReader *block_readers_add(BlockReaders *readers, Input *input, Part *part);
/* About how many bytes of file the reader will read. */
uint64_t block_reader_size(const BlockReader *reader);
/* How much one reading covers. All zeros is nothing. */
typedef struct {
    size_t files;
    uint64_t bytes;
    const Input *last;
} ReadingSize;
void reading_size_add(ReadingSize *size, const BlockReader *reader);
/* From 0 to about 1, or -1 before its first block. */
double block_reader_progress(const BlockReader *reader);

/* Fills the batch with the next block, up to a guessed record boundary. Damage is left in the batch's `error`. */
bool block_reader_cut(const Run *run, BlockReader *reader, Batch *batch);
/* A small file is one block, which any thread can read. For such a file this stands in for block_reader_cut() and
 * returns true. The batch is then empty until block_reader_catch_up(), which does nothing for other batches. */
bool block_reader_put_off(const Run *run, BlockReader *reader, Batch *batch);
bool block_reader_catch_up(const Run *run, Batch *batch);
/* In order, after `decode`: decodes again if the guess was wrong, reports faults, and adds up the file's totals. */
bool block_reader_confirm(Batch *batch, Decode *decode);

/* Runs the stages over the run's batches. */
bool block_readers_run(Run *run, const Stage *stages, size_t count, void *context);
void block_readers_free(BlockReaders *readers);
