#include "syntax/csv_scan.h"

#if HAVE_AVX2_KERNELS
#include <immintrin.h>

/* One bit for each of 64 bytes. */
typedef struct {
    uint64_t quote, separator, line_end, digit, point, nul;
} Classes;

TARGET_AVX2 static inline __m256i equals(__m256i bytes, char c) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}

TARGET_AVX2 static inline uint64_t bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

TARGET_AVX2 static inline __m256i digits(__m256i bytes) {
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 10), _mm256_add_epi8(bytes, _mm256_set1_epi8(128 - '0')));
}

/* A byte is CR or LF if it equals what its low four bits look up. */
TARGET_AVX2 static inline __m256i line_ends(__m256i bytes) {
    __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', 0, 0));
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
}

TARGET_AVX2 static inline Classes classify(const char *p, char separator) {
    __m256i a = _mm256_loadu_si256((const __m256i *)p), b = _mm256_loadu_si256((const __m256i *)(p + 32));
    return (Classes){
        .quote = bits(equals(a, '"'), equals(b, '"')),
        .separator = bits(equals(a, separator), equals(b, separator)),
        .line_end = bits(line_ends(a), line_ends(b)),
        .digit = bits(digits(a), digits(b)),
        .point = bits(equals(a, '.'), equals(b, '.')),
        .nul = bits(equals(a, 0), equals(b, 0)),
    };
}

/* Each bit becomes the parity of the bits up to it. */
TARGET_AVX2 static inline uint64_t prefix_xor(uint64_t mask) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)mask), _mm_set1_epi8(-1), 0));
}

/* Writes cuts eight at a time, whatever their number, to spare the branch predictor. */
TARGET_AVX2 static inline void put_cuts(uint32_t *cuts, uint64_t ends, uint32_t base) {
    for (; ends; cuts += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            cuts[i] = base + (uint32_t)_tzcnt_u64(ends);
            __asm__("" ::: "memory"); /* gathering these stores into a vector is slower */
            ends = _blsr_u64(ends);
        }
    }
}

TARGET_AVX2 CsvShape csv_scan_avx2(Str text, char separator, uint32_t cells, uint32_t *cuts) {
    /* The state at the end of the previous 64 bytes. */
    uint64_t was_inside = 0, was_end = 1, was_close = 0, was_fraction = 0;
    uint64_t odd = 0;
    uint32_t count = 0;
    cuts[0] = 0;
    for (size_t offset = 0; offset < text.len && count < cells; offset += 64) {
        const char *p = text.at + offset;
        Classes is = classify(p, separator);
        if (was_inside && !(is.quote | is.nul))
            continue;
        uint64_t present = _bzhi_u64(UINT64_MAX, (unsigned)MIN(text.len - offset, 64));
        uint64_t inside = prefix_xor(is.quote) ^ was_inside; /* with the opening quote, without the closing one */
        uint64_t last = is.line_end & ~inside & present;
        uint64_t record = _blsmsk_u64(last) & present;
        uint64_t ends = (is.separator | is.line_end) & ~inside & record;
        uint64_t open = is.quote & inside, close = is.quote & ~inside;
        uint64_t starts = ends << 1 | was_end, after_close = close << 1 | was_close;
        if (((open & ~starts & ~after_close) | (after_close & ~ends & ~open) | is.nul) & record)
            return CSV_IRREGULAR;

        uint64_t bare = ~(inside | close | ends) & record, points = is.point & bare, past_fraction = 0;
        /* Adding carries the bit after a point along the digits that follow, to where a second point would be. */
        was_fraction = __builtin_add_overflow(points << 1 | was_fraction, is.digit, &past_fraction) | points >> 63;
        odd |= (bare & ~(is.digit | is.point)) | (points & (starts | past_fraction));
        for (uint64_t quoted = open & starts & record; quoted; quoted = _blsr_u64(quoted)) {
            char first = p[_tzcnt_u64(quoted) + 1];
            odd |= !is_letter(first) && first != '_';
        }

        put_cuts(cuts + count + 1, ends, (uint32_t)offset + 1);
        count += (uint32_t)_mm_popcnt_u64(ends);
        if (last)
            return count != cells ? CSV_IRREGULAR : odd ? CSV_ODD : CSV_PLAIN;
        was_inside = (uint64_t)((int64_t)inside >> 63);
        was_end = ends >> 63;
        was_close = close >> 63;
    }
    return CSV_IRREGULAR;
}
#endif
