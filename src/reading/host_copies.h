/* With rocprofiler-sdk, PyTorch gives a copy the device that it goes to, so a copy to the host has a CPU's number. It
 * is the work of its process's GPU, if that has only one. Otherwise its GPU stays unknown. */
#pragma once

#include "reading/block_reader.h"

/* Takes the CPU's number off such copies. Runs on any thread, before the batch is tallied. */
void host_copies_find(Batch *batch);
/* Gives them their GPU. Runs in order, once the batch is in its part's totals. False if those are not final, and do not
 * tell the GPU or contradict the one that earlier copies were given. */
bool host_copies_place(BlockReader *reader, Batch *batch);
