#include "syntax/scanners.h"

#if HAVE_X86_KERNELS
#include <immintrin.h>

#define KERNEL TARGET_AVX512 __attribute__((always_inline)) static inline
#define ENTRY TARGET_AVX512
#define NAMED(scanner) scanner##_avx512

typedef __m512i Chunk;

KERNEL Chunk load(const char *p) {
    return _mm512_loadu_si512(p);
}

KERNEL uint64_t equal(Chunk chunk, char c) {
    return _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8(c));
}

KERNEL uint64_t equal_either(Chunk chunk, char c, char d) {
    return equal(chunk, c) | equal(chunk, d);
}

KERNEL uint64_t digits(Chunk chunk) {
    return _mm512_cmplt_epu8_mask(_mm512_sub_epi8(chunk, _mm512_set1_epi8('0')), _mm512_set1_epi8(10));
}

KERNEL uint64_t below(Chunk chunk, char c) {
    return _mm512_cmplt_epi8_mask(chunk, _mm512_set1_epi8(c));
}

KERNEL Chunk with_digits_zero(Chunk chunk) {
    return _mm512_mask_mov_epi8(chunk, digits(chunk), _mm512_set1_epi8('0'));
}

KERNEL uint64_t prefix_xor(uint64_t mask) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)mask), _mm_set1_epi8(-1), 0));
}

/* On AMD's CPUs, compressing straight into memory is very slow, and the zeroing form waits for its old register. */
KERNEL Chunk compress(Chunk chunk, uint64_t mask) {
    return _mm512_mask_compress_epi8(chunk, mask, chunk);
}

KERNEL void squeeze(char *to, Chunk chunk, uint64_t mask) {
    _mm512_storeu_si512(to, compress(chunk, mask));
}

KERNEL void put_places(uint32_t *to, uint64_t mask, uint32_t base) {
    Chunk places =
        compress(_mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                                  0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100),
                 mask);
    for (int left = __builtin_popcountll(mask);; left -= 16, to += 16) {
        _mm512_storeu_si512(
            to, _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(places)), _mm512_set1_epi32((int)base)));
        if (LIKELY(left <= 16))
            return;
        places = _mm512_alignr_epi32(places, places, 4);
    }
}

#include "syntax/csv_scan_loop.h"
#include "syntax/json_outline_loop.h"
#endif
