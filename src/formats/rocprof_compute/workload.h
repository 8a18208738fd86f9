/* --format compute: one workload that `rocprof-compute analyze` opens, from any number of processes. */
#pragma once

#include "formats/rocprof_compute/folder.h"

/* All zeros is closed, and publishing or closing that does nothing. */
typedef struct {
    ComputeFolder folder;
    Inputs sysinfos;
} Workload;

/* Call it between discovery and probing, whatever the format: earlier workloads may be among the inputs. */
bool workload_prepare(Workload *workload, Merge *merge);
/* Leaves every file finished but not published. */
bool workload_write(Workload *workload, Merge *merge, OutputFacts *facts);
bool workload_publish(Workload *workload, Error *error);
/* Call it after closing any other output that may lie in the folder, and before freeing the run. */
void workload_close(Workload *workload);
