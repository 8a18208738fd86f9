/* What users type to pick things: globs, regular expressions and lists of numbers. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <regex.h>

/* Whether the glob matches any run of whole names in the path. `*` crosses folders. */
bool glob_matches_path(const char *glob, const char *path);

/* Takes the next run of literal characters off a glob. A path that lacks one cannot match, which is quick to test. */
bool glob_next_literal(const char **rest, Str *piece);

/* A POSIX extended expression, with \d for a digit. Errors are usage errors that name `option`. */
bool regex_compile(regex_t *regex, const char *pattern, const char *option, Error *error);
/* Searches `text`. If `group` is not NULL, it gets the first capture group. */
bool regex_search(const regex_t *regex, Str text, Str *group);

typedef struct {
    int64_t first, last;
} Range;

typedef VEC(Range) Ranges;

/* Adds a list like 0,2-5. A lone -1 is taken as a number. */
bool ranges_parse(Ranges *ranges, const char *list, const char *option, Error *error);
bool ranges_have(const Ranges *ranges, int64_t number);
