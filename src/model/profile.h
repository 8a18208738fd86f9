/* The files of a run, and what else was found before any plan was made. */
#pragma once

#include "model/source_rules.h"

/* All zeros is empty, except that `layouts.lock` must be LOCK_INIT. */
typedef struct {
    Inputs inputs;           /* in natural order of their names */
    Names workloads;         /* the folders, as absolute paths, that rocprofiler-compute wrote */
    VEC(Str) workload_hosts; /* of each, from its sysinfo.csv; or empty */
    SourceRules rules;       /* from --sources */
    struct json_t *reports;  /* from --carry, or NULL */
    Inputs carried;          /* one stand-in for each source in those reports */
    Layouts layouts;
    VEC(Listing *) listings; /* of the archives */
    Spill spill;             /* holds standard input, regrouped files, and what was unpacked */
    Arena arena;
} Profile;
