/* The command line, from the arguments to the exit status, for each program that has rocmerge's options. */
#pragma once

#include "rocmerge/rocmerge.h"

/* `merge` does the work, as rm_run() does. With `is_launched`, standard output counts as no terminal, since mpirun and
 * srun may give a task one that leads to a file. */
int program_run(int argc, char **argv, RmReport (*merge)(const RmOptions *options), bool is_launched);
