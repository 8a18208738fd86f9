/* Standard error: messages and the progress bar. */
#pragma once

#include "rocmerge/rocmerge.h"

typedef struct {
    bool is_terminal, colour, quiet;
    bool annotates; /* for GitHub Actions */
    double started, next_drawing;
    bool bar_is_shown;
} Console;

/* With `eager`, progress shows from the start, and as plain lines where there is no terminal. */
Console console_open(bool quiet, bool eager);
/* For RmOptions.progress. */
void console_progress(void *context, const char *phase, uint64_t done, uint64_t total);
void console_say(Console *console, RmLevel level, const char *code, const char *text);
/* Prints the report's messages, then its closing line. */
void console_report(Console *console, const RmReport *report);
void console_clear(Console *console);
