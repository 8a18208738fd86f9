/* A consumer that holds a table's rows back until the whole input has been read. That is needed for --sort time, and
 * for traces' kernels, whose columns must all be known before the header can be written. */
#pragma once

#include "pipeline/pipeline.h"

typedef struct {
    Consumer consumer;
    Sorter *held; /* for pipeline_release() */
    Unpack *unpack;
} Holder;

/* Each keeps up to `budget` bytes in memory, and spills the rest. */
Holder holder_for_sorting(const Selection *selection, size_t budget);
Holder holder_for_kernels(size_t budget);
