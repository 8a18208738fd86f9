/* Streams the records to the summaries, and shows what they made. */
#pragma once

#include "model/summaries.h"
#include "report/json_report.h"
#include "run/run.h"

/* Makes the sheets that the settings name. */
bool summarise(Run *run, Summaries *summaries);
/* Marks the sources that the findings call stragglers. */
void summaries_mark_stragglers(Summaries *summaries, const Findings *findings);
/* Appends the summary or the page, and notes its size in `facts`. The findings must have been said. */
void summaries_write(const Run *run, const Summaries *summaries, Format format, Buf *out, OutputFacts *facts);
