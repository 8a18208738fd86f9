#include "base/buf.h"

#include "base/number.h"

#include <stdarg.h>
#include <stdio.h>

void buf_grow(Buf *buf, size_t more) {
    buf->cap = MAX(buf->len + more, buf->cap + buf->cap / 2);
    buf->at = mem_resize(buf->at, buf->cap + PADDING);
}

void buf_free(Buf *buf) {
    free(buf->at);
    *buf = (Buf){0};
}

void buf_add_int(Buf *buf, int64_t value) {
    buf_commit(buf, put_int(buf_reserve(buf, INT_CHARS), value));
}

void buf_add_count(Buf *buf, uint64_t value) {
    char digits[INT_CHARS];
    size_t length = (size_t)(put_uint(digits, value) - digits);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            buf_add_char(buf, ',');
        buf_add_char(buf, digits[i]);
    }
}

void buf_add_counted(Buf *buf, uint64_t value, const char *one, const char *many) {
    buf_add_count(buf, value);
    buf_printf(buf, " %s", value == 1 ? one : many);
}

void buf_add_printable(Buf *buf, Str s) {
    while (s.len) {
        size_t length = utf8_length(s);
        unsigned char c = (unsigned char)s.at[0];
        bool c1_control = length == 2 && c == 0xc2 && (unsigned char)s.at[1] < 0xa0;
        if (!length || c < 0x20 || c == 0x7f || c1_control) {
            buf_printf(buf, "\\x%02x", c);
            length = 1;
        } else {
            buf_add(buf, s.at, length);
        }
        s = str_from(s, length);
    }
}

void buf_printf(Buf *buf, const char *format, ...) {
    for (size_t room = 64;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buf_reserve(buf, room), room + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            mem_exhausted();
        if ((size_t)length <= room) {
            buf->len += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void buf_drop(Buf *buf, size_t length) {
    buf->len -= length;
    if (length && buf->len)
        memmove(buf->at, buf->at + length, buf->len);
}

char *buf_text(Buf *buf) {
    *buf_reserve(buf, 0) = '\0';
    return buf->at;
}
