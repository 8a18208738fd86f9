#include "syntax/csv_cell.h"

#include "base/number.h"

static char *put(char *to, Str s) {
    return mempcpy(to, s.at, s.len);
}

static char *put_quoted(char *to, CsvField field) {
    *to++ = '"';
    for (const char *quote = NULL; !field.escaped && (quote = memchr(field.text.at, '"', field.text.len));) {
        size_t length = (size_t)(quote + 1 - field.text.at);
        to = put(to, str_head(field.text, length));
        *to++ = '"';
        field.text = str_from(field.text, length);
    }
    to = put(to, field.text);
    *to++ = '"';
    return to;
}

char *cell_put_field(char *to, CsvField field) {
    if (!field.text.len)
        return to;
    return !is_letter(field.text.at[0]) && is_number(field.text) ? put(to, field.text) : put_quoted(to, field);
}

Str cell_value(Str cell, Arena *arena) {
    Str inside = cell_inside(cell);
    if (!inside.len || !memchr(inside.at, '"', inside.len))
        return inside;
    char *value = arena_alloc(arena, inside.len), *to = value;
    for (size_t i = 0; i < inside.len; i += 1 + (inside.at[i] == '"'))
        *to++ = inside.at[i];
    return str_between(value, to);
}

bool text_needs_guard(Str text) {
    while (text.len && text.at[0] == '\'')
        text = str_from(text, 1);
    char c = (char)(text.len ? text.at[0] : ' ');
    return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r';
}

void csv_add_guarded(Buf *line, Str cell) {
    bool guards = cell.len && cell.at[0] == '"' && text_needs_guard(cell_inside(cell));
    char *to = buf_reserve(line, cell.len + 2);
    to = put(guards ? put(to, STR("\"'")) : to, str_from(cell, guards));
    *to++ = ',';
    buf_commit(line, to);
}

void csv_add_value(Buf *buf, Str value, bool guard) {
    char *to = buf_reserve(buf, CELL_ROOM(value.len) + 1), *end = cell_put_field(to, (CsvField){.text = value});
    if (guard && end > to && *to == '"' && text_needs_guard(value)) {
        memmove(to + 2, to + 1, (size_t)(end++ - to - 1));
        to[1] = '\'';
    }
    *end = ',';
    buf_commit(buf, end + 1);
}

void csv_add_name(Buf *buf, Str name, bool guard) {
    bool bare = !guard || !text_needs_guard(name);
    for (size_t i = 0; i < name.len; i++)
        bare &= name.at[i] != ',' && name.at[i] != '"' && !is_line_end(name.at[i]);
    if (bare)
        buf_printf(buf, "%.*s,", STR_ARG(name));
    else
        csv_add_value(buf, name, guard);
}
