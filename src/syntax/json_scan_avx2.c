#include "syntax/json_scan.h"

#if HAVE_AVX2_KERNELS
#include <immintrin.h>

#define KERNEL TARGET_AVX2 __attribute__((always_inline)) static inline
#define SCANNER TARGET_AVX2 JsonStatus json_scan_avx2

KERNEL __m256i load(const char *p) {
    return _mm256_loadu_si256((const __m256i *)p);
}

KERNEL const char *skip_space(const char *p) {
    /* A byte is whitespace if it equals what its low four bits look up. */
    __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, 0, '\r', 0, 0));
    for (;; p += 32) {
        uint32_t others =
            ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, load(p)), load(p)));
        if (LIKELY(others))
            return p + _tzcnt_u32(others);
    }
}

/* Each token waits for the length of the one before, and most are short, so the next two kernels use half vectors,
 * whose results come sooner. Their constants are volatile, or GCC builds each anew for every token. */
#define SPLAT(c)                                                                                                       \
    { c, c, c, c, c, c, c, c, c, c, c, c, c, c, c, c }
static const volatile __v16qi quote = SPLAT('"'), backslash = SPLAT('\\'), space = SPLAT(' ');
static const volatile __v16qi zero_to_lowest = SPLAT(128 - '0'), shifted_nine = SPLAT(-128 + 9);

KERNEL const char *skip_digits(const char *p) {
    for (;; p += 16) {
        __m128i shifted = _mm_add_epi8(_mm_loadu_si128((const __m128i *)p), (__m128i)zero_to_lowest);
        uint32_t others = (uint32_t)_mm_movemask_epi8(_mm_cmpgt_epi8(shifted, (__m128i)shifted_nine));
        if (LIKELY(others))
            return p + _tzcnt_u32(others);
    }
}

KERNEL size_t copy_plain(const char *p, char *to) {
    for (size_t done = 0;; done += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(p + done));
        _mm_storeu_si128((__m128i *)(to + done), bytes);
        __m128i quotes = _mm_or_si128(_mm_cmpeq_epi8(bytes, (__m128i)quote), _mm_cmpeq_epi8(bytes, (__m128i)backslash));
        /* As signed numbers, bytes outside ASCII are below a space too. */
        uint32_t stops = (uint32_t)_mm_movemask_epi8(_mm_or_si128(quotes, _mm_cmpgt_epi8((__m128i)space, bytes)));
        if (LIKELY(stops))
            return done + _tzcnt_u32(stops);
    }
}

#include "syntax/json_grammar.h"
#endif
