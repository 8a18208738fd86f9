#include "model/ids.h"

static int64_t numbered_gpu(const Part *part, int64_t number, bool among_gpus) {
    int64_t position = 0;
    if (number < 0 || !part->plan.gpus)
        return MAX(number, NO_GPU);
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

int64_t agent_gpu(const Part *part, Str cell) {
    Str text = cell_inside(cell);
    bool among_gpus = str_strip_prefix(&text, "GPU ");
    str_strip_prefix(&text, "Agent ");
    return numbered_gpu(part, int_or(text, NO_GPU), among_gpus);
}

bool part_used_gpu(const Part *part, int64_t gpu) {
    bool used = part->totals.tally.gpus & gpu_bit(gpu);
    for (uint64_t bits = part->totals.tally.agents; bits; bits &= bits - 1)
        used |= numbered_gpu(part, __builtin_ctzll(bits), false) == gpu;
    for (uint64_t bits = part->totals.tally.gpu_agents; bits; bits &= bits - 1)
        used |= numbered_gpu(part, __builtin_ctzll(bits), true) == gpu;
    return used;
}

int64_t row_gpu(const Row *row) {
    Str recorded = row_cell(row, ROLE_GPU);
    if (recorded.len)
        return int_or(recorded, NO_GPU);
    if (!layout_has(row->layout, ROLE_TO_AGENT))
        return agent_gpu(row->part, row_cell(row, ROLE_AGENT));
    bool to_host = str_contains(row_cell(row, ROLE_NAME), "DEVICE_TO_HOST");
    return agent_gpu(row->part, row_cell(row, to_host ? ROLE_FROM_AGENT : ROLE_TO_AGENT));
}
