/* One block with the fixed Huffman codes, and greedy matches from a hash table of the latest places. */
#include "io/plain_deflate.h"

#include "base/number.h"

#define HASH_BITS 13
#define WINDOW 32768
#define LONGEST_MATCH 258
#define END_OF_BLOCK 256

/* Bits in the order in which they are written, the first lowest. */
typedef struct {
    uint16_t bits, count;
} Code;

typedef struct {
    Code literals[256], lengths[LONGEST_MATCH + 1];
    uint8_t distances[30];
} Codes;

typedef struct {
    char *to;
    uint64_t pending;
    unsigned count; /* of pending bits */
} Bits;

static uint16_t reversed(unsigned code, unsigned count) {
    unsigned bits = 0;
    for (unsigned i = 0; i < count; i++)
        bits = bits << 1 | (code >> i & 1);
    return (uint16_t)bits;
}

static Code fixed_code(unsigned symbol) {
    return symbol < 144   ? (Code){reversed(0x30 + symbol, 8), 8}
           : symbol < 256 ? (Code){reversed(0x190 + symbol - 144, 9), 9}
           : symbol < 280 ? (Code){reversed(symbol - 256, 7), 7}
                          : (Code){reversed(0xc0 + symbol - 280, 8), 8};
}

static unsigned top_bit(unsigned value) {
    return 31 - (unsigned)__builtin_clz(value);
}

static void make_codes(Codes *codes) {
    for (unsigned byte = 0; byte < COUNT_OF(codes->literals); byte++)
        codes->literals[byte] = fixed_code(byte);
    for (unsigned above = 0; above + 3 < LONGEST_MATCH; above++) {
        unsigned extra = top_bit(above | 4) - 2;
        Code code = fixed_code(257 + 4 * extra + (above >> extra));
        codes->lengths[above + 3] =
            (Code){(uint16_t)(code.bits | (above & ((1U << extra) - 1)) << code.count), (uint16_t)(code.count + extra)};
    }
    codes->lengths[LONGEST_MATCH] = fixed_code(285);
    for (unsigned symbol = 0; symbol < COUNT_OF(codes->distances); symbol++)
        codes->distances[symbol] = (uint8_t)reversed(symbol, 5);
}

/* Up to 56 bits. Always touches eight bytes. */
static inline void put_bits(Bits *bits, uint64_t value, unsigned count) {
    uint64_t word = bits->pending | value << bits->count, stored = load_little_endian((const char *)&word);
    memcpy(bits->to, &stored, sizeof stored);
    count += bits->count;
    bits->to += count / 8;
    bits->pending = word >> (count & ~7U);
    bits->count = count & 7;
}

static inline void put_code(Bits *bits, Code code) {
    put_bits(bits, code.bits, code.count);
}

static inline void put_match(Bits *bits, const Codes *codes, size_t length, size_t distance) {
    unsigned above = (unsigned)distance - 1, extra = top_bit(above | 2) - 1;
    uint64_t far = codes->distances[2 * extra + (above >> extra)] | (above & ((1U << extra) - 1)) << 5;
    Code code = codes->lengths[length];
    put_bits(bits, code.bits | far << code.count, code.count + 5U + extra);
}

/* At most `most`, rounded down to eight bytes, which may be read at both places. */
static inline size_t match_length(const char *a, const char *b, size_t most) {
    size_t length = 0;
    for (; length + 8 <= most; length += 8) {
        uint64_t difference = load_little_endian(a + length) ^ load_little_endian(b + length);
        if (difference)
            return length + (size_t)__builtin_ctzll(difference) / 8;
    }
    return length;
}

static Bits put_piece(Bits bits, const Codes *codes, Str in) {
    uint32_t latest[1 << HASH_BITS] = {0};
    size_t i = 0;
    while (i + 8 <= in.len) {
        uint32_t start = (uint32_t)load_little_endian(in.at + i),
                 *slot = &latest[start * 0x9e3779b1U >> (32 - HASH_BITS)];
        size_t earlier = *slot;
        *slot = (uint32_t)i;
        if ((uint32_t)load_little_endian(in.at + earlier) == start && i - earlier - 1 < WINDOW) {
            size_t length = match_length(in.at + earlier, in.at + i, MIN(in.len - i, LONGEST_MATCH));
            put_match(&bits, codes, length, i - earlier);
            i += length;
        } else {
            put_code(&bits, codes->literals[start & 255]);
            i++;
        }
    }
    for (; i < in.len; i++)
        put_code(&bits, codes->literals[(unsigned char)in.at[i]]);
    return bits;
}

void plain_deflate(const Str *pieces, size_t count, Buf *out) {
    Codes codes;
    make_codes(&codes);
    size_t room = 16;
    for (size_t i = 0; i < count; i++)
        room += pieces[i].len + pieces[i].len / 8 + 1;
    Bits bits = {.to = buf_reserve(out, room)};
    put_bits(&bits, 3, 3); /* the last block, with fixed codes */
    for (size_t i = 0; i < count; i++)
        bits = put_piece(bits, &codes, pieces[i]);
    put_code(&bits, fixed_code(END_OF_BLOCK));
    buf_commit(out, bits.to + (bits.count > 0));
}
