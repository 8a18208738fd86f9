/* A growable run of bytes, followed by PADDING. All zeros is empty. */
#pragma once

#include "base/str.h"

typedef struct {
    char *at;
    size_t len, cap;
} Buf;

void buf_grow(Buf *buf, size_t more);
void buf_free(Buf *buf);

/* Makes room for `more` bytes and returns where they go. Follow with buf_commit(). */
static inline char *buf_reserve(Buf *buf, size_t more) {
    if (UNLIKELY(!buf->at || buf->len + more > buf->cap))
        buf_grow(buf, more);
    return buf->at + buf->len;
}

static inline void buf_commit(Buf *buf, const char *end) {
    buf->len = (size_t)(end - buf->at);
}
static inline Str buf_str(const Buf *buf) {
    return (Str){buf->at ? buf->at : "", buf->len};
}

static inline void buf_add(Buf *buf, const void *bytes, size_t length) {
    char *to = buf_reserve(buf, length);
    if (length)
        memcpy(to, bytes, length);
    buf->len += length;
}

static inline void buf_add_str(Buf *buf, Str s) {
    buf_add(buf, s.at, s.len);
}
static inline void buf_add_text(Buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}
static inline void buf_add_char(Buf *buf, char c) {
    buf_add(buf, &c, 1);
}

void buf_add_int(Buf *buf, int64_t value);
/* With commas between thousands. */
void buf_add_count(Buf *buf, uint64_t value);
/* "1 source", "2 sources". */
void buf_add_counted(Buf *buf, uint64_t value, const char *one, const char *many);
/* With control characters and bad UTF-8 as \xNN, so that it is safe on a terminal. */
void buf_add_printable(Buf *buf, Str s);
PRINTF_LIKE(2, 3) void buf_printf(Buf *buf, const char *format, ...);

/* Removes the first `length` bytes. */
void buf_drop(Buf *buf, size_t length);
/* The contents with a NUL after them, valid until the next change. */
char *buf_text(Buf *buf);
