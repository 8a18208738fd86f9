/* -o DIR/: every table, the timeline, the summary and the reports. */
#pragma once

#include "io/folder.h"
#include "model/summaries.h"
#include "pipeline/merge.h"

/* All zeros is closed. */
typedef struct {
    Folder folder;
    Names written;
} Artifacts;

/* Makes the timeline, each table that has records, and the summaries, from one reading. */
bool artifacts_write_records(Artifacts *artifacts, Merge *merge, Summaries *summaries);
/* The rest, once the findings are said. */
bool artifacts_write_reports(Artifacts *artifacts, Merge *merge, const Summaries *summaries, OutputFacts *facts);

/* Removes the files of an earlier run that this one has not written, and publishes its own, report.json last. */
bool artifacts_publish(Artifacts *artifacts, Error *error);
void artifacts_close(Artifacts *artifacts);
