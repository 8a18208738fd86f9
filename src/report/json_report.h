/* The JSON report that --report writes. */
#pragma once

#include "model/output_format.h"

void report_write(const Plan *plan, const OutputFacts *output, Buf *out);
/* Under --share, the report covers only this task's sources, and adds what --carry needs. */
void share_write_report(const Plan *plan, const OutputFacts *output, Buf *out);
