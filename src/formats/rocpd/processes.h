/* Finds the processes of a rocpd database, and what each recorded. */
#pragma once

#include "formats/rocpd/schema.h"

/* Adds those of the tables at hand to the input's container, each with its members. */
void probe_read_processes(RocpdProbe *probe);
