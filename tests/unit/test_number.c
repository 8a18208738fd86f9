#include "unit.h"

#include "base/number.h"
#include "syntax/csv_record.h"

#include <inttypes.h>
#include <stdio.h>

static void assert_round_trip(int64_t value) {
    char ours[INT_CHARS + 1], expected[INT_CHARS];
    int64_t parsed = 0;
    snprintf(expected, sizeof expected, "%" PRId64, value);
    *put_int(ours, value) = 0;
    assert_string_equal(ours, expected);
    assert_true(parse_int(str_of(expected), &parsed));
    assert_int_equal(parsed, value);
}

TEST(integers_match_printf_and_read_back) {
    for (int64_t power = 1, exponent = 0; exponent <= 18; power *= ++exponent <= 18 ? 10 : 1) {
        for (int64_t near = power - 1; near <= power + 1; near++) {
            assert_round_trip(near);
            assert_round_trip(-near);
        }
    }
    assert_round_trip(INT64_MAX);
    for (uint64_t round = 0, seed = 1; round < 100000; round++)
        assert_round_trip((int64_t)(random_next(&seed) >> (1 + round % 63)));
}

TEST(extremes_are_written_in_full) {
    char text[INT_CHARS + 1];
    *put_int(text, INT64_MIN) = 0;
    assert_string_equal(text, "-9223372036854775808");
    *put_uint(text, UINT64_MAX) = 0;
    assert_string_equal(text, "18446744073709551615");
}

TEST(any_other_byte_spoils_digits) {
    for (size_t at = 0; at < 18; at++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "123456789012345678";
            int64_t value = 0;
            text[at] = (char)byte;
            assert_int_equal(parse_digits(STR(text), &value), byte >= '0' && byte <= '9');
        }
    }
}

TEST(integers_in_other_spellings) {
    assert_int_equal(int_or(STR("12.0"), -1), 12);
    assert_int_equal(int_or(STR("+1.2e1"), -1), 12);
    assert_int_equal(int_or(STR("8.1097E+14"), -1), 810970000000000);
    assert_int_equal(int_or(STR("9007199254740993.000"), -1), 9007199254740993);
    assert_int_equal(int_or(STR("0e99999999999"), -1), 0);
    const char *refused[] = {"", "12.5", "1e19", "9223372036854775808", "1e99999999999", "0x10", " 1", "None"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(int_or(str_of(refused[i]), -1), -1);
}

TEST(what_counts_as_a_number) {
    const char *numbers[] = {"0", "-1", "+1", "1.", ".5", "1.5e-3", "1E+14", "007"};
    const char *others[] = {"", "-", ".", "e5", "1e", "1e+", "1.2.3", "--1", "1-1", "nan", "inf", "0x1f", "1 ", "1,5"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_true(is_number(str_of(numbers[i])));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_number(str_of(others[i])));
}

TEST(fixed_point_rounds_to_the_nearest) {
    static const struct {
        const char *text;
        int64_t value;
        bool exact;
    } cases[] = {
        {"1798192970026904.711", 1798192970026904711, true},
        {"1.5", 1500, true},
        {"-0.001", -1, true},
        {"1e-3", 1, true},
        {"0.0004999", 0, false},
        {"0.0005", 1, false},
        {"-1.9996", -2000, false},
        {"5e-9", 0, false},
    };
    int64_t value = 0;
    bool exact = false;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(parse_scaled(str_of(cases[i].text), 3, &value, &exact));
        assert_int_equal(value, cases[i].value);
        assert_int_equal(exact, cases[i].exact);
    }
    assert_false(parse_scaled(STR("9223372036854775.8075"), 3, &value, &exact));
}

TEST(spreadsheet_numbers_are_respelled) {
    static const struct {
        const char *text, *number;
        char mark;
        bool integer;
    } cases[] = {
        {"12,5", "12.5", 0, false},       {"-0,125", "-0.125", 0, false},       {"1,234.5", "1234.5", 0, false},
        {"1.234,5", "1234.5", 0, false},  {"1 234,5", "1234.5", 0, false},      {"1'234'567", "1234567", 0, false},
        {"1,234", "1.234", ',', false},   {"1,234", "1234", '.', false},        {"1,234", "1234", 0, true},
        {"8,1E+14", "8.1E+14", 0, false}, {"1.048.576", "1048576", ',', false},
    };
    char room[LOCAL_NUMBER_CHARS];
    Str number;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(local_number(str_of(cases[i].text), cases[i].mark, cases[i].integer, room, &number),
                         LOCAL_NUMBER);
        assert_true(str_is(number, cases[i].number));
    }
    assert_int_equal(local_number(STR("1,234"), 0, false, room, &number), LOCAL_AMBIGUOUS);
    assert_int_equal(local_number(STR("1,23,4"), 0, false, room, &number), LOCAL_NOT_A_NUMBER);
    assert_int_equal(local_number(STR("a,b"), ',', false, room, &number), LOCAL_NOT_A_NUMBER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_printf_and_read_back),
        cmocka_unit_test(extremes_are_written_in_full),
        cmocka_unit_test(any_other_byte_spoils_digits),
        cmocka_unit_test(integers_in_other_spellings),
        cmocka_unit_test(what_counts_as_a_number),
        cmocka_unit_test(fixed_point_rounds_to_the_nearest),
        cmocka_unit_test(spreadsheet_numbers_are_respelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
