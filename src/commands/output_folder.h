/* -o DIR/: every table, the timeline, the summary and the reports. */
#pragma once

#include "io/folder.h"
#include "model/summaries.h"
#include "report/json_report.h"
#include "run/run.h"

/* All zeros is closed. */
typedef struct {
    Folder folder;
    Names written;
} Artifacts;

/* The timeline, and each table that has records. */
bool artifacts_write_records(Artifacts *artifacts, Run *run);
/* The rest, once the findings are said. */
bool artifacts_write_reports(Artifacts *artifacts, Run *run, const Summaries *summaries, OutputFacts *facts);

/* Removes the files of an earlier run that this one has not written, and publishes its own, report.json last. */
bool artifacts_publish(Artifacts *artifacts, Error *error);
void artifacts_close(Artifacts *artifacts);
