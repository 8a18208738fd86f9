/* Collectives: RCCL's and NCCL's kernels, an inference server's own all-reduce, and Gloo's annotations. */
#pragma once

#include "model/event.h"
#include "model/totals.h"

bool kernel_is_collective(Str name);
/* Also PyTorch's operators that launch one. */
bool name_is_communication(Str name);

/* False unless the record is a collective with sound times. */
bool event_collective(const Event *event, Collective *collective);
bool row_collective(const Row *row, Collective *collective);
