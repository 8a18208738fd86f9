/* Findings about which GPUs the processes had. */
#pragma once

#include "model/plan.h"

void check_bad_device_mask(Plan *plan);
void check_shared_gpu(Plan *plan);
