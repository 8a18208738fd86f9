/* Whole runs over a fuzzer's input, and what must hold of any run. */
#pragma once

#include "base/str.h"
#include "rocmerge/rocmerge.h"

/* How many bytes at the start of an input choose the options. seeds.py writes them too. */
#define CHOICE_BYTES 3

/* Where fuzz_database.c puts its database. */
#define DATABASE "in/100_results.db"

/* Merges the files that follow the choices (see folder.h). */
void drive(Str input);

/* Merges in/ into `options.output`, whose name must tell its format. Then merges it again by another route, which
 * `route` chooses, and requires the same result; or else merges the output. */
void drive_options(RmOptions options, unsigned route);
