#pragma once

#include "model/plan.h"
#include "model/sink.h"

typedef struct {
    bool native;
    bool guard;     /* text against spreadsheets */
    bool with_pass; /* add Source_Pass */
} CsvOptions;

/* Writes the plan's table. */
Sink *csv_writer_new(const Plan *plan, CsvOptions options);
