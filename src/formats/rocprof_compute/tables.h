/* The tables of a rocprofiler-compute workload. Its releases read different ones, so all are written. */
#pragma once

#include "pipeline/merge.h"
#include "table/merged_table.h"

#define COMPUTE_TABLE "pmc_perf.csv"
#define COMPUTE_LONG_TABLE "results_rocmerge.csv.gz"

/* A column of the dispatches table, under the name that a file gives it. */
typedef struct {
    uint32_t column;
    Str name;
} Pick;

typedef VEC(Pick) Picks;

/* A file with one row for each dispatch. `rocprof-compute analyze` pairs the rows of these files by position. */
typedef struct {
    Str name;
    Picks picks;
} WideFile;

/* Which columns of the dispatches table go to which file. All zeros is empty. */
typedef struct {
    VEC(WideFile) files; /* pmc_perf.csv, then one for each level counter */
    Picks counters;      /* of the long table */
    Names kernels;       /* the cells of Kernel_Name; their numbers are the long table's Kernel_ID */
} ComputeColumns;

/* Reads every dispatch once, which also settles the plan. `analyze` refuses a table in which no row is whole, so the
 * columns are those of the fullest row; with `multiplexed`, it expects gaps, and every counter with a value is kept.
 * Says what is left out, and fails if the table lacks what `analyze` needs. Call compute_columns_free() either way. */
bool compute_columns_choose(Merge *merge, bool multiplexed, ComputeColumns *columns);
void compute_columns_free(ComputeColumns *columns);

/* The consumer's own output is the long table. It writes each of `columns->files`, header included, to the open output
 * with the same index. The selection must have the columns that `columns` was chosen from. */
Consumer *compute_writer_new(const Selection *selection, const ComputeColumns *columns, Output *const *outputs);

/* SQ_ACCUM_PREV_HIRES sums up a level counter, such as SQ_LEVEL_WAVES, and so means something else in each pass. Newer
 * profilers name it after its level, as SQ_LEVEL_WAVES_ACCUM. */
#define ACCUMULATOR "SQ_ACCUM_PREV_HIRES"
#define ACCUMULATED "_ACCUM"

/* Whether this could name a level counter. Such a name is also safe as a file's. */
bool is_level(Str name);

/* The level that a column of the dispatches table sums up. Empty if it is no accumulator, or if that cannot be told. */
Str level_of_column(const Plan *plan, Str name, Arena *arena);
