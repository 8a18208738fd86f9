/* Which records are collectives, and what they say of themselves. matching.h pairs them across sources, and waits.h
 * says who waited for whom. */
#pragma once

#include "model/record.h"

/* RCCL's and NCCL's kernels, an inference server's own all-reduce, and the kernels of expert parallelism. */
bool kernel_is_collective(Str name);
/* Gloo's operations and MPI's collectives, which run on the CPU. */
bool name_is_host_collective(Str name);
/* Also true of the PyTorch operators that launch one. */
bool name_is_communication(Str name);
/* Whether it is a call or a range that launches a collective kernel, and tells more of it than the kernel does. */
bool name_describes_collective(Str name);

static inline bool kind_may_be_host_collective(RecordKind kind) {
    return kind <= RECORD_API_CALL;
}

/* A quick test that rules out nearly all other records before a Record is built. */
static inline bool may_be_collective(RecordKind kind, Str name) {
    return kind == RECORD_KERNEL ? kernel_is_collective(name)
                                 : kind_may_be_host_collective(kind) && name_is_host_collective(name);
}

/* What a collective, or a record that describes one, says of it. The lists of recorded groups go into `rank_lists`,
 * unless that is NULL. */
Collective collective_of(const Record *record, Names *rank_lists);
/* Fills in what the collective lacks from the description of a record around its launch. */
void collective_complete(Collective *collective, const Collective *description);

/* Fills in `collective`, and returns true, if the record is one by its name alone and its times are sound. */
bool record_collective(const Record *record, Collective *collective);

/* As the summaries name it; NULL for OPERATION_UNKNOWN. */
const char *operation_name(Operation operation);
/* What rccl-tests multiplies the bandwidth by, to get that of the links among this many ranks. */
double operation_bus_factor(Operation operation, size_t ranks);

static inline bool operation_is_pairwise(Operation operation) {
    return operation == OPERATION_SEND || operation == OPERATION_RECEIVE;
}

/* Whether no member can finish before all have arrived. */
static inline bool operation_holds_all(Operation operation) {
    return !operation_is_pairwise(operation) && operation != OPERATION_BROADCAST && operation != OPERATION_REDUCE &&
           operation != OPERATION_OTHER_ROOTED;
}
