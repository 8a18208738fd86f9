#include "syntax/csv_record.h"

size_t line_length(Str text) {
    size_t length = 0;
    while (length < text.len && !is_line_end(text.at[length]))
        length++;
    return length;
}

static const char *skip_spaces(const char *p, const char *end) {
    while (p < end && *p == ' ')
        p++;
    return p;
}

/* Reads one field, and leaves `*cursor` on the separator, line end or end of text after it. */
static SplitStatus take_field(const char **cursor, const char *end, char separator, CsvField *field) {
    const char *p = skip_spaces(*cursor, end);
    if (p < end && *p == '"') {
        const char *begin = p + 1;
        do {
            p = memchr(p + 1, '"', (size_t)(end - p - 1));
            if (!p)
                return SPLIT_UNFINISHED;
        } while (++p < end && *p == '"');
        *field = (CsvField){str_between(begin, p - 1), true, true};
        p = skip_spaces(p, end);
    } else {
        while (p < end && *p != separator && !is_line_end(*p))
            p++;
        *field = (CsvField){str_between(*cursor, p), false, false};
    }
    *cursor = p;
    if (memchr(field->text.at, 0, field->text.len))
        return SPLIT_NUL;
    return p == end || *p == separator || is_line_end(*p) ? SPLIT_OK : *p ? SPLIT_BAD_QUOTE : SPLIT_NUL;
}

SplitStatus csv_split(Str text, char separator, bool final, size_t most, CsvFields *fields, size_t *length) {
    const char *p = text.at, *end = p + text.len;
    for (fields->len = 0; fields->len < most; p++) {
        CsvField field;
        SplitStatus status = take_field(&p, end, separator, &field);
        if (status != SPLIT_OK)
            return status;
        vec_push(fields, field);
        if (p == end || *p != separator) {
            *length = (size_t)(p - text.at);
            return p < end || final ? SPLIT_OK : SPLIT_UNFINISHED;
        }
    }
    return SPLIT_TOO_WIDE;
}

/* Where two processes wrote over each other's rows, what seems to be one name holds either the whole quoted name of the
 * second row, or an unpaired quote beside a separator. */
static bool looks_spliced(Str name, char separator) {
    size_t quotes = 0;
    bool beside_separator = false, opens_field = false;
    for (size_t i = 0; i < name.len; i++) {
        if (name.at[i] != '"')
            continue;
        quotes++;
        opens_field = i > 0 && name.at[i - 1] == separator;
        beside_separator |= opens_field || name.at[i + 1] == separator;
    }
    return !quotes || opens_field || (beside_separator && quotes % 2);
}

bool csv_split_unescaped(Str line, char separator, size_t count, size_t loose, CsvFields *fields) {
    const char *p = line.at, *end = p + line.len;
    if (memchr(line.at, 0, line.len))
        return false;
    fields->len = 0;
    vec_reserve(fields, count);
    for (size_t i = 0; i < loose; i++, p++)
        if (take_field(&p, end, separator, &fields->at[i]) != SPLIT_OK || p == end)
            return false;
    for (size_t i = count - 1; i > loose; i--) {
        const char *before = memrchr(p, separator, (size_t)(end - p)), *cursor = before ? before + 1 : NULL;
        if (!cursor || take_field(&cursor, end, separator, &fields->at[i]) != SPLIT_OK)
            return false;
        if (memchr(fields->at[i].text.at, '"', fields->at[i].text.len))
            return false;
        end = before;
    }
    if (end - p < 2 || *p != '"' || end[-1] != '"')
        return false;
    fields->at[loose] = (CsvField){str_between(p + 1, end - 1), true, false};
    fields->len = count;
    return !looks_spliced(fields->at[loose].text, separator);
}
