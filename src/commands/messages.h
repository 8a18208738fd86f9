/* What a run tells its user besides the output. */
#pragma once

#include "pipeline/merge.h"

/* Names the skipped files that the user would have expected to be merged. */
void say_skipped(Merge *merge);
void say_alignment(Merge *merge);
void say_findings(Merge *merge);
/* Fills in the report's closing line. */
void say_written(Merge *merge, const OutputFacts *output);
