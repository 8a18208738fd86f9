/* The stats table: the profilers' own statistics, pooled across sources into one row for each domain and name. */
#pragma once

#include "model/consumer.h"
#include "model/plan.h"

/* The source columns describe the whole table. If one source gave all of it, they are that source's. Otherwise the id,
 * rank and pid are -1, the host is the one that all share, if any, and the file is "(pooled)". */
Consumer *stats_writer_new(const Selection *selection);

/* Whether a row of stats is of kernels, or of nothing that is known. */
bool stats_may_be_of_kernels(const Row *row, Arena *arena);
