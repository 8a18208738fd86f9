/* A process: the parts that one pid wrote in one pass. Each becomes a source, or a pass of one. */
#pragma once

#include "merge/run.h"
#include "read/file_names.h"

/* A pass as the folder layout shows it. Passes of one job have one family. */
typedef struct {
    Str family, label; /* `label` is empty if the layout shows none */
    bool in_workload;
} PassPlace;

typedef struct Process Process;

struct Process {
    Parts parts;
    Identity who;
    int64_t offset_ns;
    bool has_offset;
    Str masks[MASK_COUNT];
    PassPlace place;
    Agents *agents;
    Process *next_run; /* with the same names, where that holds the same kind of file */
    Source *source;
};

typedef VEC(Process *) Processes;

/* Groups the parts that are no duplicates into processes, and finds who each was. */
bool processes_build(Run *run, Processes *processes);
/* Whether the files of each source can still be one process's, now that streaming has shown their profiler steps. */
bool sources_hold(const Plan *plan);
void processes_free(Processes *processes);

/* Who wrote this part, from it alone. */
Identity part_identity(Run *run, const Part *part);
PassPlace part_place(Run *run, const Part *part);
/* Gives the process its host, rank, pid and offset, from the best evidence of any of its parts. */
bool process_identify(Run *run, Process *process);

/* Numbers each host's GPUs, and points each part to its process's agents. */
void gpus_number(const Processes *processes);

/* Marks parts that repeat another's records, and asks for the digests that it needs to tell. */
void duplicates_mark(Run *run);

/* Makes the plan's sources, in no order, pairing processes across passes. */
void passes_pair(Run *run, const Processes *processes);
