#include "syntax/json_outline.h"

#include "syntax/json_scan.h"

static bool is_blank(char c) {
    return (signed char)c <= ' ';
}

bool json_outline_portable(Str text, char *copy, JsonOutline *outline) {
    const char *p = text.at;
    char last = 0, before = 0; /* the two bytes before the one in hand */
    bool is_inside = false, is_value = false, was_hole = false;
    uint32_t copied = 0, length = 0, holes = 0;
    int depth = 0;
    outline->hole_ends[0] = 0;
    for (uint32_t i = 0; i < MIN(text.len, LONGEST_OUTLINED); before = last, last = p[i++]) {
        if (p[i] == '"') {
            is_inside = !is_inside;
            is_value = is_inside && (last == ':' || (is_blank(last) && before == ':'));
        } else if (is_inside ? !json_plain_bytes[(unsigned char)p[i]]
                             : is_digit(p[i]) && last == '0' && !is_digit(before) && before != '.') {
            return false;
        }
        bool is_hole = is_value || is_digit(p[i]);
        if (was_hole && !is_hole)
            outline->hole_ends[++holes] = i;
        if (!was_hole || !is_hole)
            outline->text[length++] = (char)(is_digit(p[i]) ? '0' : p[i]);
        was_hole = is_hole;
        if (is_inside || !is_blank(p[i]))
            copy[copied++] = p[i];
        depth += !is_inside && p[i] == '{';
        if (!is_inside && p[i] == '}' && !--depth) {
            outline->taken = i + 1;
            outline->copied = copied;
            outline->length = length;
            outline->holes = holes;
            return true;
        }
    }
    return false;
}
