/* Mends the invalid JSON that PyTorch writes. It runs only on a value that the strict scanner refused. */
#pragma once

#include "base/buf.h"
#include "syntax/json_scan.h"

/* Appends a valid rendering of the value at `*at`, and moves `*at` past it, or to where it gave up. The text ends with
 * a NUL at `end`. The leniencies are:
 *   - quotes, backslashes and control characters that were not escaped in a string;
 *   - bytes that are not UTF-8, which become U+FFFD;
 *   - a missing value, as in "key": , which becomes null;
 *   - bare inf, nan and N/A, which become strings;
 *   - a comma before a closing bracket.
 * Unless the text is `final`, a value that more text could change is JSON_UNFINISHED. */
JsonStatus json_repair(const char **at, const char *end, bool final, Buf *out);
