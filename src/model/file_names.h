/* What profilers' naming conventions say about a file. Its content decides its format; its name groups it with others.
 */
#pragma once

#include "io/compression.h"

/* The settings of a rocprofiler-compute workload. */
#define COMPUTE_CONFIG "profiling_config.yaml"

typedef struct {
    Str stem;            /* what the files of one process share */
    Str kind;            /* the rest, such as "kernel_trace" */
    Str pass;            /* the pass of a rocprofiler-compute workload, where the name gives one */
    Str host;            /* from HOST_PID; trust it only if the records have the same pid */
    int64_t pid;         /* or -1 */
    bool pid_is_certain; /* the convention has a pid there, not just a number */
    bool in_host_folder; /* the convention is HOST/PID_KIND */
    bool is_data;        /* its extension is that of some input format */
    bool is_csv, is_perfetto;
    bool may_be_profile; /* profilers use this name, and so do others */
    bool is_profile;     /* only profilers use this name */
} FileName;

FileName file_name_parse(Str path);
/* The last part of the path, without ".gz", ".zst" and the like. Compare this with the names that producers use. */
Str file_base(Str path);

/* Takes the host and the pid from HOST_PID, where the host may hold underscores too. */
void parse_host_and_pid(Str text, FileName *name);
/* Whether `name` is `prefix` and then only digits. */
bool name_is_numbered(Str name, const char *prefix);
