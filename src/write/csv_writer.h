#pragma once

#include "model/plan.h"
#include "model/sink.h"
#include "syntax/csv_line.h"

typedef struct {
    bool native;
    bool guard;     /* text against spreadsheets */
    bool with_pass; /* add Source_Pass */
} CsvOptions;

/* Writes the plan's table. */
Sink *csv_writer_new(const Plan *plan, CsvOptions options);

/* Appends the names of the writer's columns, which last as long as it does. */
void csv_writer_names(const Sink *sink, Strs *names);

/* Gives each column's cell of a numbered row, as it would be written, for any table but `counters`. They borrow from
 * the row and from `scratch`. Safe from many threads. */
void csv_writer_cells(const Sink *sink, const Row *row, Buf *scratch, Str *cells);
