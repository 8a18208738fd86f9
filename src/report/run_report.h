/* What a run says about its inputs, rather than about their records. */
#pragma once

#include "model/output_format.h"

/* Appends the JSON of --report. Under --share it covers only this task's sources, and adds what --carry needs. */
void report_write(const Plan *plan, const OutputFacts *output, Buf *out);
/* Appends the text of --list: each selected source with its files, then each skipped file. */
void list_write(const Plan *plan, Buf *out);
