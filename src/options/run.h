/* What every phase is lent: the options, the threads' batches, and the way to tell the user something. */
#pragma once

#include "model/batch.h"
#include "options/settings.h"

typedef struct SourceTurns SourceTurns;

typedef struct {
    const RmOptions *options;
    Settings settings;
    RmReport *report;
    Error error;
    Batch *batches;     /* two for each thread */
    SourceTurns *turns; /* or NULL; see divider.h */

    unsigned readings; /* begun so far */
    const char *phase;
    uint64_t bytes_done, bytes_total;
} Run;

/* Adds a message that is no finding. RM_INFO is kept only for --verbose. */
PRINTF_LIKE(3, 4) void run_say(Run *run, RmLevel level, const char *format, ...);
/* Fails if the run was cancelled. */
bool run_may_go_on(const Run *run, Error *error);
/* Names a reading of the input under -v, and starts the progress display. A reading of no files is none. */
void run_begin_reading(Run *run, const char *phase, const char *purpose, size_t files, uint64_t bytes);
void run_advance(Run *run, uint64_t bytes);
