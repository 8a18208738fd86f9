/* The parts of a workload: its tables and the description of its machine. The releases of rocprofiler-compute read
 * different tables, so all of them are written. */
#pragma once

#include "formats/rocprof_compute/workload.h"
#include "model/file_names.h"
#include "table/merged_table.h"

#define COMPUTE_TABLE "pmc_perf.csv"
#define COMPUTE_LONG_TABLE "results_rocmerge.csv.gz"
#define SYSINFO "sysinfo.csv"
#define ROOFLINE "roofline.csv"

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

/* SQ_ACCUM_PREV_HIRES sums up a level counter, such as SQ_LEVEL_WAVES, and so means something else in each pass. Newer
 * profilers name it after its level, as SQ_LEVEL_WAVES_ACCUM. */
#define ACCUMULATOR "SQ_ACCUM_PREV_HIRES"
#define ACCUMULATED "_ACCUM"

/* Whether this could name a level counter. Such a name is also safe as a file's. */
bool is_level(Str name);

/* The level that a column of the dispatches table sums up. Empty if it is no accumulator, or if that cannot be told. */
Str level_of_column(const Plan *plan, Str name, Arena *arena);

/* What the input says about its machine and settings, without its command line. A text that it lacks is empty. */
typedef struct {
    Buf sysinfo, roofline;
    Buf settings;     /* the lines of profiling_config.yaml that `analyze` acts on */
    bool multiplexed; /* different calls of one kernel measured different counters */
} Machine;

/* A source's sysinfo.csv is the nearest of `candidates` in or above its folder, or else the first that is a PATH. The
 * first source's describes the output. Fails if another's shows a different GPU. Free the texts either way. */
bool machine_read(Merge *merge, const Inputs *candidates, Machine *machine);

/* Reads a small file whole, without a BOM. One that does not exist leaves `text` empty. */
bool side_file_read(const Listing *listing, Str folder, const char *name, Buf *text, Error *error);
/* The folder of a path, which is "." for a bare name. */
Str folder_or_dot(const char *path);

/* Adds a file that is not open yet, and creates the folder if need be. NULL if it would replace someone else's file. */
FolderFile *workload_add(Workload *workload, Str name, Error *error);
/* Adds the files that describe the machine, and last profiling_config.yaml with the list of all files. */
bool workload_add_machine(Workload *workload, Merge *merge, const Machine *machine);
