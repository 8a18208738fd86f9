/* One column's values in one row group, as compressed pages. */
#pragma once

#include "formats/parquet/encodings.h"

/* What chunk_add() takes at a time. */
#define MOST_PAGE_ROWS 8192
/* The most bytes of a text that its column's statistics hold. */
#define MOST_BOUND 256

/* The distinct values so far, numbered in order of first appearance. */
typedef struct {
    VEC(Datum) numbers;
    uint16_t *slots; /* each is 0, or 1 plus the place in `numbers` */
    unsigned slot_bits;
    Names texts;
    uint32_t used; /* the entries that pages refer to */
    bool is_given_up;
} Dictionary;

/* All zeros is empty. */
typedef struct {
    Buf dictionary_page, pages;
    uint64_t unpacked_size; /* of both */
    unsigned encodings;     /* a bit for each PageEncoding */
    size_t values, nulls;
    size_t waiting_nulls; /* those at the end, which are in no page yet */
    Dictionary dictionary;

    bool has_bounds, has_nan, has_bad_utf8;
    uint64_t least, most;      /* of numbers, as order_key() gives them */
    Buf least_text, most_text; /* each is cut off one byte past MOST_BOUND */
} Chunk;

/* One thread's scratch space. All zeros is new. */
typedef struct {
    Buf page, packed;
    VEC(Datum) codes;
    VEC(uint32_t) missed; /* the values that a dictionary's first slot did not hold */
    struct ZSTD_CCtx_s *zstd;
} PageScratch;

/* Adds the next `rows` cells, whose `values` it overwrites. The dictionary stays within `most_entries`, below 2^16. */
void chunk_add(Chunk *chunk, Storage storage, Datum *values, const bool *present, size_t rows, size_t most_entries,
               PageScratch *scratch);
/* Writes the last page and the dictionary's. */
void chunk_finish(Chunk *chunk, Storage storage, PageScratch *scratch);
void chunk_free(Chunk *chunk);
void page_scratch_free(PageScratch *scratch);

/* Maps a number's bits to a key that sorts as the number does, and back. */
#define SIGN_BIT ((uint64_t)1 << 63)
static inline uint64_t order_key(Storage storage, uint64_t bits) {
    return storage == AS_UINT ? bits : storage == AS_DOUBLE && bits >= SIGN_BIT ? ~bits : bits ^ SIGN_BIT;
}
static inline uint64_t bits_of_key(Storage storage, uint64_t key) {
    return storage == AS_UINT ? key : storage == AS_DOUBLE && key < SIGN_BIT ? ~key : key ^ SIGN_BIT;
}
