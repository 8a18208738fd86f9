/* The parts of a workload: its tables and the description of its machine. The releases of rocprofiler-compute read
 * different tables, so all of them are written. */
#pragma once

#include "formats/rocprof_compute/workload.h"
#include "model/file_names.h"
#include "table/merged_table.h"

#define COMPUTE_TABLE "pmc_perf.csv"
#define COMPUTE_LONG_TABLE "results_rocmerge.csv.gz"
/* Where COMPUTE_TABLE must be long, these are the tables that rocmerge reads back. */
#define OWN_DISPATCHES "rocmerge_dispatches.csv"
#define OWN_MARKERS "rocmerge_markers.csv"
#define PERFMON "perfmon"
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

/* Which calls take turns at measuring the sets of counters, under iteration multiplexing. */
typedef enum { NOT_MULTIPLEXED, BY_KERNEL, BY_KERNEL_AND_SIZES } Multiplexing;

/* The groups of calls that take turns, and which sources have them. All zeros is empty. */
typedef struct {
    uint32_t key[4]; /* the columns that tell the groups apart */
    size_t key_length;
    Names keys;
    VEC(uint32_t) callers; /* for each, its only source, or UINT32_MAX */
    Buf scratch;
} KernelGroups;

void kernel_groups_open(KernelGroups *groups, const Columns *columns, Multiplexing multiplexing);
void kernel_groups_note(KernelGroups *groups, uint32_t source, const Str *cells);
void kernel_groups_free(KernelGroups *groups);

/* Which columns of the dispatches table go to which file. All zeros is empty. */
typedef struct {
    VEC(WideFile) files;         /* pmc_perf.csv, then one for each level counter */
    Picks dispatch, counters;    /* of the long table */
    uint32_t name_column;        /* of Kernel_Name */
    uint32_t correlation_column; /* NO_COLUMN unless markers are carried */
    Names kernels;               /* the cells of Kernel_Name; their numbers are the long table's Kernel_ID */
    KernelGroups groups;
} ComputeColumns;

/* Reads every dispatch once, which also settles the plan. `analyze` refuses a table in which no row is whole, so the
 * columns are those of the fullest row; with multiplexing, it expects gaps, and every counter with a value is kept.
 * Says what is left out, and fails if the table lacks what `analyze` needs. Call compute_columns_free() either way. */
bool compute_columns_choose(Merge *merge, Multiplexing multiplexing, ComputeColumns *columns);
/* For an `analyze` that takes pmc_perf.csv to be long: renames the wide table, and drops the levels' files. */
void compute_columns_make_long(ComputeColumns *columns);
void compute_columns_free(ComputeColumns *columns);

/* Choosing the columns has read all input, so a reading starts a second time only if a file has changed since. This
 * makes the consumer say so. */
Consumer *refuse_restart(Consumer *consumer);

/* SQ_ACCUM_PREV_HIRES sums up a level counter, such as SQ_LEVEL_WAVES, and so means something else in each pass. Newer
 * profilers name it after its level, as SQ_LEVEL_WAVES_ACCUM. */
#define ACCUMULATOR "SQ_ACCUM_PREV_HIRES"
#define ACCUMULATED "_ACCUM"

/* Whether this could name a level counter. Such a name is also safe as a file's. */
bool is_level(Str name);

/* The level that a column of the dispatches table sums up. Empty if it is no accumulator, or if that cannot be told. */
Str level_of_column(const Plan *plan, Str name, Arena *arena);

/* What `analyze` acts on in a profiling_config.yaml. All zeros is nothing. */
typedef struct {
    Buf settings, trace_flags; /* lines of YAML; the latter say that there are operators' markers */
    Multiplexing multiplexing;
    bool is_rocpd; /* so `analyze` takes pmc_perf.csv to be long */
} Config;

void config_parse(Str text, Config *config);
void config_free(Config *config);

/* What the input says about its machine and settings, without its command line. A text that it lacks is empty. */
typedef struct {
    Buf sysinfo, roofline;
    Config config;
    Inputs perfmon;        /* the lists of counters to collect */
    uint32_t counter_sets; /* how many of those `analyze` counts */
} Machine;

/* A source's sysinfo.csv is the nearest of `candidates` in or above its folder, or else the first that is a PATH. The
 * first source's describes the output. Fails if another's shows a different GPU, or other multiplexing. Call
 * machine_free() either way. */
bool machine_read(Merge *merge, const Inputs *candidates, Machine *machine);
void machine_free(Machine *machine);
/* Notes the files in perfmon/ of the workload with this absolute path. */
void perfmon_find(const Inputs *inputs, Str workload, Machine *machine);

/* Reads a small file whole, without a BOM. */
bool small_file_read(Location location, Buf *text, Error *error);
/* The same by its name. One that does not exist leaves `text` empty. */
bool side_file_read(const Location *near, Str folder, const char *name, Buf *text, Error *error);
/* The folder of a path, which is "." for a bare name. */
Str folder_or_dot(const char *path);

/* Adds a file that is not open yet, and creates the folder if need be. NULL if it would replace someone else's file. */
FolderFile *workload_add(Workload *workload, Str name, Error *error);
/* Adds the files that describe the machine, and last profiling_config.yaml with the list of all files and `settings`.
 */
bool workload_add_machine(Workload *workload, Merge *merge, const Machine *machine, Str settings);
