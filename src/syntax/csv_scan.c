#include "syntax/csv_scan.h"

/* Returns what follows the closing quote, or NULL. */
static const char *skip_quoted(const char *p, const char *end) {
    const char *begin = p;
    do {
        p = memchr(p + 1, '"', (size_t)(end - p - 1));
        if (!p || ++p == end)
            return NULL;
    } while (*p == '"');
    return memchr(begin, 0, (size_t)(p - begin)) ? NULL : p;
}

static const char *skip_digits(const char *p, const char *end) {
    while (p < end && is_digit(*p))
        p++;
    return p;
}

CsvShape csv_scan_portable(Str text, char separator, uint32_t cells, uint32_t *cuts) {
    const char *p = text.at, *end = p + text.len;
    bool odd = false;
    cuts[0] = 0;
    for (uint32_t cell = 1; cell <= cells && p < end; cell++) {
        const char *begin = p;
        if (*p == '"') {
            p = skip_quoted(p, end);
            if (!p)
                break;
            odd |= !is_letter(begin[1]) && begin[1] != '_';
        } else {
            p = skip_digits(p, end);
            if (p > begin && p < end && *p == '.')
                p = skip_digits(p + 1, end);
            for (; p < end && *p != separator && !is_line_end(*p) && *p != '"' && *p; p++)
                odd = true;
        }
        if (p == end || (*p != separator && !is_line_end(*p)))
            break;
        cuts[cell] = (uint32_t)(p + 1 - text.at);
        if (*p++ != separator)
            return cell < cells ? CSV_IRREGULAR : odd ? CSV_ODD : CSV_PLAIN;
    }
    return CSV_IRREGULAR;
}
