#include "model/tally.h"

void tally_add(Tally *sum, const Tally *more) {
    for (Table table = 0; table < TABLE_COUNT; table++)
        sum->records[table] += more->records[table];
    if (more->timed)
        tally_span(sum, more->first, more->last);
    sum->kernels += more->kernels;
    sum->gpus |= more->gpus;
    sum->agents |= more->agents;
    sum->gpu_agents |= more->gpu_agents;
    sum->zero_times += more->zero_times;
    sum->reversed_times += more->reversed_times;
    sum->rounded_times += more->rounded_times;
}

uint64_t tally_records(const Tally *tally) {
    uint64_t sum = 0;
    for (Table table = 0; table < TABLE_COUNT; table++)
        sum += tally->records[table];
    return sum;
}
