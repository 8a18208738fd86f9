#include "report/human.h"

#include <math.h>

#define ELLIPSIS "\u2026"
#define MOST_TEXT 48

void human_add_time(Buf *out, double nanoseconds) {
    static const char *const units[] = {"ns", "\u00b5s", "ms", "s"};
    size_t unit = 0;
    double value = nanoseconds;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    buf_printf(out, "%.*f %s", !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value, units[unit]);
}

static void add_number(Buf *out, double value) {
    double size = fabs(value);
    if (size >= 1e15 || (size < 999.5 && value != floor(value))) {
        buf_printf(out, "%.4g", value);
        return;
    }
    buf_add_text(out, value < 0 ? "-" : "");
    buf_add_count(out, (uint64_t)llround(size));
}

void human_add_cell(Buf *out, Str cell, ColumnType type) {
    if (type_is_text(type)) {
        human_add_name(out, cell, MOST_TEXT);
        return;
    }
    if (!cell.len || (type == TYPE_ID && cell.at[0] == '-'))
        return;
    double value = strtod(cell.at, NULL);
    if (type == TYPE_ID)
        buf_add_str(out, cell);
    else if (type == TYPE_NANOSECONDS || type == TYPE_MEAN_NANOSECONDS)
        human_add_time(out, value);
    else if (type == TYPE_PERCENT || type == TYPE_CHANGE)
        buf_printf(out, type == TYPE_CHANGE && fabs(value) >= 0.05 ? "%+.1f%%" : "%.1f%%",
                   fabs(value) < 0.05 ? 0 : value);
    else
        add_number(out, value);
}

static bool starts_character(char byte) {
    return ((unsigned char)byte & 0xc0) != 0x80;
}

size_t human_width(Str text) {
    size_t width = 0;
    for (size_t i = 0; i < text.len; i++)
        width += starts_character(text.at[i]);
    return width;
}

/* Where the character with this number starts. */
static size_t offset_of(Str text, size_t number) {
    size_t offset = 0;
    while (offset < text.len && (!starts_character(text.at[offset]) || number--))
        offset++;
    return offset;
}

static void remove_all(Buf *name, const char *text) {
    size_t kept = 0;
    for (size_t i = 0; i < name->len;) {
        if (str_starts(str_from(buf_str(name), i), text))
            i += strlen(text);
        else
            name->at[kept++] = name->at[i++];
    }
    name->len = kept;
}

static void remove_trimmings(Buf *name) {
    name->len = kernel_stem(buf_str(name)).len;
    buf_drop(name, str_starts(buf_str(name), "void ") ? strlen("void ") : 0);
    remove_all(name, "(anonymous namespace)::");
}

/* Argument lists and lambdas. What follows a space, as in "Memcpy HtoD (Pinned -> Device)", is neither. */
static void remove_arguments(Buf *name) {
    size_t kept = 0, depth = 0;
    for (size_t i = 0; i < name->len; i++) {
        char c = name->at[i];
        bool opens = (c == '(' || c == '{') && (depth || (kept && name->at[kept - 1] != ' '));
        if (opens && !depth && kept > 1 && name->at[kept - 1] == ':' && name->at[kept - 2] == ':')
            kept -= 2;
        depth += opens;
        if (!depth)
            name->at[kept++] = c;
        depth -= depth && (c == ')' || c == '}');
    }
    name->len = kept;
    remove_all(name, "::operator const");
}

static bool is_in_word(char c) {
    return is_letter(c) || is_digit(c) || c == '_';
}

static void remove_namespaces(Buf *name) {
    size_t kept = 0;
    for (size_t i = 0; i < name->len; i++) {
        Str rest = str_from(buf_str(name), i);
        if (!str_starts(rest, "::") || (kept && name->at[kept - 1] == '>')) {
            name->at[kept++] = name->at[i];
            continue;
        }
        while (rest.len > 2 && is_in_word(rest.at[2]) && kept && is_in_word(name->at[kept - 1]))
            kept--;
        i++;
    }
    name->len = kept;
}

void human_add_name(Buf *out, Str name, size_t width) {
    static void (*const shortenings[])(Buf *) = {remove_trimmings, remove_arguments, remove_namespaces};
    Buf text = {0};
    buf_add_printable(&text, name);
    for (size_t i = 0; i < COUNT_OF(shortenings) && human_width(buf_str(&text)) > width; i++)
        shortenings[i](&text);
    Str left = buf_str(&text);
    size_t length = human_width(left);
    /* Generated names without templates, such as Tensile's, differ at their ends too. */
    size_t tail = str_contains(left, "<") ? 0 : width / 3;
    if (length <= width) {
        buf_add_str(out, left);
    } else {
        buf_add_str(out, str_head(left, offset_of(left, width - tail - 1)));
        buf_add_text(out, ELLIPSIS);
        buf_add_str(out, str_from(left, offset_of(left, length - tail)));
    }
    buf_free(&text);
}

static bool is_known(Str cell, const Column *column) {
    return cell.len && !(column->type == TYPE_ID && cell.at[0] == '-') &&
           !(column->role == ROLE_SOURCE_HOST && str_eq(cell, host_or_unknown(STR(""))));
}

/* A Source_ID tells nothing where it is the rank. */
bool human_shows_column(const Sheet *sheet, size_t column) {
    uint32_t rank = sheet_find(sheet, role_column(ROLE_SOURCE_RANK));
    bool is_id = sheet->columns.at[column].role == ROLE_SOURCE_ID;
    if (!sheet->columns.at[column].heading)
        return false;
    VEC_EACH (row, sheet->rows) {
        Str cell = row->cells[column];
        if (is_id ? !str_eq(cell, row->cells[rank]) : is_known(cell, &sheet->columns.at[column]))
            return true;
    }
    return sheet->columns.at[column].type == TYPE_NAME;
}
