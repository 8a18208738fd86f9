/* Streams the plan's records to a consumer: cut, decode, assemble, shape, number, encode, write. */
#pragma once

#include "model/consumer.h"
#include "pipeline/filter.h"
#include "run/run.h"

/* With no `output`, nothing is encoded: the run only finds out whether it would succeed. Fails with ERROR_REPLAN when
 * the input contradicts the plan. */
bool pipeline_run(Run *run, Consumer *consumer, Filter *filter, Output *output);

/* Shows the consumer these tables' records, whatever the plan reads: only of each source's first pass, and file by
 * file. Those that `filter` drops are marked, but arrows are not. Either `filter` may be NULL. */
bool pipeline_look(Run *run, Consumer *consumer, TableSet tables, const Filter *filter);
