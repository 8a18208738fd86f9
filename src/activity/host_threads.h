/* The CPU threads of one source, and which of them work for another. PyTorch runs the backward pass on a thread of its
 * own, while the main thread waits inside the range that the program named. So what that thread launches belongs to the
 * main thread's ranges too: it borrows them. */
#pragma once

#include "base/intmap.h"
#include "base/str.h"

#define NO_THREAD UINT32_MAX

typedef struct {
    uint64_t slices;
    bool has_steps, has_ranges, is_autograd;
    bool is_first; /* its id is its process's */
} HostThread;

/* All zeros is none. */
typedef struct {
    VEC(HostThread) list;
    IntMap numbers; /* from a Record's `thread` to its index in `list`, plus 1 */
    uint64_t last_key;
    uint32_t last;
    bool has_operators;
    uint32_t main; /* the thread whose ranges are borrowed, or NO_THREAD; set by host_threads_close() */
} HostThreads;

/* Returns its index in `list`, adding it if it is new. */
uint32_t host_threads_add(HostThreads *threads, uint64_t key);
void host_threads_close(HostThreads *threads);
/* The thread whose ranges this one borrows, or NO_THREAD. */
uint32_t host_threads_lender(const HostThreads *threads, uint32_t thread);
void host_threads_free(HostThreads *threads);

/* Whether only the autograd engine runs an operator of this name. */
bool name_is_autograd(Str name);
