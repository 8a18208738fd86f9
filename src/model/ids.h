/* Ids that link records within a process, and GPU numbers, as the output has them. */
#pragma once

#include "model/event.h"
#include "model/input.h"
#include "syntax/json_scan.h"

/* Each source has a range of this many ids in the output. A recorded id is odd unless it is an integer from 0 to below
 * FIRST_ODD_ID. Odd ids are numbered from there on. */
#define ID_RANGE INT64_C(10000000000)
#define FIRST_ODD_ID INT64_C(9000000000)

/* Gives the id within its source's range, or returns false if it is odd. In a merged file, the offset that the earlier
 * merge added is taken off. */
static inline bool id_of_value(Value id, bool merged, int64_t *local) {
    if (!value_number(id, local) || *local < 0)
        return false;
    if (merged)
        *local %= ID_RANGE;
    return merged || *local < FIRST_ODD_ID;
}
static inline bool id_local(Str id, bool merged, int64_t *local) {
    return id_of_value(value_text(id), merged, local);
}

/* The id within its source's range. An odd one must be among the source's `odd_ids`. */
static inline int64_t id_within(const Part *part, Str id) {
    int64_t local = 0;
    return id_local(id, part->input->facts.rocmerge_wrote, &local)
               ? local
               : FIRST_ODD_ID + names_find(part->plan.source->odd_ids, id);
}

/* The id in the output. */
static inline int64_t id_scoped(const Part *part, int64_t local) {
    return part->plan.source->id * ID_RANGE + local;
}
/* The same for a correlation id, where 0 means none and stays 0. */
static inline int64_t link_scoped(const Part *part, int64_t local) {
    return local ? id_scoped(part, local) : 0;
}

/* Nearly every id is a few digits, which are the id within its source's range too. */
static inline bool edit_is_small_number(const Event *event, const Edit *edit, int64_t *local) {
    return parse_padded_digits(edit_value(event, edit), local) && *local < FIRST_ODD_ID;
}

static inline int64_t edit_scoped(const Event *event, const Edit *edit) {
    int64_t local = 0;
    if (UNLIKELY(!edit_is_small_number(event, edit, &local)))
        local = id_within(event->part, json_unquoted(edit_value(event, edit)));
    return edit->kind == EDIT_LINK ? link_scoped(event->part, local) : id_scoped(event->part, local);
}

/* A timeline's pids are Source_ID times this, plus a number from 1. */
#define LANES_PER_SOURCE 1000
/* In a timeline with graph capture, that has the upper half of each source's pids. */
#define FIRST_CAPTURE_LANE (LANES_PER_SOURCE / 2)
/* Linux's thread ids stay below 2^22. In a timeline, any tid that viewers would misread gets one from here on. */
#define FIRST_SPARE_TID (UINT32_C(1) << 30)
/* The version of a merged trace's format. */
#define TRACE_FORMAT 1

#define NO_GPU (-1)

/* The number in 2, "Agent 2" or "GPU 0", or else NO_GPU. Only the last form counts `among_gpus`, leaving out CPUs. */
static inline int64_t agent_number(Str agent, bool *among_gpus) {
    *among_gpus = str_starts(agent, "GPU ");
    return agent.len ? int_or(str_from(agent, *among_gpus ? 4 : str_starts(agent, "Agent ") ? 6 : 0), NO_GPU) : NO_GPU;
}

/* The GPU_ID of an agent cell such as 2, "Agent 2" or "GPU 0". NO_GPU for a CPU, or for a cell that names no agent. */
int64_t agent_gpu(const Part *part, Str cell);
/* The GPU_ID of the GPU that a row's work ran on, or NO_GPU. */
int64_t row_gpu(const Row *row);
/* The gpu_bit() of each GPU_ID on which the part's tally has a dispatch. */
uint64_t part_used_gpus(const Part *part);
static inline bool part_used_gpu(const Part *part, int64_t gpu) {
    return part_used_gpus(part) & gpu_bit(gpu);
}
