#include "model/human.h"

#define ELLIPSIS "\u2026"

void human_add_time(Buf *out, double nanoseconds) {
    static const char *const units[] = {"ns", "\u00b5s", "ms", "s"};
    size_t unit = 0;
    double value = nanoseconds;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    buf_printf(out, "%.*f %s", !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value, units[unit]);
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

/* Returns the byte offset of the character with this number. */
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

/* Removes argument lists and lambdas. What follows a space, as in "Memcpy HtoD (Pinned -> Device)", is neither. */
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

void human_add_place(Buf *out, Str place) {
    if (str_starts(place, "(") && str_strip_suffix(&place, ")"))
        place = str_from(place, 1);
    else
        buf_add_text(out, "in ");
    human_add_name(out, place, PLACE_WIDTH);
}

void human_add_source(Buf *out, const Source *source) {
    buf_add_text(out, source->who.rank < 0 ? "source " : "rank ");
    buf_add_int(out, source->who.rank < 0 ? source->id : source->who.rank);
}
