/* --share: several tasks see the same files, and each merges some of them. Its report tells the run that merges their
 * outputs what a table or a timeline cannot; see carry.h. */
#pragma once

#include "io/output.h"
#include "report/json_report.h"
#include "run/run.h"

/* Gives each file to one task. Every task must get here knowing the same, so until then no source is its own. */
void share_deal(Run *run);
/* Marks the sources that other tasks read. Fails on one whose files were dealt to several. */
bool share_mark(Run *run);

/* For an error that the files of another task may settle. Under --share, takes it into the report and returns true. */
bool share_defer_error(Run *run);
/* Under --share, a task that has nothing to write has not failed. Returns true for one, and closes any `output`. */
bool share_has_nothing(Run *run, Output *output);

/* The JSON report, of this task's sources only, and with what --carry needs. */
void share_write_report(const Run *run, const OutputFacts *output, Buf *out);
