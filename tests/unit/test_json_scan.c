/* The vector scanner, the portable one and jansson agree on what is JSON, wherever the text lies in memory. */
#include "unit.h"

#include "syntax/json_repair.h"
#include "syntax/scanners.h"

#include <jansson.h>

#define PICK(seed, list) (list)[random_below(seed, COUNT_OF(list))]

static void add_space(Buf *text, uint64_t *seed) {
    static const size_t lengths[] = {0, 0, 0, 1, 1, 2, 5, 31, 32, 70};
    for (size_t count = PICK(seed, lengths); count > 0; count--)
        buf_add_char(text, "  \n\r\t"[random_below(seed, 5)]);
}

static void add_string(Buf *text, uint64_t *seed) {
    static const char *const pieces[] = {"a",
                                         "kernel<float, 4>(int)",
                                         " ",
                                         "\\\"",
                                         "\\\\",
                                         "\\n",
                                         "\\u00e9",
                                         "\xc3\xa9",
                                         "\xe2\x82\xac",
                                         "\xf0\x9f\x98\x80",
                                         "}",
                                         "]",
                                         ",",
                                         ":",
                                         "0123456789012345678901234567890"};
    buf_add_char(text, '"');
    for (size_t count = random_below(seed, 6); count > 0; count--)
        buf_add_text(text, PICK(seed, pieces));
    buf_add_char(text, '"');
}

static void add_value(Buf *text, uint64_t *seed, int depth) {
    static const char *const words[] = {"0",
                                        "-0",
                                        "12",
                                        "-7.250",
                                        "1e5",
                                        "2.5E-3",
                                        "true",
                                        "false",
                                        "null",
                                        "7335943971656.432",
                                        "0.1234567890123456789012345678901234567890"};
    size_t kind = depth ? random_below(seed, depth < 4 ? 6 : 4) : 4;
    if (kind < 2) {
        buf_add_text(text, PICK(seed, words));
    } else if (kind < 4) {
        add_string(text, seed);
    } else {
        buf_add_char(text, kind == 4 ? '{' : '[');
        for (size_t count = random_below(seed, 5); count > 0; count--) {
            add_space(text, seed);
            if (kind == 4) {
                add_string(text, seed);
                add_space(text, seed);
                buf_add_char(text, ':');
                add_space(text, seed);
            }
            add_value(text, seed, depth + 1);
            add_space(text, seed);
            buf_add(text, ",", count > 1);
        }
        buf_add_char(text, kind == 4 ? '}' : ']');
    }
}

static void mutate(Buf *text, uint64_t *seed) {
    static const char bytes[] = "\"\\{}[],:0-+.x \n\x01\x7f\x80\xc0\xed\xff";
    size_t at = random_below(seed, text->len), how = random_below(seed, 3);
    if (how == 0)
        text->at[at] = bytes[random_below(seed, sizeof bytes - 1)];
    else if (how == 1)
        memmove(text->at + at, text->at + at + 1, --text->len - at);
    else
        text->len = at + 1;
}

/* Numbers are read as doubles, since JSON sets no limit on them and jansson's integers have one. */
static json_t *load(Str text, bool *decidable) {
    json_error_t error;
    json_t *value = json_loadb(text.at, text.len, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    *decidable = value || (json_error_code(&error) != json_error_numeric_overflow &&
                           json_error_code(&error) != json_error_null_byte_in_key);
    return value;
}

static bool scan_whole(JsonScanner *scanner, const char *text, size_t length, Buf *copy) {
    JsonScan scan = {.at = text, .copy = buf_reserve(copy, length)};
    bool valid = scanner(&scan) == JSON_OK && json_skip_space(scan.at) == text + length;
    copy->len = scan.length;
    vec_free(&scan.members);
    return valid;
}

static void check_repair(const char *text, size_t length, const json_t *expected) {
    Buf mended = {0};
    bool decidable = false;
    const char *at = text;
    JsonStatus status = json_repair(&at, text + length, true, &mended);
    json_t *value = status == JSON_OK ? load(buf_str(&mended), &decidable) : NULL;
    assert_true(value || !decidable);
    assert_true(!json_is_object(expected) || json_equal(value, expected));
    json_decref(value);
    buf_free(&mended);
}

TEST(scanners_accept_what_jansson_accepts) {
    uint64_t seed = 3;
    size_t accepted = 0, refused = 0;
    for (int round = 0; round < 30000; round++) {
        Buf text = {0}, placed = {0}, fast = {0}, portable = {0};
        bool decidable = false;
        add_value(&text, &seed, 0);
        for (size_t count = random_below(&seed, 3); count > 0 && text.len > 1; count--)
            mutate(&text, &seed);
        size_t shift = random_below(&seed, 32);
        buf_printf(&placed, "%*s", (int)shift, "");
        buf_add_str(&placed, buf_str(&text));
        const char *start = buf_text(&placed) + shift;
        json_t *expected = load(buf_str(&text), &decidable);
        bool valid = scan_whole(best_scanners(false)->scan_json, start, text.len, &fast);
        assert_int_equal(valid, scan_whole(json_scan_portable, start, text.len, &portable));
        assert_true(!decidable || valid == (expected != NULL));
        if (expected) {
            json_t *copied = load(buf_str(&fast), &decidable);
            assert_true(json_equal(copied, expected));
            assert_true(str_eq(buf_str(&fast), buf_str(&portable)));
            assert_null(memchr(fast.at, '\n', fast.len));
            json_decref(copied);
        }
        check_repair(start, text.len, expected);
        *(valid ? &accepted : &refused) += 1;
        json_decref(expected);
        buf_free(&text);
        buf_free(&placed);
        buf_free(&fast);
        buf_free(&portable);
    }
    assert_true(accepted > 5000 && refused > 5000);
}

TEST(members_of_two_levels_are_found) {
    Buf text = {0}, found = {0}, copy = {0};
    buf_add_text(&text, "{ \"a\": [ {\"x\": 1} ], \"args\" : { \"b\": {\"c\": 2}, \"d\": \"e\" }, \"f\": {} }");
    JsonScan scan = {.at = buf_text(&text), .copy = buf_reserve(&copy, text.len)};
    assert_int_equal(best_scanners(false)->scan_json(&scan), JSON_OK);
    VEC_EACH (member, scan.members)
        buf_printf(&found, "%u %.*s=%.*s;", member->depth, STR_ARG(member_key(scan.copy, member)),
                   STR_ARG(member_value(scan.copy, member)));
    assert_string_equal(buf_text(&found),
                        "1 a=[{\"x\":1}];1 args={\"b\":{\"c\":2},\"d\":\"e\"};2 b={\"c\":2};2 d=\"e\";1 f={};");
    vec_free(&scan.members);
    buf_free(&text);
    buf_free(&found);
    buf_free(&copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scanners_accept_what_jansson_accepts),
                                       cmocka_unit_test(members_of_two_levels_are_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
