/* What a run tells its user besides the output. */
#pragma once

#include "report/json_report.h"
#include "run/run.h"

/* Fails, saying what there is instead, if the plan streams nothing. */
bool outcome_require_data(Run *run);
/* Fails, where the streaming gave no record, if the filters or a lack of timestamps are why. */
bool outcome_explain_no_records(Run *run);
/* Names the skipped files that the user would have expected to be merged. */
void outcome_say_skipped(Run *run);
void outcome_say_alignment(Run *run);
void outcome_say_findings(Run *run);
/* Fills in the report's closing line. */
void outcome_say_written(Run *run, const OutputFacts *output);
