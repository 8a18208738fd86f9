/* GPU_ID is a GPU's position among all those that its host's agent files list. */
#pragma once

#include "plan/process.h"

/* Numbers each host's GPUs, and points each part to its process's agents. */
void gpus_number(const Processes *processes);
