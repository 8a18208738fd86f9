#include "model/environment.h"

#include "base/number.h"

const char *const mask_variables[MASK_COUNT] = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};

/* Launchers nest, as torchrun does under srun, so the innermost comes last and wins. */
static const char *const launchers[][2] = {
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"PMIX_RANK", ""},
    {"PALS_RANKID", ""},
    {"PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"RANK", "WORLD_SIZE"},
};

void environment_take(Environment *environment, Identity *who, Arena *arena, Str name, Str value) {
    int64_t number = 0;
    for (uint8_t worth = 1; worth <= COUNT_OF(launchers) && name.len && parse_digits(value, &number); worth++) {
        if (str_is(name, launchers[worth - 1][0]) && worth >= environment->rank_worth) {
            who->rank = number;
            environment->rank_worth = worth;
        } else if (str_is(name, launchers[worth - 1][1]) && worth >= environment->world_size_worth) {
            environment->world_size = number;
            environment->world_size_worth = worth;
        }
    }
    for (MaskKind kind = 0; kind < MASK_COUNT; kind++)
        if (str_is(name, mask_variables[kind]))
            environment->masks[kind] = arena_copy(arena, value);
    environment->registers_library |= str_is(name, "ROCPROFILER_REGISTER_LIBRARY") && value.len;
}
