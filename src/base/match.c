#include "base/match.h"

#include "base/buf.h"
#include "base/number.h"

#include <errno.h>
#include <fnmatch.h>

bool glob_matches_path(const char *glob, const char *path) {
    Str trimmed = str_of(glob);
    str_strip_prefix(&trimmed, "./");
    str_strip_prefix(&trimmed, "**/");
    str_strip_suffix(&trimmed, "/");
    Buf pattern = {0};
    buf_add_str(&pattern, trimmed);
    bool found = false;
    for (const char *rest = path; rest && !found; rest = strchr(rest + 1, '/'))
        found = !fnmatch(buf_text(&pattern), rest, FNM_LEADING_DIR) ||
                (*rest == '/' && !fnmatch(pattern.at, rest + 1, FNM_LEADING_DIR));
    buf_free(&pattern);
    return found;
}

bool glob_next_literal(const char **rest, Str *piece) {
    while (**rest && **rest != '[' && **rest != '\\') {
        *piece = (Str){*rest, strcspn(*rest, "*?/[\\")};
        *rest += MAX(piece->len, 1);
        if (piece->len && !str_is(*piece, "."))
            return true;
    }
    return false;
}

bool regex_compile(regex_t *regex, const char *pattern, const char *option, Error *error) {
    Buf posix = {0};
    bool in_brackets = false;
    for (const char *p = pattern; *p; p++) {
        size_t length = *p == '\\' && p[1] ? 2 : 1;
        if (length == 2 && p[1] == 'd')
            buf_add_text(&posix, in_brackets ? "0-9" : "[0-9]");
        else
            buf_add(&posix, p, length);
        in_brackets = *p == '[' || (in_brackets && *p != ']');
        p += length - 1;
    }
    int status = regcomp(regex, buf_text(&posix), REG_EXTENDED);
    buf_free(&posix);
    if (!status)
        return true;
    if (status == REG_ESPACE)
        mem_exhausted();
    char why[128];
    regerror(status, regex, why, sizeof why);
    return fail_as(error, ERROR_USAGE, "%s '%s': %s; give a POSIX extended regular expression", option, pattern, why);
}

bool regex_search(const regex_t *regex, Str text, Str *group) {
    Buf copy = {0};
    regmatch_t matches[2];
    buf_add_str(&copy, text);
    const char *subject = buf_text(&copy);
    errno = 0;
    bool found = !regexec(regex, subject, group ? 2 : 0, matches, 0);
    /* glibc answers "no match" when it has no memory. */
    if (!found && errno == ENOMEM)
        mem_exhausted();
    buf_free(&copy);
    if (found && group)
        *group = matches[1].rm_so < 0 ? STR("") : str_between(text.at + matches[1].rm_so, text.at + matches[1].rm_eo);
    return found;
}

bool ranges_parse(Ranges *ranges, const char *list, const char *option, Error *error) {
    for (Str rest = str_of(list), item, first; str_split(&rest, ',', &item);) {
        Range range = {-1, -1};
        item = str_trim(item);
        if (!str_is(item, "-1") && !(str_split(&item, '-', &first) && parse_digits(first, &range.first) &&
                                     parse_digits(item.at ? item : first, &range.last) && range.first <= range.last))
            return fail_as(error, ERROR_USAGE, "%s '%s' is not a list of numbers; write it like 0,2-5", option, list);
        vec_push(ranges, range);
    }
    return true;
}

bool ranges_have(const Ranges *ranges, int64_t number) {
    VEC_EACH (range, *ranges)
        if (number >= range->first && number <= range->last)
            return true;
    return false;
}
