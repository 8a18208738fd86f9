#pragma once

#include "merge/run.h"

/* Reads the --sources file into `run->rules`. */
bool sources_file_read(Run *run);
