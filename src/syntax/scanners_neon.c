#include "syntax/scanners.h"

#if HAVE_NEON_KERNELS
#include <arm_neon.h>

#define KERNEL __attribute__((always_inline)) static inline
#define ENTRY
#define NAMED(scanner) scanner##_neon

typedef struct {
    uint8x16_t a, b, c, d;
} Chunk;

#define EACH_QUARTER(chunk, function, ...)                                                                             \
    ((Chunk){function((chunk).a, __VA_ARGS__), function((chunk).b, __VA_ARGS__), function((chunk).c, __VA_ARGS__),     \
             function((chunk).d, __VA_ARGS__)})

KERNEL Chunk load(const char *p) {
    const uint8_t *bytes = (const uint8_t *)p;
    return (Chunk){vld1q_u8(bytes), vld1q_u8(bytes + 16), vld1q_u8(bytes + 32), vld1q_u8(bytes + 48)};
}

/* Each byte keeps the bit of its place among eight, and neighbours are then added up. */
KERNEL uint64_t bits(Chunk flags) {
    flags = EACH_QUARTER(flags, vandq_u8, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U)));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(flags.a, flags.b), vpaddq_u8(flags.c, flags.d));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

KERNEL uint8x16_t are_either(uint8x16_t bytes, char c, char d) {
    return vorrq_u8(vceqq_u8(bytes, vdupq_n_u8((uint8_t)c)), vceqq_u8(bytes, vdupq_n_u8((uint8_t)d)));
}

KERNEL uint8x16_t are_digits(uint8x16_t bytes, uint8x16_t zeros) {
    return vcltq_u8(vsubq_u8(bytes, zeros), vdupq_n_u8(10));
}

KERNEL uint8x16_t are_below(uint8x16_t bytes, char c) {
    return vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8((int8_t)c));
}

KERNEL uint8x16_t zero_digits(uint8x16_t bytes, uint8x16_t zeros) {
    return vbslq_u8(are_digits(bytes, zeros), zeros, bytes);
}

KERNEL uint64_t equal(Chunk chunk, char c) {
    return bits(EACH_QUARTER(chunk, vceqq_u8, vdupq_n_u8((uint8_t)c)));
}

KERNEL uint64_t equal_either(Chunk chunk, char c, char d) {
    return bits(EACH_QUARTER(chunk, are_either, c, d));
}

KERNEL uint64_t digits(Chunk chunk) {
    return bits(EACH_QUARTER(chunk, are_digits, vdupq_n_u8('0')));
}

KERNEL uint64_t below(Chunk chunk, char c) {
    return bits(EACH_QUARTER(chunk, are_below, c));
}

KERNEL Chunk with_digits_zero(Chunk chunk) {
    return EACH_QUARTER(chunk, zero_digits, vdupq_n_u8('0'));
}

/* Not every ARM CPU can multiply without carries. */
KERNEL uint64_t prefix_xor(uint64_t mask) {
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2)
        mask ^= mask << shift;
    return mask;
}

/* `counts` has a byte for each eight bytes, which says how many of them stay. */
KERNEL char *squeeze_sixteen(char *to, uint8x16_t bytes, uint64_t mask, uint64_t counts) {
    vst1_u8((uint8_t *)to, vtbl1_u8(vget_low_u8(bytes), vcreate_u8(places_of_bits[mask & 0xff])));
    to += counts & 0xff;
    vst1_u8((uint8_t *)to, vtbl1_u8(vget_high_u8(bytes), vcreate_u8(places_of_bits[mask >> 8 & 0xff])));
    return to + (counts >> 8 & 0xff);
}

KERNEL void squeeze(char *to, Chunk chunk, uint64_t mask) {
    uint64_t counts = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(mask))), 0);
    to = squeeze_sixteen(to, chunk.a, mask, counts);
    to = squeeze_sixteen(to, chunk.b, mask >> 16, counts >> 16);
    to = squeeze_sixteen(to, chunk.c, mask >> 32, counts >> 32);
    squeeze_sixteen(to, chunk.d, mask >> 48, counts >> 48);
}

/* Four at a time, whatever their number, to spare the branch predictor. */
KERNEL void put_places(uint32_t *to, uint64_t mask, uint32_t base) {
    for (; mask; to += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            to[i] = base + (uint32_t)(mask ? __builtin_ctzll(mask) : 64);
            mask &= mask - 1;
        }
    }
}

#include "syntax/csv_scan_loop.h"
#include "syntax/json_outline_loop.h"
#endif
