#include "syntax/scanners.h"

const Scanners scanners_by_vectors[VECTORS_COUNT] = {
    [VECTORS_NONE] = {csv_scan_portable, json_scan_portable, json_outline_portable},
#if HAVE_NEON_KERNELS
    [VECTORS_NEON] = {csv_scan_neon, json_scan_portable, json_outline_neon},
#endif
#if HAVE_X86_KERNELS
    [VECTORS_AVX2] = {csv_scan_avx2, json_scan_avx2, json_outline_avx2},
    [VECTORS_AVX512] = {csv_scan_avx512, json_scan_avx2, json_outline_avx512},
#endif
};

#define PLACE(mask, bit) ((uint64_t)((mask) >> (bit)&1) * (bit) << 8 * __builtin_popcount((mask) & ((1U << (bit)) - 1)))
#define PLACES(m) (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7))
#define FOUR(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define SIXTEEN(m) FOUR(m), FOUR((m) + 4), FOUR((m) + 8), FOUR((m) + 12)
#define SIXTY_FOUR(m) SIXTEEN(m), SIXTEEN((m) + 16), SIXTEEN((m) + 32), SIXTEEN((m) + 48)

const uint64_t places_of_bits[256] = {SIXTY_FOUR(0U), SIXTY_FOUR(64U), SIXTY_FOUR(128U), SIXTY_FOUR(192U)};
