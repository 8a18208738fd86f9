/* Streams the plan's records to a sink: cut, decode, assemble, shape, number, encode, write. */
#pragma once

#include "merge/run.h"
#include "model/sink.h"

/* With no `output`, nothing is encoded: the run only finds out whether it would succeed. Fails with ERROR_REPLAN when
 * the input contradicts the plan. */
bool flow_run(Run *run, Sink *sink, Output *output);
