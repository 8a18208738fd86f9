/* rocprofv3 writes one process in as many formats as it is asked for. Its records count once. */
#pragma once

#include "plan/process.h"

/* Best first. */
typedef enum { AS_ROCPD, AS_JSON, AS_CSV, AS_PERFETTO, AS_OTHER } Recording;

Recording part_recording(const Part *part);
/* The name of the part's file, where PREFIX_results.db has the stem of PREFIX_kernel_trace.csv. */
FileName part_file_name(const Part *part);

/* Before parts are grouped by their files' names: sets `same_process` where records show that files of other names are
 * one process's, and `other_run` where they show that files of one name are not. */
void recordings_link(Plan *plan);
/* Gives each table to the first format that has it in full. Parts that are left with nothing leave the process. */
void recordings_choose(Process *process);
