/* The stats table: the profilers' own statistics, pooled across sources into one row for each domain and name. */
#pragma once

#include "model/output_format.h"

/* Makes the consumer that writes the selection in this format. That is the format's own, unless stats are to be pooled
 * into a sheet. The source columns of that sheet describe all of it. If one source gave it, they are that source's.
 * Otherwise the id, rank and pid are -1, the host is the one that all share, if any, and the file is "(pooled)". */
Consumer *output_writer_new(const OutputFormat *format, const Selection *selection);

/* Whether a row of stats is of the kernels' domain, or its domain cannot be told. */
bool stats_may_be_of_kernels(const Row *row, Arena *arena);
