#include "syntax/scanners.h"

#if HAVE_X86_KERNELS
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

#define SHORT_STRING 16

/* Each token waits for the length of the one before. Most strings are short keys that repeat from event to event, so a
 * predicted branch on each byte gives their length sooner than a vector does. */
KERNEL size_t copy_plain(const char *p, char *to) {
    memcpy(to, p, SHORT_STRING);
#pragma GCC unroll 16
    for (size_t i = 0; i < SHORT_STRING; i++)
        if (!json_plain_bytes[(unsigned char)p[i]])
            return i;
    for (size_t done = SHORT_STRING;; done += 32) {
        __m256i bytes = load(p + done);
        _mm256_storeu_si256((__m256i *)(to + done), bytes);
        __m256i quotes = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                         _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        /* As signed numbers, bytes outside ASCII are below a space too. */
        uint32_t stops =
            (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(quotes, _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes)));
        if (stops)
            return done + _tzcnt_u32(stops);
    }
}

#include "syntax/json_grammar.h"
#endif
