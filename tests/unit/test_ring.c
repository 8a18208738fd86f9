/* cmocka's assertions work on the main thread only, so the stages record what they see. */
#include "unit.h"

#include "io/threads.h"

#include <sched.h>
#include <stdatomic.h>

#define ITEMS 400
#define MOST_SLOTS 9
#define NEVER SIZE_MAX

typedef struct {
    size_t item, square;
} Slot;

typedef struct {
    size_t items, fill_fails, work_fails, commit_fails;
    size_t work_fails_last; /* fails only once `work_fails` has */
    atomic_bool work_failed;
    size_t filled, committed;
    bool disordered;
} Job;

static Job job_of(size_t items) {
    return (Job){
        .items = items, .fill_fails = NEVER, .work_fails = NEVER, .commit_fails = NEVER, .work_fails_last = NEVER};
}

static Step fill(void *context, void *data) {
    Job *job = context;
    Slot *slot = data;
    if (job->filled == job->items)
        return STEP_END;
    slot->item = job->filled++;
    return slot->item == job->fill_fails ? STEP_FAILED : STEP_NEXT;
}

static Step work(void *context, void *data) {
    Job *job = context;
    Slot *slot = data;
    if (slot->item % 37 == 0)
        sched_yield();
    slot->square = slot->item * slot->item;
    while (slot->item == job->work_fails_last && !job->work_failed)
        sched_yield();
    if (slot->item == job->work_fails)
        job->work_failed = true;
    return slot->item == job->work_fails || slot->item == job->work_fails_last ? STEP_FAILED : STEP_NEXT;
}

static Step commit(void *context, void *data) {
    Job *job = context;
    const Slot *slot = data;
    if (slot->item == job->commit_fails)
        return STEP_FAILED;
    job->disordered |= slot->item != job->committed++ || slot->square != slot->item * slot->item;
    return STEP_NEXT;
}

/* Returns the item that failed, or NEVER. */
static size_t run(Job *job, size_t slot_count, unsigned threads) {
    static const Stage stages[] = {{fill, true}, {work, false}, {commit, true}};
    Slot slots[MOST_SLOTS] = {0};
    void *pointers[MOST_SLOTS];
    for (size_t i = 0; i < MOST_SLOTS; i++)
        pointers[i] = &slots[i];
    const Slot *failed = ring_run(stages, COUNT_OF(stages), pointers, slot_count, threads, job);
    assert_false(job->disordered);
    return failed ? failed->item : NEVER;
}

TEST(commits_every_item_in_order) {
    const size_t counts[] = {0, 1, ITEMS};
    for (unsigned threads = 1; threads <= 8; threads *= 2) {
        for (size_t slots = 1; slots <= MOST_SLOTS; slots += 4) {
            for (size_t i = 0; i < COUNT_OF(counts); i++) {
                Job job = job_of(counts[i]);
                assert_int_equal(run(&job, slots, threads), NEVER);
                assert_int_equal(job.committed, counts[i]);
            }
        }
    }
}

TEST(earliest_failure_wins_in_any_stage) {
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        Job job = job_of(ITEMS);
        job.fill_fails = 20 + random_below(&seed, 8);
        job.work_fails = 20 + random_below(&seed, 8);
        job.commit_fails = 20 + random_below(&seed, 8);
        size_t first = MIN(job.fill_fails, MIN(job.work_fails, job.commit_fails));
        assert_int_equal(run(&job, MOST_SLOTS, 1 + (unsigned)(round % 4)), first);
        assert_int_equal(job.committed, first);
        assert_true(job.filled <= first + MOST_SLOTS);
    }
}

TEST(earliest_failure_wins_though_it_happens_last) {
    Job job = job_of(ITEMS);
    job.work_fails_last = 10;
    job.work_fails = 13;
    assert_int_equal(run(&job, MOST_SLOTS, 4), 10);
    assert_int_equal(job.committed, 10);
}

static void visit(void *context, size_t index, unsigned worker) {
    unsigned *visits = context;
    visits[index] += worker < 4 ? 1 : 100;
}

TEST(parallel_for_visits_each_index_once) {
    unsigned visits[ITEMS] = {0};
    parallel_for(4, 0, visit, visits);
    parallel_for(4, ITEMS, visit, visits);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(visits[i], 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commits_every_item_in_order),
        cmocka_unit_test(earliest_failure_wins_in_any_stage),
        cmocka_unit_test(earliest_failure_wins_though_it_happens_last),
        cmocka_unit_test(parallel_for_visits_each_index_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
