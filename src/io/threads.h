/* The only code that starts threads. */
#pragma once

#include "base/mem.h"

#include <pthread.h>

typedef pthread_mutex_t Lock;
#define LOCK_INIT PTHREAD_MUTEX_INITIALIZER
void lock_take(Lock *lock);
void lock_release(Lock *lock);

/* The CPUs that this process may use: its affinity mask, within its control group's quota. */
unsigned cpus_available(void);

/* Calls `task` for each index below `count`, in no order. `worker` is below `threads`. */
void parallel_for(unsigned threads, size_t count, void (*task)(void *context, size_t index, unsigned worker),
                  void *context);

/* A thread that runs beside all else, until it is joined. It takes no signals. */
typedef pthread_t SideThread;
bool thread_start(SideThread *thread, void *(*work)(void *context), void *context);
void thread_join(SideThread thread);

typedef enum { STEP_NEXT, STEP_END, STEP_FAILED } Step;

typedef struct {
    Step (*run)(void *context, void *slot);
    bool ordered; /* takes one slot at a time, in the order in which they were filled */
} Stage;

#define MAX_STAGES 8

/* Carries a bounded ring of slots through the stages. The first stage is ordered: it fills a slot, or returns STEP_END.
 * When a stage fails, earlier slots still finish and later ones are abandoned. Returns the earliest slot that failed,
 * or NULL. */
void *ring_run(const Stage *stages, size_t stage_count, void **slots, size_t slot_count, unsigned threads,
               void *context);
