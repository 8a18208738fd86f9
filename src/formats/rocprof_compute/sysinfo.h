/* What a workload says about its machine and its settings, without the command line that it records. */
#pragma once

#include "pipeline/merge.h"

#define SYSINFO "sysinfo.csv"
#define ROOFLINE "roofline.csv"

/* Each text is empty if the input has none. All zeros is empty. */
typedef struct {
    Buf sysinfo, roofline;
    Buf settings;     /* the lines of profiling_config.yaml that `analyze` acts on */
    bool multiplexed; /* different calls of a kernel measured different counters */
} Machine;

/* A source's sysinfo.csv is the nearest of `candidates` in or above its folder, or else the first that is a PATH. The
 * first source's describes the output. Fails if another's shows a different GPU. Call machine_free() either way. */
bool machine_read(Merge *merge, const Inputs *candidates, Machine *machine);
void machine_free(Machine *machine);

/* Reads a small file whole, without a BOM. One that does not exist leaves `text` empty. */
bool side_file_read(Str folder, const char *name, Buf *text, Error *error);
/* The folder of a path, which is "." for a bare name. */
Str folder_or_dot(const char *path);
