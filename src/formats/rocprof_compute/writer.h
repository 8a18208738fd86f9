/* The tables of a rocprofiler-compute workload. Its releases read different ones, so all are written. */
#pragma once

#include "formats/rocprof_compute/wide_table.h"
#include "model/file_names.h"

#define COMPUTE_TABLE "pmc_perf.csv"
#define COMPUTE_LONG_TABLE "results_rocmerge.csv.gz"

/* A column of the dispatches table, under the name that a file gives it. */
typedef struct {
    uint32_t column;
    Str name;
} Pick;

typedef VEC(Pick) Picks;

/* One row for each dispatch: `analyze` pairs these files by row position. */
typedef struct {
    Str name;
    Picks picks;
} WideFile;

/* All zeros is empty. */
typedef struct {
    WideTable table;
    VEC(WideFile) files; /* pmc_perf.csv, then one for each level counter */
    Picks counters;      /* of the long table */
    Names kernels;       /* the cells of Kernel_Name; their numbers are the long table's Kernel_ID */
} ComputeColumns;

void compute_columns_free(ComputeColumns *columns);

/* The consumer's own output is the long table. It writes each of `columns->files`, header included, to the open output
 * with the same index. `plan` must have the columns that `columns` was chosen from. */
Consumer *compute_writer_new(const Selection *selection, const ComputeColumns *columns, Output *const *outputs);
