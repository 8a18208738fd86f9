#pragma once

#include "model/plan.h"

typedef struct {
    const char *path, *format, *table; /* each may be NULL */
    uint64_t records;
    uint32_t columns;
    const Names *files; /* of a folder, or NULL */
} OutputFacts;

/* The JSON report. */
struct json_t *report_tree(const Plan *plan, const OutputFacts *output);
void report_write(const Plan *plan, const OutputFacts *output, Buf *out);
