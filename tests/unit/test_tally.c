#include "unit.h"

#include "model/tally.h"

static const Tally empty, of_a_table = {.records[TABLE_DISPATCHES] = 128,
                                        .timed = true,
                                        .first = INT64_C(1700000000000000000),
                                        .last = -1,
                                        .gpus = UINT64_C(1) << 63,
                                        .nonzero = 5};

TEST(unpacks_what_it_packed) {
    const Tally *const tallies[] = {&empty, &of_a_table};
    for (size_t i = 0; i < COUNT_OF(tallies); i++) {
        PackedTally packed;
        assert_true(tally_pack(tallies[i], &packed));
        Tally back = tally_unpack(&packed);
        assert_memory_equal(back.records, tallies[i]->records, sizeof back.records);
        assert_int_equal(back.timed, tallies[i]->timed);
        assert_int_equal(back.first, tallies[i]->first);
        assert_int_equal(back.last, tallies[i]->last);
        assert_int_equal(back.gpus, tallies[i]->gpus);
        assert_int_equal(back.measured, 0);
        assert_int_equal(back.nonzero, tallies[i]->nonzero);
    }
}

TEST(refuses_what_does_not_fit) {
    Tally full = of_a_table;
    full.last_launch = full.last_gpu_work = INT64_MAX;
    assert_false(tally_pack(&full, &(PackedTally){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(unpacks_what_it_packed),
                                       cmocka_unit_test(refuses_what_does_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
