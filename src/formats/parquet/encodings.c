#include "formats/parquet/encodings.h"

#include <endian.h>

/* Deltas come in blocks, and each quarter of a block has its own width. */
#define BLOCK 128
#define QUARTER (BLOCK / 4)

void add_varint(Buf *out, uint64_t value) {
    char *to = buf_reserve(out, 10);
    for (; value > 0x7f; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    buf_commit(out, to);
}

void add_zigzag(Buf *out, int64_t value) {
    add_varint(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void add_little_endian(Buf *out, uint64_t value, size_t bytes) {
    value = htole64(value);
    buf_add(out, &value, bytes);
}

/* `count` is a multiple of 8, and `width` at most 56. */
static void add_bits(Buf *out, const Datum *values, size_t count, unsigned width) {
    char *to = buf_reserve(out, count / 8 * width);
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; width && i < count; i++) {
        word |= values[i].bits << used;
        used += width;
        memcpy(to, &(uint64_t){htole64(word)}, 8);
        to += used / 8;
        word >>= used & ~7U;
        used %= 8;
    }
    buf_commit(out, to);
}

void add_repeated_run(Buf *out, uint64_t value, size_t count, unsigned width) {
    add_varint(out, (uint64_t)count << 1);
    add_little_endian(out, value, (width + 7) / 8);
}

void add_packed_run(Buf *out, Datum *values, size_t count, unsigned width) {
    while (count % 8)
        values[count++].bits = 0;
    add_varint(out, (uint64_t)count / 8 << 1 | 1);
    add_bits(out, values, count, width);
}

/* `values` has one more before the first. */
static void add_delta_block(Buf *out, const Datum *values, size_t count) {
    Datum deltas[BLOCK] = {0};
    int64_t least = INT64_MAX;
    uint64_t all_bits[BLOCK / QUARTER] = {0};
    for (size_t i = 0; i < count; i++) {
        deltas[i].bits = values[i].bits - (values - 1)[i].bits;
        least = MIN(least, (int64_t)deltas[i].bits);
    }
    for (size_t i = 0; i < count; i++)
        deltas[i].bits -= (uint64_t)least;
    add_zigzag(out, least);
    for (size_t quarter = 0; quarter < COUNT_OF(all_bits); quarter++) {
        for (size_t i = 0; i < QUARTER; i++)
            all_bits[quarter] |= deltas[quarter * QUARTER + i].bits;
        buf_add_char(out, (char)bits_needed(all_bits[quarter]));
    }
    for (size_t quarter = 0; quarter < COUNT_OF(all_bits); quarter++)
        add_bits(out, deltas + quarter * QUARTER, QUARTER, bits_needed(all_bits[quarter]));
}

void add_deltas(Buf *out, const Datum *values, size_t count) {
    add_varint(out, BLOCK);
    add_varint(out, BLOCK / QUARTER);
    add_varint(out, count);
    add_zigzag(out, (int64_t)values[0].bits);
    for (size_t done = 1; done < count; done += BLOCK)
        add_delta_block(out, values + done, MIN(count - done, BLOCK));
}
