/* A process: the parts that one pid wrote in one pass. Each becomes a source, or a pass of one. */
#pragma once

#include "model/file_names.h"
#include "options/settings.h"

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
    const Agents *agents;
    Process *next_run; /* with the same names, where that holds the same kind of file */
    Source *source;
};

typedef VEC(Process *) Processes;
