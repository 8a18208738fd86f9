#include "unit.h"

#include "base/buf.h"
#include "io/sorter.h"

typedef struct {
    SortKey key;
    size_t position, length;
} Entry;

static int compare_entries(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    for (size_t i = 0; i < COUNT_OF(x->key.part); i++)
        if (x->key.part[i] != y->key.part[i])
            return ORDER(x->key.part[i], y->key.part[i]);
    return ORDER(x->position, y->position);
}

/* Bytes that tell one entry from another. */
static Str payload(const Entry *entry, Buf *room) {
    uint64_t seed = entry->position;
    for (room->len = 0; room->len < entry->length;)
        buf_add_char(room, (char)random_next(&seed));
    return buf_str(room);
}

/* Sorts records with few distinct keys, so that most have equals, and reads them twice. */
static void assert_sorts(size_t count, size_t longest, size_t budget) {
    Entry *entries = mem_new(count + 1, sizeof *entries);
    Sorter *sorter = sorter_new(budget);
    Error error = {0};
    Buf room = {0};
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_next(&seed);
        entries[i] = (Entry){{{bits << 63, bits >> 1 & 3, bits >> 3 & 3}}, i, random_below(&seed, longest + 1)};
        assert_true(sorter_add(sorter, entries[i].key, payload(&entries[i], &room), &error));
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (int reading = 0; reading < 2; reading++) {
        assert_true(sorter_start(sorter, &error));
        for (size_t i = 0; i < count; i++) {
            const Sorted *record = sorter_peek(sorter);
            assert_true(record && sort_key_eq(record->key, entries[i].key) && (uintptr_t)record->bytes.at % 8 == 0 &&
                        str_eq(record->bytes, payload(&entries[i], &room)));
            assert_true(sorter_next(sorter, &error));
        }
        assert_null(sorter_peek(sorter));
    }
    sorter_free(sorter);
    buf_free(&room);
    free(entries);
}

TEST(is_stable_in_memory) {
    for (size_t count = 0; count < 10; count++)
        assert_sorts(count, 20, SIZE_MAX);
    assert_sorts(5000, 40, SIZE_MAX);
}

TEST(is_stable_when_it_spills) {
    assert_sorts(5000, 40, 50000);
}

/* With a budget of 1, each record is a run. 128 runs are merged at a time. */
TEST(merges_any_number_of_runs) {
    const size_t runs[] = {1, 2, 127, 128, 129, 256, 257, 128 * 128 + 1};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_sorts(runs[i], 24, 1);
}

TEST(carries_records_longer_than_its_buffers) {
    assert_sorts(12, 400000, 500000);
}

TEST(signed_keys_sort_by_value) {
    const int64_t rising[] = {INT64_MIN, -1, 0, 1, INT64_MAX};
    for (size_t i = 1; i < COUNT_OF(rising); i++)
        assert_true(sort_signed(rising[i - 1]) < sort_signed(rising[i]));
}

TEST(names_the_folder_that_it_cannot_spill_to) {
    Sorter *sorter = sorter_new(1);
    Error error = {0};
    setenv("TMPDIR", "/dev/null/none", 1);
    assert_false(sorter_add(sorter, (SortKey){0}, STR("record"), &error));
    unsetenv("TMPDIR");
    assert_true(str_starts(str_of(error.text), "/dev/null/none: "));
    sorter_free(sorter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_stable_in_memory),       cmocka_unit_test(is_stable_when_it_spills),
        cmocka_unit_test(merges_any_number_of_runs), cmocka_unit_test(carries_records_longer_than_its_buffers),
        cmocka_unit_test(signed_keys_sort_by_value), cmocka_unit_test(names_the_folder_that_it_cannot_spill_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
