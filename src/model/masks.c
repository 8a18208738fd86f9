#include "model/masks.h"

#include "model/ids.h"

#include <inttypes.h>
#include <stdio.h>

bool uuid_parse(Str text, char uuid[UUID_CHARS]) {
    if (!str_strip_prefix(&text, "GPU-") || !text.len || text.len >= UUID_CHARS)
        return false;
    for (size_t i = 0; i < text.len; i++) {
        uuid[i] = to_lower(text.at[i]);
        if (!is_digit(uuid[i]) && (uuid[i] < 'a' || uuid[i] > 'f') && uuid[i] != '-')
            return false;
    }
    uuid[text.len] = '\0';
    return true;
}

bool uuids_match(const char *a, const char *b) {
    return *a && *b && !strncmp(a, b, MIN(strlen(a), strlen(b)));
}

static void put_uuid(char uuid[UUID_CHARS], const Agent *agent) {
    if (agent->uuid)
        snprintf(uuid, UUID_CHARS, "%016" PRIx64, agent->uuid);
}

/* Reads one entry of a mask: an index, or a uuid. False if it is neither, or if the uuid fits several agents. */
static bool parse_entry(Str text, const Agents *agents, PhysicalGpu *gpu) {
    *gpu = (PhysicalGpu){.index = -1};
    if (parse_digits(text, &gpu->index))
        return true;
    if (!uuid_parse(text, gpu->uuid))
        return false;
    PhysicalGpu typed = *gpu;
    int matches = 0;
    for (size_t i = 0; agents && i < agents->len; i++) {
        char known[UUID_CHARS] = "";
        put_uuid(known, &agents->at[i]);
        if (agents->at[i].is_gpu && uuids_match(typed.uuid, known)) {
            gpu->index = agents->at[i].gpu_id;
            put_uuid(gpu->uuid, &agents->at[i]);
            matches++;
        }
    }
    return matches < 2;
}

static bool same_gpu(const PhysicalGpu *a, const PhysicalGpu *b) {
    return (a->index >= 0 && a->index == b->index) || uuids_match(a->uuid, b->uuid);
}

static const PhysicalGpu *find(const Visible *visible, const PhysicalGpu *gpu) {
    for (uint32_t i = 0; i < visible->count; i++)
        if (same_gpu(&visible->gpus[i], gpu))
            return &visible->gpus[i];
    return NULL;
}

/* HIP's mask counts among the GPUs that ROCr's mask left. Finds the entry's GPU there, or returns false. */
static bool index_into(const Visible *left, PhysicalGpu *gpu) {
    if (!*gpu->uuid) {
        bool within = gpu->index < left->count;
        *gpu = within ? left->gpus[gpu->index] : *gpu;
        return within;
    }
    /* A uuid may be that of any GPU that is known only by its index. */
    bool could_be = find(left, gpu);
    for (uint32_t i = 0; i < left->count; i++)
        could_be |= !*left->gpus[i].uuid && gpu->index < 0;
    return could_be;
}

static void apply_one(MaskKind kind, Str mask, const Agents *agents, Visible *visible) {
    const Visible left = *visible;
    const char *fault = NULL;
    Str entry = {0};
    visible->masked = true;
    visible->count = 0;
    /* These are the usual ways to ask for no GPU. */
    if (!str_trim(mask).len || str_is(mask, "-1") || str_is(mask, "NoDevFiles"))
        return;
    for (Str rest = mask; !fault && visible->count < MOST_VISIBLE && str_split(&rest, ',', &entry);) {
        PhysicalGpu gpu;
        entry = str_trim(entry);
        if (!entry.len && !rest.at)
            break;
        if (!parse_entry(entry, agents, &gpu))
            fault = "is invalid";
        else if (left.masked && !index_into(&left, &gpu))
            fault = "asks for more than ROCR_VISIBLE_DEVICES leaves";
        else if (!find(visible, &gpu))
            visible->gpus[visible->count++] = gpu;
        else if (kind == MASK_ROCR)
            fault = "repeats a GPU";
    }
    /* The entry itself is not quoted: it comes from an environment, and could be anything. */
    if (fault && !*visible->problem)
        snprintf(visible->problem, sizeof visible->problem, "entry %u of %s %s, which ends the list",
                 visible->count + 1, mask_variables[kind], fault);
}

void masks_apply(const Str masks[MASK_COUNT], const Agents *agents, Visible *visible) {
    visible->masked = false;
    visible->count = 0;
    visible->problem[0] = '\0';
    if (masks[MASK_ROCR].at)
        apply_one(MASK_ROCR, masks[MASK_ROCR], agents, visible);
    visible->after_rocr = visible->masked ? visible->count : UINT32_MAX;
    MaskKind second = masks[MASK_HIP].at ? MASK_HIP : MASK_CUDA;
    if (masks[second].at)
        apply_one(second, masks[second], agents, visible);
}

void source_visible(const Source *source, Visible *visible) {
    masks_apply(source->masks, source->parts.at[0]->plan.gpus, visible);
}

bool part_counts_within_mask(const Part *part) {
    return (part_signs(part) & SIGN_CUDA) || part->input->facts.trace->lacks_pid;
}

/* Before 2025, PyTorch recorded no version, and had only roctracer. */
bool part_has_node_ids(const Part *part) {
    return (part_signs(part) & (SIGN_AMD | SIGN_ROCTRACER)) && !(part_signs(part) & (SIGN_CUDA | SIGN_ROCPROFILER_SDK));
}

static const Agent *part_agent(const Part *part, int64_t gpu_id) {
    for (size_t i = 0; part->plan.gpus && i < part->plan.gpus->len; i++)
        if (part->plan.gpus->at[i].is_gpu && part->plan.gpus->at[i].gpu_id == gpu_id)
            return &part->plan.gpus->at[i];
    return NULL;
}

static char *put_hex(char *to, uint64_t value, int digits, char after) {
    while (digits < 8 && value >> 4 * digits)
        digits++;
    while (digits--)
        *to++ = "0123456789abcdef"[value >> 4 * digits & 15];
    *to = after;
    return to + (after != '\0');
}

static char *put_pci_address(char *to, const Agent *agent) {
    to = put_hex(put_hex(to, agent->pci_domain, 4, ':'), agent->pci_location >> 8 & 0xff, 2, ':');
    return put_hex(put_hex(to, agent->pci_location >> 3 & 0x1f, 2, '.'), agent->pci_location & 7, 1, '\0');
}

char *put_gpu_address(char *to, const Row *row) {
    const Agent *agent = part_agent(row->part, row_gpu(row));
    if (!agent || !agent->pci_location)
        return to;
    *to = '"';
    to = put_pci_address(to + 1, agent);
    *to = '"';
    return to + 1;
}

/* On ROCm a recorded id is physical already. On CUDA it counts within the mask. */
PhysicalGpu physical_gpu(const Part *part, const Visible *visible, int64_t gpu_id) {
    if (part_counts_within_mask(part) && visible->masked)
        return gpu_id < visible->count ? visible->gpus[gpu_id] : (PhysicalGpu){.index = -1};
    PhysicalGpu gpu = {.index = gpu_id};
    const PhysicalGpu *listed = visible->count == 1 ? &visible->gpus[0] : find(visible, &gpu);
    if (listed)
        memcpy(gpu.uuid, listed->uuid, sizeof gpu.uuid);
    const Agent *agent = part_agent(part, gpu_id);
    if (agent)
        put_uuid(gpu.uuid, agent);
    if (agent && agent->pci_location)
        put_pci_address(gpu.address, agent);
    return gpu;
}
