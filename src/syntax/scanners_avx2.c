#include "syntax/scanners.h"

#if HAVE_X86_KERNELS
#include <immintrin.h>

#define KERNEL TARGET_AVX2 __attribute__((always_inline)) static inline
#define ENTRY TARGET_AVX2
#define NAMED(scanner) scanner##_avx2

typedef struct {
    __m256i low, high;
} Chunk;

KERNEL Chunk load(const char *p) {
    return (Chunk){_mm256_loadu_si256((const __m256i *)p), _mm256_loadu_si256((const __m256i *)(p + 32))};
}

KERNEL uint64_t bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

KERNEL __m256i are(__m256i bytes, char c) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}

KERNEL __m256i are_digits(__m256i bytes) {
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 10), _mm256_add_epi8(bytes, _mm256_set1_epi8(128 - '0')));
}

KERNEL uint64_t equal(Chunk chunk, char c) {
    return bits(are(chunk.low, c), are(chunk.high, c));
}

KERNEL uint64_t equal_either(Chunk chunk, char c, char d) {
    return bits(_mm256_or_si256(are(chunk.low, c), are(chunk.low, d)),
                _mm256_or_si256(are(chunk.high, c), are(chunk.high, d)));
}

KERNEL uint64_t digits(Chunk chunk) {
    return bits(are_digits(chunk.low), are_digits(chunk.high));
}

KERNEL uint64_t below(Chunk chunk, char c) {
    return bits(_mm256_cmpgt_epi8(_mm256_set1_epi8(c), chunk.low), _mm256_cmpgt_epi8(_mm256_set1_epi8(c), chunk.high));
}

KERNEL Chunk with_digits_zero(Chunk chunk) {
    __m256i zeros = _mm256_set1_epi8('0');
    return (Chunk){_mm256_blendv_epi8(chunk.low, zeros, are_digits(chunk.low)),
                   _mm256_blendv_epi8(chunk.high, zeros, are_digits(chunk.high))};
}

KERNEL uint64_t prefix_xor(uint64_t mask) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)mask), _mm_set1_epi8(-1), 0));
}

KERNEL char *squeeze_sixteen(char *to, __m128i bytes, uint64_t mask) {
    unsigned first = mask & 0xff, second = mask >> 8 & 0xff;
    _mm_storel_epi64((__m128i *)to, _mm_shuffle_epi8(bytes, _mm_loadl_epi64((const __m128i *)&places_of_bits[first])));
    to += __builtin_popcount(first);
    _mm_storel_epi64((__m128i *)to, _mm_shuffle_epi8(_mm_unpackhi_epi64(bytes, bytes),
                                                     _mm_loadl_epi64((const __m128i *)&places_of_bits[second])));
    return to + __builtin_popcount(second);
}

KERNEL void squeeze(char *to, Chunk chunk, uint64_t mask) {
    to = squeeze_sixteen(to, _mm256_castsi256_si128(chunk.low), mask);
    to = squeeze_sixteen(to, _mm256_extracti128_si256(chunk.low, 1), mask >> 16);
    to = squeeze_sixteen(to, _mm256_castsi256_si128(chunk.high), mask >> 32);
    squeeze_sixteen(to, _mm256_extracti128_si256(chunk.high, 1), mask >> 48);
}

/* Eight at a time, whatever their number, to spare the branch predictor. */
KERNEL void put_places(uint32_t *to, uint64_t mask, uint32_t base) {
    for (; mask; to += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            to[i] = base + (uint32_t)_tzcnt_u64(mask);
            __asm__("" ::: "memory"); /* gathering these stores into a vector is slower */
            mask = _blsr_u64(mask);
        }
    }
}

#include "syntax/csv_scan_loop.h"
#include "syntax/json_outline_loop.h"
#endif
