#include "model/ids.h"

static int64_t numbered_gpu(const Part *part, int64_t number, bool among_gpus) {
    int64_t position = 0;
    if (number < 0 || !part->plan.gpus)
        return MAX(number, NO_GPU);
    if (!among_gpus && (uint64_t)number < part->plan.gpus->len && part->plan.gpus->at[number].logical_node == number)
        return part->plan.gpus->at[number].gpu_id;
    const Agent *by_node = NULL, *by_logical_node = NULL;
    VEC_EACH (agent, *part->plan.gpus) {
        if (among_gpus ? agent->is_gpu && position++ == number : agent->logical_node == number)
            by_logical_node = agent;
        if (!among_gpus && agent->node == number)
            by_node = agent;
    }
    /* rocprofv3 numbers by logical node, unless it was run with --agent-index absolute. */
    const Agent *agent = by_logical_node ? by_logical_node : by_node;
    return agent ? agent->gpu_id : number;
}

static int64_t named_gpu(const Part *part, Str agent) {
    bool among_gpus = false;
    int64_t number = agent_number(agent, &among_gpus);
    return numbered_gpu(part, number, among_gpus);
}

int64_t agent_gpu(const Part *part, Str cell) {
    return named_gpu(part, cell_inside(cell));
}

uint64_t part_used_gpus(const Part *part) {
    Tally tally = part_tally(part);
    uint64_t used = tally.gpus;
    for (uint64_t bits = tally.agents; bits; bits &= bits - 1)
        used |= gpu_bit(numbered_gpu(part, __builtin_ctzll(bits), false));
    for (uint64_t bits = tally.gpu_agents; bits; bits &= bits - 1)
        used |= gpu_bit(numbered_gpu(part, __builtin_ctzll(bits), true));
    return used;
}

int64_t row_gpu(const Row *row) {
    Value recorded = row_value(row, ROLE_GPU);
    if (!value_is_empty(recorded))
        return value_or(recorded, NO_GPU);
    Role agent = ROLE_AGENT;
    if (layout_has(row->layout, ROLE_TO_AGENT))
        agent = str_contains(value_str(row_name(row)), "DEVICE_TO_HOST") ? ROLE_FROM_AGENT : ROLE_TO_AGENT;
    return named_gpu(row->part, value_inside(row_value(row, agent)));
}
