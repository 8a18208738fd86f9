/* Which records are collectives: RCCL's and NCCL's kernels, an inference server's own all-reduce, and Gloo's
 * annotations. matching.h pairs them across sources, and waits.h says who waited for whom. */
#pragma once

#include "model/record.h"

bool kernel_is_collective(Str name);
/* Also true of the PyTorch operators that launch one. */
bool name_is_communication(Str name);

/* A quick test that rules out nearly all other records before a Record is built. */
static inline bool may_be_collective(RecordKind kind, Str name) {
    return kind == RECORD_KERNEL ? kernel_is_collective(name) : kind < RECORD_FLOW && str_starts(name, "gloo:");
}

/* Fills in `collective`, and returns true, if the record is one and its times are sound. */
bool record_collective(const Record *record, Collective *collective);
