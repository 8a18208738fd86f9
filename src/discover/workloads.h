/* The folders that rocprofiler-compute wrote, and the sysinfo.csv in which each describes its machine. */
#pragma once

#include "model/profile.h"
#include "syntax/csv_line.h"

/* All zeros is empty. */
typedef struct {
    const Input *input;
    Strs names, values;
} Sysinfo;

/* False unless the text is a header and a row of as many cells. The cells are copied into `arena`. */
bool sysinfo_parse(Str text, Arena *arena, Sysinfo *info);
/* Empty if it has no such column. */
Str sysinfo_value(const Sysinfo *info, Str name);
void sysinfo_free(Sysinfo *info);

/* Fills in the profile's `workloads` and their hosts. */
bool workloads_find(Profile *profile, Error *error);
