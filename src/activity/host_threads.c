#include "activity/host_threads.h"

uint32_t host_threads_add(HostThreads *threads, uint64_t key) {
    if (threads->list.len && key == threads->last_key)
        return threads->last;
    uint64_t known = intmap_get(&threads->numbers, key);
    if (!known) {
        vec_push(&threads->list, (HostThread){0});
        intmap_put(&threads->numbers, key, known = threads->list.len);
    }
    threads->last_key = key;
    return threads->last = (uint32_t)(known - 1);
}

static bool is_likelier_main(const HostThread *a, const HostThread *b) {
    if (a->has_steps != b->has_steps)
        return a->has_steps;
    if (a->is_first != b->is_first)
        return a->is_first;
    return a->is_autograd != b->is_autograd ? b->is_autograd : a->slices > b->slices;
}

void host_threads_close(HostThreads *threads) {
    threads->main = NO_THREAD;
    VEC_EACH (thread, threads->list)
        if (thread->has_ranges &&
            (threads->main == NO_THREAD || is_likelier_main(thread, &threads->list.at[threads->main])))
            threads->main = (uint32_t)thread_index;
}

/* A profiler that records no operators does not show the autograd thread. There, any later thread without ranges of its
 * own is taken for a helper. */
uint32_t host_threads_lender(const HostThreads *threads, uint32_t thread) {
    const HostThread *own = &threads->list.at[thread];
    bool borrows = !own->is_first && (own->is_autograd || (!threads->has_operators && !own->has_ranges));
    return borrows && thread != threads->main ? threads->main : NO_THREAD;
}

void host_threads_free(HostThreads *threads) {
    vec_free(&threads->list);
    intmap_free(&threads->numbers);
    *threads = (HostThreads){0};
}

/* Before 2022, the engine's own operator was not recorded around those that it ran. */
bool name_is_autograd(Str name) {
    if (str_starts(name, "autograd::engine::") || str_starts(name, "torch::autograd::"))
        return true;
    name.len -= name.len && is_digit(name.at[name.len - 1]);
    return name.len > strlen("Backward") && !str_contains(name, " ") &&
           str_is(str_from(name, name.len - strlen("Backward")), "Backward");
}
