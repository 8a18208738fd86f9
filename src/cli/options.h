/* One table of options drives parsing, --help and the completions; a test holds the manual page to it. */
#pragma once

#include "base/buf.h"
#include "rocmerge/rocmerge.h"

/* The command line, parsed. */
typedef struct {
    RmOptions core;
    bool quiet, progress, no_progress, help, version;
} Options;

typedef enum { FLAG, VALUE, OPTIONAL, LIST, HEADING } OptionKind;

/* These stand for lists of values that the completions look up elsewhere. */
#define VALUES_FILES "<files>"
#define VALUES_FORMATS "<formats>"
#define VALUES_SUMMARIES "<summaries>"
#define VALUES_TABLES "<tables>"
#define VALUES_CODES "<codes>"

typedef struct {
    const char *name;
    char letter;
    OptionKind kind;
    size_t offset; /* in Options */
    const char *argument;
    const char *values; /* what a shell offers: words between '|', one of the above, or NULL */
    const char *help;
} Option;

/* Headings are rows too, and have no name. */
extern const Option option_table[];
extern const size_t option_count;

/* On a usage error, says what is wrong in `complaint`. */
bool options_parse(Options *options, int argc, char **argv, Buf *complaint);
void options_help(Buf *out);
void options_free(Options *options);
