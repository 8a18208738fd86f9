/* The steps that every run takes, a baseline's too. */
#pragma once

#include "model/summaries.h"
#include "run/run.h"

/* Fails with a usage error. Call run_close() either way. */
bool run_open(Run *run, const RmOptions *options, RmReport *report);
/* Reads the --sources file, and lists the files. */
bool run_find_inputs(Run *run);
/* Adds the findings that the plan and its totals show, once the input is read. */
void run_check(Run *run, const Summaries *summaries);
void run_close(Run *run);
