#pragma once

#include "run/run.h"

/* Finds each input's format and first facts from its head, and decides which of rocmerge's own outputs to read. */
bool probe_inputs(Run *run);
