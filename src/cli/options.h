/* The command line, parsed. */
#pragma once

#include "base/buf.h"
#include "rocmerge/rocmerge.h"

typedef struct {
    RmOptions core;
    bool quiet, progress, no_progress, help, version;
} Options;

/* On a usage error, says what is wrong in `complaint`. */
bool options_parse(Options *options, int argc, char **argv, Buf *complaint);
void options_help(Buf *out);
void options_free(Options *options);
