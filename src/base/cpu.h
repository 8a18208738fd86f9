#pragma once

#include <stdbool.h>

#if defined(__x86_64__)
#define HAVE_AVX2_KERNELS 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))
#else
#define HAVE_AVX2_KERNELS 0
#endif

/* Whether functions marked TARGET_AVX2 can run here. */
static inline bool cpu_has_avx2(void) {
#if HAVE_AVX2_KERNELS
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("popcnt");
#else
    return false;
#endif
}
