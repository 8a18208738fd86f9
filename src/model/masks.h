/* Device masks such as HIP_VISIBLE_DEVICES, as ROCm applies them, and the physical GPU behind a GPU_ID. */
#pragma once

#include "model/input.h"

#define UUID_CHARS 48
#define ADDRESS_CHARS 24

/* What is known of a physical GPU on its host. */
typedef struct {
    int64_t index;               /* or -1 */
    char uuid[UUID_CHARS];       /* in lower case, without "GPU-"; perhaps only its start, or empty */
    char address[ADDRESS_CHARS]; /* on the PCI bus, or empty */
} PhysicalGpu;

#define MOST_VISIBLE 64

/* The GPUs that a process's masks leave it, in its own order. */
typedef struct {
    bool masked;
    uint32_t count, after_rocr; /* `after_rocr` is what ROCR_VISIBLE_DEVICES left, or UINT32_MAX if it is unset */
    PhysicalGpu gpus[MOST_VISIBLE];
    char problem[200]; /* the first fault of the masks, or empty */
} Visible;

/* Works out which GPUs the masks leave. `agents`, which may be NULL, tell which index a uuid has. */
void masks_apply(const Str masks[MASK_COUNT], const Agents *agents, Visible *visible);

/* The same, with the source's masks and agents. */
void source_visible(const Source *source, Visible *visible);

/* Reads GPU-<uuid>. */
bool uuid_parse(Str text, char uuid[UUID_CHARS]);
/* Whether one uuid is the start of the other, and neither is empty. */
bool uuids_match(const char *a, const char *b);

/* A set of Signs. */
static inline unsigned part_signs(const Part *part) {
    return part->facts.rare->merged_entry ? part->facts.rare->merged_signs : part->input->facts.trace->signs;
}

/* Whether its GPUs' numbers are indexes into its mask, as in PyTorch's traces on NVIDIA GPUs, and in all of JAX's. */
bool part_counts_within_mask(const Part *part);
/* Whether its GPUs have the driver's node ids, which count the host's CPUs first. */
bool part_has_node_ids(const Part *part);
PhysicalGpu physical_gpu(const Part *part, const Visible *visible, int64_t gpu_id);

#define ADDRESS_COLUMN "GPU_Address"

/* Writes the address of the row's GPU in quotes, as "0000:d1:00.0", if it is known. Needs ADDRESS_CHARS of room. */
char *put_gpu_address(char *to, const Row *row);
