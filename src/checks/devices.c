/* Findings about which GPUs the processes had. */
#include "checks/checks.h"
#include "model/ids.h"
#include "model/masks.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#define MOST_CPU_NODES 16

/* The GPU's index among all of the host's, or -1 where the part cannot tell. */
static int64_t host_index(const Part *part, const Visible *visible, int64_t gpu_id) {
    if (!part->plan.gpus)
        return part_tally(part).gpus & gpu_bit(gpu_id) ? gpu_id : -1;
    /* An agent file may list only what ROCr's mask leaves. */
    int64_t listed = 0, position = -1;
    VEC_EACH (agent, *part->plan.gpus) {
        position = agent->is_gpu && agent->gpu_id == gpu_id ? listed : position;
        listed += agent->is_gpu;
    }
    return visible->after_rocr != UINT32_MAX && listed <= visible->after_rocr ? -1 : position;
}

/* The trace does not say how many CPU nodes its host has, so any number will do that fits all of its GPUs. */
static bool fits_as_node_ids(const Part *part, const Visible *visible) {
    uint64_t allowed = 0;
    for (uint32_t i = 0; i < visible->count; i++)
        allowed |= gpu_bit(visible->gpus[i].index);
    for (int cpus = 0; part_has_node_ids(part) && cpus <= MOST_CPU_NODES; cpus++)
        if (!(part_tally(part).gpus & ~(allowed << cpus)))
            return true;
    return false;
}

static bool is_outside(const Part *part, const Visible *visible, int64_t gpu_id) {
    if (part_counts_within_mask(part) || !visible->count)
        return gpu_id >= visible->count;
    int64_t index = host_index(part, visible, gpu_id);
    for (uint32_t i = 0; i < visible->count; i++)
        if (visible->gpus[i].index < 0 || visible->gpus[i].index == (*visible->gpus[i].uuid ? gpu_id : index))
            return false;
    return index >= 0 && !fits_as_node_ids(part, visible);
}

void check_bad_device_mask(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources) {
        Visible visible;
        source_visible(source, &visible);
        if (*visible.problem)
            findings_add(findings, FINDING_BAD_DEVICE_MASK, source, "%s", visible.problem);
        FOR_EACH (part, source->parts)
            for (int64_t gpu = 0; visible.masked && !*visible.problem && !part->plan.pass && gpu < MOST_TALLIED_GPUS;
                 gpu++)
                if (!part->plan.is_set_aside && part_used_gpu(part, gpu) && is_outside(part, &visible, gpu))
                    findings_add(findings, FINDING_BAD_DEVICE_MASK, source,
                                 "it ran on GPU %" PRId64 ", which its mask does not leave it", gpu);
    }
}

/* A rank's time on one physical GPU. */
typedef struct {
    uint64_t key;
    int64_t first, last;
    const Source *source;
    PhysicalGpu gpu;
} Use;

static int compare_uses(const void *a, const void *b) {
    const Use *x = a, *y = b;
    return x->key != y->key       ? ORDER(x->key, y->key)
           : x->first != y->first ? ORDER(x->first, y->first)
                                  : ORDER(x->source->id, y->source->id);
}

static int compare_sources_of_uses(const void *a, const void *b) {
    return ORDER(((const Use *)a)->source->id, ((const Use *)b)->source->id);
}

/* The GPU as a task of --share reported it. That task had the agent files and the masks. */
static PhysicalGpu carried_gpu(const json_t *entry, int64_t index) {
    PhysicalGpu gpu = {.index = index};
    const json_t *indexes = json_object_get(entry, "gpus"), *devices = json_object_get(entry, "devices");
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        const char *address = json_string_value(json_object_get(json_array_get(devices, i), "address"));
        if (address && json_integer_value(json_array_get(indexes, i)) == index)
            snprintf(gpu.address, sizeof gpu.address, "%s", address);
    }
    return gpu;
}

/* Where no PCI address is known, a mask that leaves one GPU is the surer guide: agent numbers may count within the
 * mask. */
static PhysicalGpu identify(const Part *part, const Visible *visible, int64_t gpu_id) {
    PhysicalGpu gpu = part->facts.rare->carried ? carried_gpu(part->facts.rare->carried, gpu_id)
                                                : physical_gpu(part, visible, gpu_id);
    return !*gpu.address && visible->count == 1 &&
                   (!(part_tally(part).gpus & gpu_bit(gpu_id)) || visible->gpus[0].index < 0)
               ? visible->gpus[0]
               : gpu;
}

static void name_gpu(const PhysicalGpu *gpu, Buf *name) {
    if (*gpu->address || gpu->index < 0)
        buf_printf(name, *gpu->address ? "GPU %s" : "GPU-%s", *gpu->address ? gpu->address : gpu->uuid);
    else
        buf_printf(name, "GPU %" PRId64, gpu->index);
}

typedef VEC(Use) Uses;

static void add_uses(const Source *source, Uses *uses) {
    Visible visible;
    Buf name = {0};
    source_visible(source, &visible);
    FOR_EACH (part, source->parts) {
        bool tells =
            source_carried(source) ? part->facts.rare->carried != NULL : part->plan.gives && !part->plan.is_set_aside;
        Tally tally = part_tally(part);
        for (uint64_t ids = tells && tally.timed && !part->plan.pass ? part_used_gpus(part) : 0; ids; ids &= ids - 1) {
            Use use = {0, tally.first, tally.last, source, identify(part, &visible, __builtin_ctzll(ids))};
            /* A masked process's agent numbers mean nothing outside it. */
            bool is_relative = !part->plan.gpus && !tally.gpus && visible.count > 1;
            name.len = 0;
            name_gpu(&use.gpu, &name);
            use.key = str_hash(buf_str(&name), str_hash(source->who.host, 0));
            if (!is_relative && (use.gpu.index >= 0 || *use.gpu.uuid))
                vec_push(uses, use);
        }
    }
    buf_free(&name);
}

/* Each of several jobs has a rank 0. */
static bool are_two_ranks(const Source *a, const Source *b) {
    return a->who.rank != b->who.rank || ((a->job != b->job || a->job_is_unclear) && a->who.pid != b->who.pid);
}

void check_shared_gpu(const Plan *plan, Findings *findings) {
    Uses uses = {0}, shared = {0};
    FOR_EACH (source, plan->sources)
        if (source->who.host.len && source->who.rank >= 0)
            add_uses(source, &uses);
    vec_sort(&uses, compare_uses);
    /* Each use is compared with the earlier one on its GPU that ends last. */
    for (size_t i = 1, longest = 0; i < uses.len; i++) {
        const Use *use = &uses.at[i], *other = &uses.at[longest];
        if (use->key == other->key && use->first < other->last && are_two_ranks(use->source, other->source)) {
            vec_push(&shared, *use);
            vec_push(&shared, *other);
        }
        longest = use->key != other->key || use->last > other->last ? i : longest;
    }
    vec_sort(&shared, compare_sources_of_uses);
    VEC_EACH (use, shared) {
        Buf name = {0};
        name_gpu(&use->gpu, &name);
        findings_add(findings, FINDING_SHARED_GPU, use->source, "%s of %.*s ran several ranks at once", buf_text(&name),
                     STR_ARG(use->source->who.host));
        buf_free(&name);
    }
    vec_free(&uses);
    vec_free(&shared);
}
