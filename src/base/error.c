#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->kind = kind;
}

void error_set_errno(Error *error, const char *path, const char *action) {
    int code = errno;
    bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    error_set(error, code == EPIPE ? ERROR_CLOSED_PIPE : ERROR_FAILED, "%s: cannot %s: %m%s", path, action,
              full ? "; make room, or choose another place" : "");
}
