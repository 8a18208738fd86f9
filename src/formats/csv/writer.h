#pragma once

#include "model/consumer.h"
#include "model/plan.h"
#include "syntax/csv_line.h"

typedef struct {
    bool native;
    bool guard;     /* text against spreadsheets */
    bool with_pass; /* add Source_Pass */
} CsvOptions;

/* Writes the plan's table. */
Consumer *csv_table_writer_new(const Selection *selection, CsvOptions options);

/* Appends the names of the writer's columns, which last as long as it does. */
void csv_writer_names(const Consumer *consumer, Strs *names);

/* Gives each column's cell of a numbered row, as it would be written, for any table but `counters`. They borrow from
 * the row and from `scratch`. Safe from many threads. */
void csv_writer_cells(const Consumer *consumer, const Row *row, Buf *scratch, Str *cells);
