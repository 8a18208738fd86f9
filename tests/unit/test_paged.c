#include "unit.h"

#include "io/paged.h"

#define COUNT 20000

typedef struct {
    uint64_t key, position;
} Item;

static SortKey item_key(const void *item) {
    return (SortKey){{((const Item *)item)->key}};
}

static void assert_sorts_and_edits(size_t budget) {
    Pager pager = {.budget = budget};
    PAGED(Item) items = {.pages.pager = &pager};
    uint64_t seed = 1, *keys = mem_new(COUNT, sizeof *keys);
    Error error = {0};
    for (size_t i = 0; i < COUNT; i++) {
        Item item = {0, i};
        paged_push(&items, &item);
    }
    for (size_t n = 0; n < COUNT; n++) {
        size_t i = random_below(&seed, COUNT);
        paged_edit(&items, i)->key = keys[i] = random_below(&seed, 50);
    }
    paged_sort(&items, item_key);
    size_t next = 0;
    for (uint64_t key = 0; key < 50; key++) {
        size_t end = next;
        PAGED_SEARCH(end, items.len, &items, key, key);
        for (size_t i = 0; i < COUNT; i++)
            if (keys[i] == key)
                assert_int_equal(paged_at(&items, next++)->position, i);
        assert_int_equal(end, next);
    }
    assert_true(pager_ok(&pager, &error));
    assert_int_equal(pager.spill.open, budget < COUNT * sizeof(Item));
    free(keys);
    paged_free(&items);
    pager_free(&pager);
}

TEST(keeps_edits_and_sorts_stably_in_memory) {
    assert_sorts_and_edits(SIZE_MAX);
}

TEST(keeps_edits_and_sorts_stably_when_it_spills) {
    assert_sorts_and_edits(10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_edits_and_sorts_stably_in_memory),
                                       cmocka_unit_test(keeps_edits_and_sorts_stably_when_it_spills)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
