/* Splits one well-formed CSV record into cells. This is the hot path; csv_record.h handles everything else. */
#pragma once

#include "base/str.h"

/* A scanner may write this many cuts past the `cells` + 1 that it returns. */
#define CSV_SPARE_CUTS 80

typedef enum {
    /* Every cell is empty, digits with at most one point after the first, or quoted and starts with a letter or '_'. */
    CSV_PLAIN,
    /* RFC 4180, but some cell is not plain. */
    CSV_ODD,
    /* A misplaced quote, a NUL, another number of cells, or no line end. */
    CSV_IRREGULAR,
} CsvShape;

/* Scans the record at the start of `text`, which is followed by PADDING. Unless the record is irregular, cell i runs
 * from cuts[i] to cuts[i + 1] - 1, and the record's CR or LF is at cuts[cells] - 1. */
typedef CsvShape CsvScanner(Str text, char separator, uint32_t cells, uint32_t *cuts);

CsvScanner csv_scan_portable;
