#include "syntax/json_walk.h"

#include "syntax/json_scan.h"
#include "syntax/json_text.h"

/* What follows the string that starts at `p`, or NULL. */
static const char *after_string(const char *p, const char *end) {
    for (p++; p < end; p++) {
        if (*p == '"')
            return p + 1;
        p += *p == '\\' && p + 1 < end;
    }
    return NULL;
}

static bool ends_scalar(char c) {
    return c == ',' || c == ':' || (c | 0x20) == '}' || is_space(c);
}

size_t json_value_length(Str text) {
    if (!text.len)
        return 0;
    const char *p = text.at, *end = p + text.len;
    if (*p != '"' && (*p | 0x20) != '{') {
        while (p < end && !ends_scalar(*p))
            p++;
        return p < end ? (size_t)(p - text.at) : 0;
    }
    size_t depth = 0;
    do {
        if (*p == '"') {
            p = after_string(p, end);
        } else {
            depth += (size_t)(((*p | 0x20) == '{') - ((*p | 0x20) == '}'));
            p++;
        }
    } while (p && p < end && depth);
    return p && !depth ? (size_t)(p - text.at) : 0;
}

static void skip_space(Str *rest) {
    while (rest->len && is_space(rest->at[0]))
        *rest = str_from(*rest, 1);
}

/* Takes the value that follows one of two marks. */
static bool take_after(Str *rest, char mark, char other_mark, Str *value) {
    skip_space(rest);
    if (!rest->len || (rest->at[0] != mark && rest->at[0] != other_mark))
        return false;
    *rest = str_from(*rest, 1);
    skip_space(rest);
    *value = str_head(*rest, json_value_length(*rest));
    *rest = str_from(*rest, value->len);
    return value->len > 0;
}

bool json_next_member(Str *rest, Str *key, Str *value) {
    if (!take_after(rest, '{', ',', key) || key->at[0] != '"')
        return false;
    *key = json_unquoted(*key);
    return take_after(rest, ':', ':', value);
}

bool json_next_item(Str *rest, Str *value) {
    return take_after(rest, '[', ',', value);
}

Str json_find(Str object, const char *path) {
    for (Str steps = str_of(path), step; str_split(&steps, '.', &step);) {
        Str rest = object, key;
        do {
            if (!json_next_member(&rest, &key, &object))
                return STR("");
        } while (!str_eq(key, step));
    }
    return object;
}

Str json_plain(Str value, Arena *arena) {
    if (!value.len || value.at[0] != '"')
        return value;
    Str text = json_unquoted(value);
    /* The closing quote ends any escape that is cut short. */
    for (size_t i = 0, length = 1; i < text.len; i += length)
        if (!(length = text.at[i] == '\\' ? json_escape_length(text.at + i) : 1))
            return text;
    return json_unescape(text, arena);
}
