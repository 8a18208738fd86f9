/* Which vector instructions this CPU has. Each vector kernel has a portable twin, which the tests compare it with. */
#pragma once

#include <stdbool.h>

#if defined(__x86_64__)
#define HAVE_X86_KERNELS 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi2,avx2,bmi,bmi2,pclmul,popcnt")))
#else
#define HAVE_X86_KERNELS 0
#endif

#if defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HAVE_NEON_KERNELS 1
#else
#define HAVE_NEON_KERNELS 0
#endif

typedef enum { VECTORS_NONE, VECTORS_NEON, VECTORS_AVX2, VECTORS_AVX512, VECTORS_COUNT } Vectors;

/* The best that this CPU runs. One with AVX-512 also has AVX2. */
static inline Vectors cpu_vectors(void) {
#if HAVE_X86_KERNELS
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("popcnt"))
        return VECTORS_NONE;
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2") ? VECTORS_AVX512 : VECTORS_AVX2;
#else
    return HAVE_NEON_KERNELS ? VECTORS_NEON : VECTORS_NONE;
#endif
}

static inline bool cpu_runs(Vectors vectors) {
    return !vectors || vectors == cpu_vectors() || (vectors == VECTORS_AVX2 && cpu_vectors() == VECTORS_AVX512);
}
