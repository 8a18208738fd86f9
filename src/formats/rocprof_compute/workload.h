/* --format compute: one workload folder that `rocprof-compute analyze` opens, from any number of processes. Its
 * profiling_config.yaml lists the files that rocmerge wrote, which a later run may replace. */
#pragma once

#include "io/folder.h"
#include "pipeline/merge.h"

/* All zeros is closed, and publishing or closing that does nothing. */
typedef struct {
    Folder out;
    Names earlier;   /* the files that an earlier run wrote there */
    Names present;   /* all files that are there */
    Inputs sysinfos; /* the inputs that describe a machine */
    bool has_perfmon;
} Workload;

/* Call it between discovery and probing. It fails unless the output folder is new, empty or an earlier output, and
 * takes that folder's files out of the inputs. It changes nothing on disk, and does nothing for other formats. */
bool workload_prepare(Workload *workload, Merge *merge);
/* Leaves every file finished but not published. */
bool workload_write(Workload *workload, Merge *merge, OutputFacts *facts);
/* Gives the finished files their names, and removes what is left of the earlier output. */
bool workload_publish(Workload *workload, Error *error);
/* Discards what was not published. Call it after closing any other output in the folder, and before freeing the run. */
void workload_close(Workload *workload);
