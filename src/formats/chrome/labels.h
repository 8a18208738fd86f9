/* Traces that another tool merged, and in which each event says whose it is. SGLang and many scripts put the rank
 * before the pid, as in "[TP00] 700" or "rank_1_700". TraceLens's TraceFuse adds the args `rank` and `pid_raw`.
 * reading/seams.h deals with merges that say nothing. */
#pragma once

#include "model/batch.h"

/* Whether the event, which must be no metadata, is of such a trace. */
bool labels_are_on(Str event);
/* Gives each of a decoded batch's events the pid that it was recorded with. */
void labels_restore_pids(Batch *batch);
/* These two are a Reader's `process_key` and `describe_process`. */
Str labels_process(const Event *event);
void labels_describe(Part *part);
