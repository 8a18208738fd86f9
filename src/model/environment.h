/* The little that is kept of a recorded environment. The rest may hold secrets, and is never stored. */
#pragma once

#include "base/arena.h"

/* Who wrote some records. */
typedef struct {
    Str host;          /* empty if unknown */
    int64_t rank, pid; /* -1 if unknown */
} Identity;
#define UNKNOWN_IDENTITY ((Identity){.rank = -1, .pid = -1})

typedef enum { MASK_ROCR, MASK_HIP, MASK_CUDA, MASK_COUNT } MaskKind;

extern const char *const mask_variables[MASK_COUNT];

/* All zeros means that nothing is known. */
typedef struct {
    Str masks[MASK_COUNT]; /* `at` is NULL if the variable is not set */
    int64_t world_size;
    bool registers_library;               /* ROCPROFILER_REGISTER_LIBRARY is set */
    uint8_t rank_worth, world_size_worth; /* the precedence of the variables that gave the rank and the world size */
} Environment;

/* Whether its rank is SLURM_PROCID, which the workers of one Slurm task all inherit. */
static inline bool rank_is_slurms(const Environment *environment) {
    return environment->rank_worth == 1;
}

/* Takes one recorded variable into `environment` and `who->rank`, or ignores it. */
void environment_take(Environment *environment, Identity *who, Arena *arena, Str name, Str value);
