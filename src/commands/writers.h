/* Writes the plan's table or timeline. */
#pragma once

#include "report/json_report.h"
#include "run/run.h"

/* In CSV, JSON or Perfetto's format, which must suit the plan's goal. Leaves `output` finished but not published. */
bool write_records(Run *run, Format format, const char *path, bool gzip, Output *output, OutputFacts *facts);
/* The same for a text that is whole, which it frees. */
bool write_text(Run *run, Buf *text, const char *path, bool gzip, Output *output);
