/* -o DIR/: every table, the timeline, the summary and the reports. */
#pragma once

#include "io/folder.h"
#include "merge/run.h"
#include "model/summaries.h"
#include "write/report.h"

/* All zeros is closed. */
typedef struct {
    Folder folder;
    Names written;
} Artifacts;

/* Marks the inputs that the folder's files would replace. Call it before probing. */
void artifacts_mark_targets(Run *run);
/* An earlier output folder holds each record in its timeline and in a table. Skips the files that this run needs less.
 * Call it before probing. */
void artifacts_skip_repeats(Run *run);
/* Whether `path` is the output folder. */
bool artifacts_are_in(const Run *run, const char *path);

/* The timeline, and each table that has records. */
bool artifacts_write_records(Artifacts *artifacts, Run *run);
/* The rest, once the findings are said. */
bool artifacts_write_reports(Artifacts *artifacts, Run *run, const Summaries *summaries, OutputFacts *facts);

/* Removes the files of an earlier run that this one has not written, and publishes its own, report.json last. */
bool artifacts_publish(Artifacts *artifacts, Error *error);
void artifacts_close(Artifacts *artifacts);
