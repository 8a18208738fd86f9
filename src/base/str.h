/* Borrowed slices of bytes. Nothing here depends on the locale. */
#pragma once

#include "base/mem.h"

typedef struct {
    const char *at;
    size_t len;
} Str;

#define STR(literal) ((Str){(literal), sizeof(literal) - 1})
/* For printf's "%.*s". */
#define STR_ARG(s) (int)(s).len, (s).at ? (s).at : ""
/* The same, cut to a length that suits a message. */
#define STR_BRIEF(s) (int)MIN((s).len, 60), (s).at ? (s).at : ""

static inline Str str_of(const char *text) {
    return (Str){text, strlen(text)};
}
static inline Str str_between(const char *begin, const char *end) {
    return (Str){begin, (size_t)(end - begin)};
}
static inline Str str_head(Str s, size_t length) {
    return (Str){s.at, length};
}
static inline Str str_from(Str s, size_t offset) {
    return offset ? (Str){s.at + offset, s.len - offset} : s;
}
static inline bool str_eq(Str a, Str b) {
    return a.len == b.len && (!a.len || !memcmp(a.at, b.at, a.len));
}
static inline bool str_is(Str s, const char *text) {
    return str_eq(s, str_of(text));
}

static inline bool str_starts(Str s, const char *prefix) {
    size_t length = strlen(prefix);
    return s.len >= length && str_eq(str_head(s, length), (Str){prefix, length});
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}
static inline bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}
static inline bool is_space(char c) {
    return c == ' ' || c == '\t' || is_line_end(c);
}
static inline char to_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

bool str_contains(Str s, const char *text);
bool str_is_nocase(Str s, const char *text);
/* In any letter case, and whatever spaces, underscores and hyphens join the words. */
bool str_eq_loosely(Str a, Str b);
bool str_all_digits(Str s);
Str str_trim(Str s);

/* Removes the prefix or suffix if it is there, in any letter case, and says whether it was. */
bool str_strip_prefix(Str *s, const char *prefix);
static inline bool str_strip_suffix(Str *s, const char *suffix) {
    size_t length = strlen(suffix);
    if (s->len < length || (length && to_lower(s->at[s->len - 1]) != to_lower(suffix[length - 1])) ||
        !str_is_nocase(str_from(*s, s->len - length), suffix))
        return false;
    s->len -= length;
    return true;
}

/* Takes the next field off `rest`. False once all are taken. */
bool str_split(Str *rest, char separator, Str *field);

/* What follows and what precedes the last '/'. */
Str path_base(Str path);
Str path_folder(Str path);

/* Compares with runs of digits in numeric order. Zero only for equal strings. */
int str_compare_natural(Str a, Str b);

/* Reads bytes in the machine's order, so the value must not decide the order of any output. */
uint64_t str_hash(Str s, uint64_t seed);
/* Quicker on long names, and weaker, so it is only for tables that compare the names too. */
uint64_t str_quick_hash(Str s);

static inline uint64_t hash_mix(uint64_t a, uint64_t b) {
    uint64_t x = (a ^ (a >> 31)) * 0x9e3779b97f4a7c15U + b;
    x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9U;
    return x ^ (x >> 32);
}

/* The length of the well-formed UTF-8 character at the start of a non-empty `s`, or 0. */
size_t utf8_length(Str s);
/* Writes up to 4 bytes and returns their end. */
char *utf8_put(char *to, uint32_t code_point);
