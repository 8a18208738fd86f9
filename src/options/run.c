#include "options/run.h"

#include <stdarg.h>
#include <stdio.h>

void run_say(Run *run, RmLevel level, const char *format, ...) {
    if (level == RM_INFO && !run->options->verbose)
        return;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        mem_exhausted();
    vec_push(&run->report->messages, (RmMessage){.level = level, .text = text});
}

bool run_may_go_on(const Run *run, Error *error) {
    return !run->options->cancel || !*run->options->cancel || fail_as(error, ERROR_CANCELLED, "interrupted");
}

void run_begin_reading(Run *run, const char *phase, const char *purpose, size_t files, uint64_t bytes) {
    if (files)
        run_say(run, RM_INFO, "reading %u (%zu %s, %.1f MB): %s", ++run->readings, files, files == 1 ? "file" : "files",
                (double)bytes / 1e6, purpose);
    run->phase = phase;
    run->bytes_done = 0;
    run->bytes_total = bytes;
}

void run_advance(Run *run, uint64_t bytes) {
    run->bytes_done += bytes;
    if (run->options->work)
        run->options->work->read += bytes;
    if (run->options->progress)
        run->options->progress(run->options->progress_context, run->phase, MIN(run->bytes_done, run->bytes_total),
                               run->bytes_total);
}
