/* What rocmerge.c, which runs a merge from end to end, shares with the files beside it. */
#pragma once

#include "io/folder.h"
#include "model/summaries.h"
#include "pipeline/merge.h"

/* Fails with a usage error. Call merge_close() either way. */
bool merge_open(Merge *merge, const RmOptions *options, RmReport *report);
/* Reads the --sources file, and lists the files. */
bool merge_find_inputs(Merge *merge);
/* Adds the findings that the plan and its totals show, once the input is read. */
void merge_check(Merge *merge, const Summaries *summaries);
/* Call it before that: the streaming may have met a kernel that only one more reading can judge. */
bool merge_look_again(Merge *merge);
void merge_close(Merge *merge);

/* Names the skipped files that the user would have expected to be merged. */
void say_skipped(Merge *merge);
void say_alignment(Merge *merge);
void say_findings(Merge *merge);
/* Shows the names nearest to a --name, --within or --step-name that matches nothing or is no valid expression. It reads
 * the input again only then, which ends the plan, so call it last. */
void say_nearest_names(Merge *merge, bool lacks_steps);
/* Fills in the report's closing line. */
void say_written(Merge *merge, const OutputFacts *output);

/* All zeros is closed. */
typedef struct {
    Folder folder;
    Names written;
    struct json_t *summaries; /* what the report says of them */
} Artifacts;

/* Makes the timeline, each table that has records, and the summaries, from one reading. */
bool artifacts_write_records(Artifacts *artifacts, Merge *merge, Summaries *summaries);
/* The rest, once the findings are said. */
bool artifacts_write_reports(Artifacts *artifacts, Merge *merge, const Summaries *summaries, OutputFacts *facts);

/* Removes the files of an earlier run that this one has not written, and publishes its own, report.json last. */
bool artifacts_publish(Artifacts *artifacts, Error *error);
void artifacts_close(Artifacts *artifacts);
