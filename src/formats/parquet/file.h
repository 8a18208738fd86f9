/* A Parquet file that many threads fill at once.
 *
 * Rows get their places in order, in slabs of some thousand rows. Any thread then fills in their values. Each column of
 * a full slab becomes a page, and all threads that come by share that work, one slab after another. A row group is held
 * as compressed pages until it is whole. Only the rows decide where slabs and groups end, so the bytes depend neither
 * on the threads nor on the input's blocks. */
#pragma once

#include "formats/parquet/values.h"
#include "io/output.h"

typedef struct ParquetFile ParquetFile;
typedef struct Slab Slab;

/* The places of some rows that follow one another. */
typedef struct {
    Slab *slab;
    size_t first, count;
    Arena *text;
} Places;

/* The bytes go to `output` or to `memory`; with neither, the cells are only checked. `misfits` is what is known of each
 * column's cells, and decides its type. */
ParquetFile *parquet_open(const Columns *columns, const Misfits *misfits, Output *output, Buf *memory);
void parquet_close(ParquetFile *file);

/* Makes places for the next rows: for at least the first of them. `sizes` bound the text in each. */
Places parquet_reserve(ParquetFile *file, const size_t *sizes, size_t count);
/* These two are safe from any thread. Fill each column once, then commit. With `are_alike`, one cell stands for all. */
void parquet_fill(ParquetFile *file, Places places, size_t column, const Str *cells, bool are_alike);
void parquet_commit(ParquetFile *file, Places places);
/* False once writing has failed. */
bool parquet_check(ParquetFile *file, Error *error);

/* Writes the rest, once all places are committed. */
bool parquet_finish(ParquetFile *file, Error *error);
/* Whether each column's type has held all its cells; if not, the file is useless. Adds to `misfits` what they showed.
 */
bool parquet_types_held(const ParquetFile *file, Misfits *misfits);
