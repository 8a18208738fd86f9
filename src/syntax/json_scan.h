/* Checks one JSON value strictly, by RFC 8259 and for UTF-8, and copies it without whitespace. */
#pragma once

#include "base/arena.h"
#include "base/str.h"

#define JSON_MAX_DEPTH 256
/* Of a record. A member takes far more memory than its text. */
#define JSON_MAX_MEMBERS 1000000

/* A member of the value, or of an object in it. Offsets are into the copy: the key is without its quotes, and runs
 * from `key` to `value` - 2. */
typedef struct {
    uint32_t key, value, end;
    uint32_t depth; /* 1 or 2 */
} JsonMember;

typedef struct {
    const char *at; /* the text, followed by a NUL and PADDING; then what follows the value, or where it went wrong */
    char *copy;     /* room for all of the text, and PADDING */
    size_t length;  /* of the copy */
    VEC(JsonMember) members;
    bool skips_members;  /* they are not wanted */
    bool limits_members; /* more than JSON_MAX_MEMBERS give JSON_TOO_WIDE */
} JsonScan;

typedef enum { JSON_OK, JSON_INVALID, JSON_TOO_DEEP, JSON_TOO_WIDE, JSON_UNFINISHED } JsonStatus;

/* Never gives JSON_UNFINISHED: the NUL after the text is invalid. */
typedef JsonStatus JsonScanner(JsonScan *scan);

JsonScanner json_scan_portable;

/* Finds the members of a value that was scanned before; of an empty text, none. */
void json_scan_valid(JsonScan *scan, Str value, Arena *arena);

/* A copy of any text without its whitespace, if it is one valid JSON value; otherwise an empty text. */
Str json_minified(JsonScan *scan, Str text, Arena *arena);

static inline Str member_key(const char *copy, const JsonMember *member) {
    return str_between(copy + member->key, copy + member->value - 2);
}
static inline Str member_value(const char *copy, const JsonMember *member) {
    return str_between(copy + member->value, copy + member->end);
}

/* A string's contents, still escaped; any other value as it is. */
static inline Str json_unquoted(Str value) {
    return value.len && value.at[0] == '"' ? (Str){value.at + 1, value.len - 2} : value;
}

static inline const char *json_skip_space(const char *p) {
    while (is_space(*p))
        p++;
    return p;
}

/* The length of the valid escape at `p`, a backslash in text that ends in a NUL, or 0. */
size_t json_escape_length(const char *p);

/* The ASCII bytes that stand for themselves in a string. */
extern const bool json_plain_bytes[256];
