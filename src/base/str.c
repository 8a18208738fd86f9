#include "base/str.h"

/* For the short texts that most searches are in, this beats memmem(), which first builds a table. */
/* In a key of JSON, the character after the quote is looked for, since quotes are everywhere. */
bool str_contains(Str s, const char *text) {
    size_t length = strlen(text), rare = length > 2 && *text == '"' ? 1 : 0;
    if (s.len < length || !length)
        return false;
    const char *end = s.at + s.len - length + rare + 1;
    for (const char *at = s.at + rare; (at = memchr(at, text[rare], (size_t)(end - at))); at++)
        if (at[length - rare - 1] == text[length - 1] && !memcmp(at - rare, text, length))
            return true;
    return false;
}

bool str_is_nocase(Str s, const char *text) {
    for (size_t i = 0; i < s.len; i++)
        if (!text[i] || to_lower(s.at[i]) != to_lower(text[i]))
            return false;
    return !text[s.len];
}

static bool is_joint(char c) {
    return c == ' ' || c == '_' || c == '-';
}

bool str_eq_loosely(Str a, Str b) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.len && is_joint(a.at[i]))
            i++;
        while (j < b.len && is_joint(b.at[j]))
            j++;
        if (i == a.len || j == b.len || to_lower(a.at[i]) != to_lower(b.at[j]))
            return i == a.len && j == b.len;
    }
}

bool str_all_digits(Str s) {
    for (size_t i = 0; i < s.len; i++)
        if (!is_digit(s.at[i]))
            return false;
    return s.len > 0;
}

Str str_trim(Str s) {
    while (s.len && is_space(s.at[0]))
        s = str_from(s, 1);
    while (s.len && is_space(s.at[s.len - 1]))
        s.len--;
    return s;
}

bool str_strip_prefix(Str *s, const char *prefix) {
    size_t length = strlen(prefix);
    if (s->len < length || !str_is_nocase(str_head(*s, length), prefix))
        return false;
    *s = str_from(*s, length);
    return true;
}

bool str_split(Str *rest, char separator, Str *field) {
    if (!rest->at)
        return false;
    const char *found = memchr(rest->at, separator, rest->len);
    *field = found ? str_between(rest->at, found) : *rest;
    *rest = found ? str_from(*rest, field->len + 1) : (Str){0};
    return true;
}

Str path_base(Str path) {
    const char *slash = path.len ? memrchr(path.at, '/', path.len) : NULL;
    return slash ? str_between(slash + 1, path.at + path.len) : path;
}

Str path_folder(Str path) {
    size_t base = path_base(path).len;
    return str_head(path, base < path.len ? path.len - base - 1 : 0);
}

/* Takes a run of digits off `s`, and returns it without leading zeros. */
static Str take_digits(Str *s) {
    while (s->len && s->at[0] == '0')
        *s = str_from(*s, 1);
    Str digits = str_head(*s, 0);
    while (digits.len < s->len && is_digit(s->at[digits.len]))
        digits.len++;
    *s = str_from(*s, digits.len);
    return digits;
}

int str_compare_natural(Str a, Str b) {
    /* Paths mostly start alike, and that can be passed over up to the start of a number. */
    size_t alike = 0, shorter = MIN(a.len, b.len);
    while (alike + 8 <= shorter && !memcmp(a.at + alike, b.at + alike, 8))
        alike += 8;
    while (alike && is_digit(a.at[alike - 1]))
        alike--;
    Str x = str_from(a, alike), y = str_from(b, alike);
    while (x.len && y.len) {
        int order = 0;
        if (is_digit(x.at[0]) && is_digit(y.at[0])) {
            Str m = take_digits(&x), n = take_digits(&y);
            order = m.len != n.len ? ORDER(m.len, n.len) : memcmp(m.at, n.at, m.len);
        } else {
            order = ORDER((unsigned char)x.at[0], (unsigned char)y.at[0]);
            x = str_from(x, 1);
            y = str_from(y, 1);
        }
        if (order)
            return order;
    }
    if (x.len || y.len)
        return ORDER(x.len, y.len);
    return a.len != b.len || !a.len ? ORDER(a.len, b.len) : memcmp(a.at, b.at, a.len);
}

uint64_t str_hash(Str s, uint64_t seed) {
    /* Two lanes, so that the multiplications overlap. */
    uint64_t a = seed, b = s.len, words[2] = {0};
    size_t i = 0;
    for (; i + 16 <= s.len; i += 16) {
        memcpy(words, s.at + i, 16);
        a = hash_mix(a, words[0]);
        b = hash_mix(b, words[1]);
    }
    if (s.len >= 16) {
        memcpy(words, s.at + s.len - 16, 16);
    } else if (s.len >= 8) {
        memcpy(&words[0], s.at, 8);
        memcpy(&words[1], s.at + s.len - 8, 8);
    } else {
        for (; i < s.len; i++)
            words[0] = words[0] << 8 | (unsigned char)s.at[i];
    }
    return hash_mix(hash_mix(a, words[0]), hash_mix(b, words[1]));
}

uint64_t str_quick_hash(Str s) {
    uint64_t hash = s.len, words[2];
    for (; s.len > 32; s = str_from(s, sizeof words)) {
        memcpy(words, s.at, sizeof words);
        __extension__ unsigned __int128 product =
            (unsigned __int128)(words[0] ^ 0xa0761d6478bd642fU) * (words[1] ^ hash ^ 0xe7037ed1a0b428dbU);
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return str_hash(s, hash);
}

size_t utf8_length(Str s) {
    const unsigned char *p = (const unsigned char *)s.at;
    if (p[0] < 0x80)
        return 1;
    size_t length = p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;
    if (p[0] < 0xc2 || p[0] > 0xf4 || s.len < length)
        return 0;
    /* The second byte's range excludes overlong forms, surrogates and all past U+10FFFF. */
    unsigned low = p[0] == 0xe0 ? 0xa0 : p[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = p[0] == 0xed ? 0x9f : p[0] == 0xf4 ? 0x8f : 0xbf;
    if (p[1] < low || p[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((p[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

char *utf8_put(char *to, uint32_t code_point) {
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *to++ = (char)(lead[more] | code_point >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code_point >> 6 * more & 0x3f));
    return to;
}
