#include "model/secrets.h"

static bool starts_with_stem(Str text) {
    static const char *const stems[] = {"env", "cmd", "command", "argv"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (to_lower(text.at[0]) == stems[i][0] && str_strip_prefix(&text, stems[i]))
            return true;
    return false;
}

bool mentions_secret(Str text) {
    for (; text.len; text = str_from(text, 1))
        if (starts_with_stem(text))
            return true;
    return false;
}

bool names_secret(Str name) {
    for (size_t begin = 0, end = 1; begin < name.len; begin = end++) {
        if (!is_letter(name.at[begin]))
            continue;
        while (end < name.len && is_letter(name.at[end]) && !(name.at[end] < 'a' && name.at[end - 1] >= 'a'))
            end++;
        Str word = {name.at + begin, end - begin};
        if (starts_with_stem(word) && !str_strip_prefix(&word, "envelop"))
            return true;
    }
    return false;
}
