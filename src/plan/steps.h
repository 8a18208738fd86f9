/* The steps of plan_build(), in their order. They go from parts to sources by way of processes. A Process is the parts
 * that one pid wrote in one pass; it becomes a source, or one pass of a source. */
#pragma once

#include "model/file_names.h"
#include "options/settings.h"

#define ONLY_AGENTS "it lists agents, and its process recorded nothing else"

/* Which pass a file is of, as its folders show. The passes of one job share a `family`, the folder that holds them. */
typedef struct {
    Str family, label; /* `label` is empty if the layout shows none */
    bool in_workload;
} PassPlace;

/* The correlation ids and the time that one trace, or several, cover. */
typedef struct {
    Range ids, times;
    bool has_ids, lacks_steps;
} TraceExtent;

/* The traces of one process. All zeros is none. */
typedef struct {
    Str host;
    IntSet steps;
    VEC(TraceExtent) traces;
    TraceExtent hull; /* of all of them */
} TraceSeries;

/* Whether the process that wrote the series could have written this trace too. */
bool trace_series_admits(const TraceSeries *series, const Part *part);
void trace_series_add(TraceSeries *series, const Part *part);
void trace_series_free(TraceSeries *series);

typedef struct Process Process;

struct Process {
    Parts parts;
    Identity who;
    int64_t offset_ns;
    bool has_offset;
    uint32_t bundle; /* numbers the sets of files whose names say that they belong together */
    const Str *masks;
    PassPlace place;
    const Agents *agents;
    TraceSeries *traces;  /* NULL until it has a PyTorch trace */
    Process *next_run;    /* another run under the same file names, or NULL */
    Process *oldest_open; /* of the first run: the oldest that may still get parts, or NULL for itself */
};

typedef VEC(Process *) Processes;

/* Whether several processes inherited one SLURM_PROCID. Asks for the full scans that it needs to tell. */
bool slurm_rank_is_shared(Plan *plan);
/* Who wrote this part, from it alone. */
Identity part_identity(Plan *plan, const Part *part);
PassPlace part_place(Plan *plan, const Part *part);
/* Gives the process its host, rank, pid and offset, from the best evidence of any of its parts. Without --sources and
 * --rank-from it cannot fail, and any thread may call it. */
bool process_identify(Plan *plan, Process *process, Error *error);

/* The format of a recording, best first. */
typedef enum { AS_ROCPD, AS_JSON, AS_CSV, AS_PERFETTO, AS_OTHER } Recording;

Recording part_recording(const Part *part);
/* The name of the part's file, where PREFIX_results.db has the stem of PREFIX_kernel_trace.csv. */
FileName part_file_name(const Part *part);

/* Call it before parts are grouped by file name. It sets `same_process` where records show that differently named files
 * are of one process, and `other_run` where they show that files of one name are not. */
void recordings_link(Plan *plan);
/* Gives each table to the first format that has it in full. Parts that are left with nothing leave the process. */
void recordings_choose(Process *process);

/* Marks the parts of another tool's merge whose own traces are there too. Asks for the full scans that it needs. */
void other_merges_mark(Plan *plan);
/* Marks parts that repeat another's records, and asks for the digests that it needs to tell. */
void duplicates_mark(Plan *plan);

/* Groups the parts that are no duplicates into processes, and finds who each was. */
bool processes_build(Plan *plan, Processes *processes, Error *error);
void processes_free(Processes *processes);
/* Makes one process of those that are recordings of one, and sets their parts' `attachment`. */
void attachments_fold(Processes *processes);

/* Numbers each host's GPUs, and points each part to its process's agents. */
void gpus_number(const Processes *processes);

/* Makes the plan's sources, in no order, pairing processes across passes. */
void passes_pair(Plan *plan, const Processes *processes);

/* Adds a source for the process to the plan. */
Source *plan_add_source(Plan *plan, Process *process);
/* Adds the process's parts to the source as its next pass. */
void source_add_pass(Source *source, Process *process, Str label);
