#pragma once

#include "run/run.h"

/* Reads the --sources file into `run->rules`. */
bool sources_file_read(Run *run);
