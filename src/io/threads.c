#include "io/threads.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

void lock_take(Lock *lock) {
    pthread_mutex_lock(lock);
}
void lock_release(Lock *lock) {
    pthread_mutex_unlock(lock);
}

bool thread_start(SideThread *thread, void *(*work)(void *context), void *context) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool ok = !pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

void thread_join(SideThread thread) {
    pthread_join(thread, NULL);
}

static unsigned cpu_quota(void) {
    char line[64] = "", *rest = NULL;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return UINT32_MAX;
    unsigned long quota = strtoul(fgets(line, sizeof line, file) ? line : "", &rest, 10),
                  period = strtoul(rest, NULL, 10);
    fclose(file);
    return quota && period ? (unsigned)((quota + period - 1) / period) : UINT32_MAX;
}

unsigned cpus_available(void) {
    cpu_set_t set;
    unsigned allowed = sched_getaffinity(0, sizeof set, &set) ? UINT32_MAX : (unsigned)CPU_COUNT(&set);
    unsigned quota = cpu_quota();
    return MIN(allowed, quota);
}

/* Runs `work` here and on `threads` - 1 more threads, or as many as the system grants. */
static void run_team(unsigned threads, void *(*work)(void *), void *shared) {
    pthread_t *others = mem_new(threads, sizeof *others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)2 << 20);
    unsigned started = 0;
    while (started + 1 < threads && !pthread_create(&others[started], &attributes, work, shared))
        started++;
    work(shared);
    while (started)
        pthread_join(others[--started], NULL);
    pthread_attr_destroy(&attributes);
    free(others);
}

typedef struct {
    void (*task)(void *context, size_t index, unsigned worker);
    void *context;
    size_t count;
    size_t stride; /* where tasks are many, a thread takes several at once */
    atomic_size_t next;
    atomic_uint workers;
} Loop;

static void *loop_work(void *shared) {
    Loop *loop = shared;
    unsigned worker = loop->workers++;
    for (size_t first = 0; (first = atomic_fetch_add(&loop->next, loop->stride)) < loop->count;)
        for (size_t index = first; index < MIN(first + loop->stride, loop->count); index++)
            loop->task(loop->context, index, worker);
    return NULL;
}

void parallel_for(unsigned threads, size_t count, void (*task)(void *context, size_t index, unsigned worker),
                  void *context) {
    Loop loop = {.task = task, .context = context, .count = count, .stride = MIN(1 + count / 256 / threads, 16)};
    run_team((unsigned)MIN(threads, count), loop_work, &loop);
}

typedef struct {
    void *slot;
    uint64_t sequence;
    size_t stage; /* the next one; 0 for a free slot */
    bool busy;
} Seat;

typedef struct {
    const Stage *stages;
    size_t stage_count, seat_count;
    Seat *seats;
    void *context, *failed;
    uint64_t turn[MAX_STAGES]; /* the sequence number that each ordered stage takes next */
    uint64_t limit;            /* no slot from this sequence number on is run */
    bool filling;
    unsigned running, sleeping;
    Lock lock;
    pthread_cond_t changed;
} Ring;

static bool can_advance(const Ring *ring, const Seat *seat) {
    return seat->stage && !seat->busy && seat->sequence < ring->limit &&
           (!ring->stages[seat->stage].ordered || ring->turn[seat->stage] == seat->sequence);
}

/* A thread keeps to the seat that it had, whose data is in its cache; else it takes the oldest work, else a new slot.
 */
static Seat *choose(Ring *ring, Seat *own) {
    if (own && can_advance(ring, own))
        return own;
    Seat *oldest = NULL, *vacant = own && !own->stage && !own->busy ? own : NULL;
    for (Seat *seat = ring->seats; seat < ring->seats + ring->seat_count; seat++) {
        if (can_advance(ring, seat) && (!oldest || seat->sequence < oldest->sequence))
            oldest = seat;
        if (!vacant && !seat->stage && !seat->busy)
            vacant = seat;
    }
    return oldest ? oldest : !ring->filling && ring->turn[0] < ring->limit ? vacant : NULL;
}

/* A function of its own, so that bench/ordered.py finds it on a profile's stacks. */
__attribute__((noinline)) static void run_on_any_thread(const Stage *stage, void *context, void *slot, Step *step) {
    *step = stage->run(context, slot);
}

static void run_stage(Ring *ring, Seat *seat) {
    size_t stage = seat->stage;
    if (!stage) {
        seat->sequence = ring->turn[0];
        ring->filling = true;
    }
    seat->busy = true;
    ring->running++;
    if (ring->sleeping && choose(ring, NULL))
        pthread_cond_signal(&ring->changed);
    lock_release(&ring->lock);
    Step step = STEP_NEXT;
    if (ring->stages[stage].ordered)
        step = ring->stages[stage].run(ring->context, seat->slot);
    else
        run_on_any_thread(&ring->stages[stage], ring->context, seat->slot, &step);
    lock_take(&ring->lock);
    ring->running--;
    seat->busy = false;
    ring->filling = ring->filling && stage;
    if (step == STEP_NEXT) {
        ring->turn[stage]++;
        seat->stage = (stage + 1) % ring->stage_count;
    } else if (seat->sequence < ring->limit) {
        ring->limit = seat->sequence;
        ring->failed = step == STEP_FAILED ? seat->slot : NULL;
    }
}

static void *ring_work(void *shared) {
    Ring *ring = shared;
    lock_take(&ring->lock);
    for (Seat *seat = NULL;;) {
        seat = choose(ring, seat);
        if (seat) {
            run_stage(ring, seat);
        } else if (ring->running) {
            ring->sleeping++;
            pthread_cond_wait(&ring->changed, &ring->lock);
            ring->sleeping--;
        } else {
            break;
        }
    }
    pthread_cond_broadcast(&ring->changed);
    lock_release(&ring->lock);
    return NULL;
}

void *ring_run(const Stage *stages, size_t stage_count, void **slots, size_t slot_count, unsigned threads,
               void *context) {
    Ring ring = {.stages = stages,
                 .stage_count = stage_count,
                 .seat_count = slot_count,
                 .seats = mem_new(slot_count, sizeof(Seat)),
                 .context = context,
                 .limit = UINT64_MAX,
                 .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                 .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < slot_count; i++)
        ring.seats[i].slot = slots[i];
    run_team(threads, ring_work, &ring);
    free(ring.seats);
    return ring.failed;
}
