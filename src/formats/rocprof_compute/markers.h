#pragma once

#include "formats/rocprof_compute/parts.h"

#define MARKER_COLUMNS 7

/* How the name starts, if it is that of a file that rocprofiler-compute keeps for operators; or else NULL. */
const char *operator_file_prefix(Str name);

/* The first part with operators' markers. NULL if there is none, or, with a warning, if they cannot be linked. */
const Part *operator_markers(Merge *merge);

/* Writes every marker as `analyze` reads it, whatever the filters say: a dispatch that stays needs all around it. */
typedef struct {
    Consumer consumer;
    MergedTable table;
    uint32_t columns[MARKER_COLUMNS];
} MarkerWriter;

/* For a Destination, whose context is a MarkerWriter of all zeros. Close its table afterwards. */
Consumer *marker_writer_start(const Selection *selection, void *context);
