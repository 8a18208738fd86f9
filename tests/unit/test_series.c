#include "unit.h"

#include "activity/series.h"

TEST(the_median_of_an_even_count_lies_between_the_middle_two) {
    int64_t times[] = {40, -10, 20, 10}, spread = 0;
    assert_int_equal(times_median(times, COUNT_OF(times), &spread), 15);
    assert_int_equal(spread, 25);
}

TEST(times_may_be_any_distance_apart) {
    int64_t two[] = {6000000000000000000, -5000000000000000000}, spread = 0;
    assert_int_equal(times_median(two, COUNT_OF(two), &spread), 500000000000000000);
    assert_int_equal(spread, 5500000000000000000);
    int64_t three[] = {INT64_MIN, INT64_MAX - 7, INT64_MAX};
    assert_int_equal(times_median(three, COUNT_OF(three), &spread), INT64_MAX - 7);
    assert_int_equal(spread, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_of_an_even_count_lies_between_the_middle_two),
        cmocka_unit_test(times_may_be_any_distance_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
