/* Turns each container among the inputs into an Input for each of its members. */
#pragma once

#include "run/run.h"

/* After the probes. Each member is left as a probe leaves a file: with what its first records tell. */
void members_expand(Run *run);
