/* The steps that every run takes, a baseline's too. */
#pragma once

#include "model/summaries.h"
#include "pipeline/merge.h"

/* Fails with a usage error. Call merge_close() either way. */
bool merge_open(Merge *merge, const RmOptions *options, RmReport *report);
/* Reads the --sources file, and lists the files. */
bool merge_find_inputs(Merge *merge);
/* Adds the findings that the plan and its totals show, once the input is read. */
void merge_check(Merge *merge, const Summaries *summaries);
void merge_close(Merge *merge);
