#include "syntax/json_text.h"

#include "syntax/json_scan.h"

void json_add_escaped(Buf *out, Str text) {
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && json_plain_bytes[(unsigned char)text.at[plain]])
            plain++;
        size_t length = plain ? plain : utf8_length(text);
        char c = text.at[0];
        if (plain || length > 1)
            buf_add(out, text.at, length);
        else if (!length)
            buf_add_text(out, "\xef\xbf\xbd");
        else
            buf_printf(out, c >= ' ' ? "\\%c" : "\\u%04x", c);
        text = str_from(text, MAX(length, 1));
    }
}

void json_add_string(Buf *out, Str text) {
    buf_add_char(out, '"');
    json_add_escaped(out, text);
    buf_add_char(out, '"');
}

static uint32_t hex4(const char *p) {
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value * 16 + (uint32_t)(is_digit(p[i]) ? p[i] - '0' : to_lower(p[i]) - 'a' + 10);
    return value;
}

Str json_unescape(Str escaped, Arena *arena) {
    if (!escaped.len || !memchr(escaped.at, '\\', escaped.len))
        return escaped;
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    char *text = arena_alloc(arena, escaped.len), *to = text;
    for (const char *p = escaped.at, *end = p + escaped.len; p < end;) {
        if (*p != '\\') {
            *to++ = *p++;
        } else if (p[1] != 'u') {
            const char *letter = strchr(letters, p[1]);
            *to++ = *(letter ? &meanings[letter - letters] : &p[1]);
            p += 2;
        } else {
            uint32_t unit = hex4(p + 2);
            p += 6;
            if ((unit & 0xfc00) == 0xd800 && end - p >= 6 && p[0] == '\\' && p[1] == 'u' &&
                (hex4(p + 2) & 0xfc00) == 0xdc00) {
                unit = 0x10000 + ((unit & 0x3ff) << 10 | (hex4(p + 2) & 0x3ff));
                p += 6;
            }
            /* A NUL in a table would read as damage. */
            to = utf8_put(to, !unit || (unit >= 0xd800 && unit < 0xe000) ? 0xfffd : unit);
        }
    }
    return str_between(text, to);
}

bool json_is_number(Str text) {
    Str digits = str_from(text, str_starts(text, "-"));
    const char *point = digits.len ? memchr(digits.at, '.', digits.len) : NULL;
    return digits.len && is_digit(digits.at[0]) && !(digits.at[0] == '0' && digits.len > 1 && is_digit(digits.at[1])) &&
           (!point || (point + 1 < digits.at + digits.len && is_digit(point[1]))) && is_number(digits);
}
