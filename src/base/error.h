/* Errors as values. A function that can fail returns false and fills in an Error. */
#pragma once

#include "base/mem.h"

typedef enum {
    ERROR_NONE,
    ERROR_FAILED,
    ERROR_DAMAGED, /* torn or corrupt input: what came before is good */
    ERROR_USAGE,
    ERROR_REPLAN, /* the input contradicts a guess; never reaches the user */
    ERROR_CANCELLED,
    ERROR_CLOSED_PIPE,
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char text[2048];
} Error;

PRINTF_LIKE(3, 4) void error_set(Error *error, ErrorKind kind, const char *format, ...);
/* "PATH: cannot ACTION: what errno says". */
void error_set_errno(Error *error, const char *path, const char *action);

/* For `return fail(...)`. */
#define fail(error, ...) (error_set(error, ERROR_FAILED, __VA_ARGS__), false)
#define fail_as(error, kind, ...) (error_set(error, kind, __VA_ARGS__), false)
#define fail_errno(error, path, action) (error_set_errno(error, path, action), false)
