/* The ways in which Parquet packs integers. */
#pragma once

#include "base/buf.h"
#include "formats/parquet/values.h"

/* By their numbers in parquet.thrift. */
typedef enum { ENCODED_PLAIN = 0, ENCODED_RUNS = 3, ENCODED_DELTAS = 5, ENCODED_INDICES = 8 } PageEncoding;

/* add_deltas() takes values that are less than this far apart. */
#define DELTA_RANGE ((uint64_t)1 << 55)

void add_varint(Buf *out, uint64_t value);
void add_zigzag(Buf *out, int64_t value);
void add_little_endian(Buf *out, uint64_t value, size_t bytes);

static inline unsigned bits_needed(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The two kinds of run in the hybrid of run lengths and bit packing. Only the last run may be a packed one. Its array
 * needs room for 7 more values. */
void add_repeated_run(Buf *out, uint64_t value, size_t count, unsigned width);
void add_packed_run(Buf *out, Datum *values, size_t count, unsigned width);

void add_deltas(Buf *out, const Datum *values, size_t count);
