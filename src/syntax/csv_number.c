/* Numbers as spreadsheets show them: 12,5 and 1,234.5 and 1 234,5. */
#include "base/number.h"
#include "syntax/csv_record.h"

/* The length of the thousands separator that `text` starts with, given the decimal mark. */
static size_t grouping_length(Str text, char mark) {
    if (text.at[0] == (mark == '.' ? ',' : '.') || text.at[0] == ' ' || text.at[0] == '\'')
        return 1;
    return str_starts(text, "\xc2\xa0") ? 2 : str_starts(text, "\xe2\x80\xaf") ? 3 : 0;
}

/* Reads `text` with this decimal mark. Groups must be of three digits, after a first of one to three. */
static bool respell(Str text, char mark, char *room, Str *number) {
    char *to = room;
    size_t run = 0;
    bool grouped = false;
    if (!text.len || text.len >= LOCAL_NUMBER_CHARS)
        return false;
    if (text.at[0] == '-') {
        *to++ = '-';
        text = str_from(text, 1);
    }
    while (text.len && text.at[0] != mark && to_lower(text.at[0]) != 'e') {
        size_t skip = grouping_length(text, mark);
        if (skip && (grouped ? run != 3 : !run || run > 3 || *(to - run) == '0'))
            return false;
        if (!skip)
            *to++ = text.at[0];
        grouped |= skip > 0;
        run = skip ? 0 : run + 1;
        text = str_from(text, skip ? skip : 1);
    }
    for (size_t i = 0; i < text.len; i++)
        *to++ = (char)(i == 0 && text.at[i] == mark ? '.' : text.at[i]);
    *number = str_between(room, to);
    return (!grouped || run == 3) && is_number(*number);
}

char local_decimal_mark(Str text) {
    char room[LOCAL_NUMBER_CHARS];
    Str number;
    bool point = respell(text, '.', room, &number), comma = respell(text, ',', room, &number);
    return (char)(point == comma ? 0 : point ? '.' : ',');
}

LocalNumber local_number(Str text, char mark, bool integer, char room[LOCAL_NUMBER_CHARS], Str *number) {
    char proved = local_decimal_mark(text);
    bool has_comma = memchr(text.at, ',', text.len), has_point = memchr(text.at, '.', text.len);
    if (!proved && integer && mark != ',' && has_comma)
        mark = '.';
    else if (!proved && integer && has_point && !str_strip_suffix(&(Str){text.at, text.len}, ".000"))
        mark = ',';
    if (!respell(text, (char)(proved ? proved : mark ? mark : '.'), room, number))
        return LOCAL_NOT_A_NUMBER;
    return !proved && !mark && has_comma ? LOCAL_AMBIGUOUS : LOCAL_NUMBER;
}
