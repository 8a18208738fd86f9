/* One table of options drives parsing, --help and the completions; a test holds the manual page to it. */
#pragma once

#include <stddef.h>

typedef enum { FLAG, VALUE, OPTIONAL, LIST, HEADING } OptionKind;

/* Values that the table does not spell out. */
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
