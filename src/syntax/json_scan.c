#include "syntax/json_scan.h"

const bool json_plain_bytes[256] = {
    [' ' ... '"' - 1] = true, ['"' + 1 ... '\\' - 1] = true, ['\\' + 1 ... 0x7f] = true};

void json_scan_valid(JsonScan *scan, Str value, Arena *arena) {
    scan->members.len = 0;
    scan->at = value.at;
    scan->copy = arena_alloc(arena, value.len + PADDING);
    if (value.len)
        json_scan_portable(scan);
}

Str json_minified(JsonScan *scan, Str text, Arena *arena) {
    /* The padding keeps the vectors that are read apart from those that are written. */
    char *original = arena_new(arena, text.len + PADDING, 1);
    text.at = text.len ? memcpy(original, text.at, text.len) : original;
    scan->at = text.at;
    scan->copy = arena_alloc(arena, text.len + PADDING);
    bool valid = json_scan_portable(scan) == JSON_OK && json_skip_space(scan->at) == text.at + text.len;
    return (Str){scan->copy, valid ? scan->length : 0};
}

size_t json_escape_length(const char *p) {
    if (p[1] != 'u')
        return p[1] && strchr("\"\\/bfnrt", p[1]) ? 2 : 0;
    for (int i = 2; i < 6; i++)
        if (!is_digit(p[i]) && (to_lower(p[i]) < 'a' || to_lower(p[i]) > 'f'))
            return 0;
    return 6;
}

#define KERNEL static inline
#define SCANNER JsonStatus json_scan_portable

KERNEL const char *skip_space(const char *p) {
    return json_skip_space(p);
}

KERNEL size_t copy_plain(const char *p, char *to) {
    size_t length = 0;
    for (; json_plain_bytes[(unsigned char)p[length]]; length++)
        to[length] = p[length];
    return length;
}

#include "syntax/json_grammar.h"
