/* Streams the plan's records to a sink: cut, decode, assemble, shape, number, encode, write. */
#pragma once

#include "flow/filter.h"
#include "model/sink.h"
#include "run/run.h"

/* With no `output`, nothing is encoded: the run only finds out whether it would succeed. Fails with ERROR_REPLAN when
 * the input contradicts the plan. */
bool flow_run(Run *run, Sink *sink, Filter *filter, Output *output);

/* Shows the sink these tables' records, whatever the plan reads: only of each source's first pass, and file by file.
 * Those that `filter` drops are marked, but arrows are not. Either `filter` may be NULL. */
bool flow_look(Run *run, Sink *sink, TableSet tables, const Filter *filter);
