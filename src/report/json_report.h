#pragma once

#include "model/output_format.h"

/* The JSON report. */
struct json_t *report_tree(const Plan *plan, const OutputFacts *output);
void report_write(const Plan *plan, const OutputFacts *output, Buf *out);
/* The same under --share: of this task's sources only, and with what --carry needs. */
void share_write_report(const Plan *plan, const OutputFacts *output, Buf *out);
