/* Streams the records to the summaries, and shows what they made. */
#pragma once

#include "model/summaries.h"
#include "pipeline/merge.h"

/* Returns the request for a plan that can make the summaries that the settings name. */
Request summaries_request(const Settings *settings);
/* Makes those summaries. The same reading serves the `others`. */
bool summarise(Merge *merge, Summaries *summaries, Destination *others, size_t count);
/* Marks the sources that the findings call stragglers. */
void summaries_mark_stragglers(Summaries *summaries, const Findings *findings);
/* Appends the summary or the page, and notes its size in `facts`. The findings must already be among the run's
 * messages. */
void summaries_write(const Merge *merge, const Summaries *summaries, const OutputFormat *format, Buf *out,
                     OutputFacts *facts);
