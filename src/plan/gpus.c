/* GPU_ID is a GPU's position among all those that its host's agent files list. */
#include "plan/steps.h"

typedef VEC(int64_t) Nodes;

/* Processes on unknown hosts share one if their CPUs are alike. */
static uint64_t host_key(const Process *process) {
    uint64_t key = str_hash(process->who.host, 0);
    VEC_EACH (agent, *process->agents)
        if (!process->who.host.len && !agent->is_gpu)
            key = hash_mix(key, agent->name_hash);
    return key;
}

static int64_t position(const Nodes *nodes, int64_t node, bool *found) {
    int64_t below = 0;
    *found = false;
    FOR_EACH (other, *nodes) {
        below += other < node;
        *found |= other == node;
    }
    return below;
}

void gpus_number(const Processes *processes) {
    Names hosts = {0};
    Nodes *nodes = mem_new(processes->len, sizeof *nodes);
    for (int numbering = 0; numbering < 2; numbering++) {
        FOR_EACH (process, *processes) {
            if (!process->agents)
                continue;
            uint64_t key = host_key(process);
            Nodes *known = &nodes[names_add(&hosts, BYTES_OF(key))];
            VEC_EACH (agent, *process->agents) {
                bool found = false;
                agent->gpu_id = agent->is_gpu ? position(known, agent->node, &found) : -1;
                if (agent->is_gpu && !found)
                    vec_push(known, agent->node);
            }
            FOR_EACH (part, process->parts)
                part->planning.gpus = process->agents;
        }
    }
    for (uint32_t i = 0; i < names_count(&hosts); i++)
        vec_free(&nodes[i]);
    free(nodes);
    names_free(&hosts);
}
