/* Who waited for whom. Matching collectives end together, so the source with the shortest arrived last, and each other
 * waited for as long as its own is longer. That needs no common clock. If the last source had itself been waiting, the
 * blame passes on, up to a root that had not. */
#pragma once

#include "activity/arrivals.h"
#include "model/event.h"
#include "model/waiting.h"

/* Fills in the rest of the matched arrivals, but for `place`; and `sources`, which has a zeroed entry for each
 * Source_ID. Waiting outside the window does not count. */
void waits_settle(Arrivals *arrivals, TimeSpan window, Waiting *sources);

/* The part of this arrival's wait that counts, and that no earlier wait of its source covers. It may be empty. */
TimeSpan wait_counted(const Arrivals *arrivals, size_t index, TimeSpan window);
/* If the late arrival was late mostly because its collectives since the two last met took longer than the waiter's,
 * without any wait that was seen, gives the longest of them; or else NO_ARRIVAL. Then a link was slow, or it waited for
 * a source that is not in the input. */
uint32_t wait_held_in(const Arrivals *arrivals, const Arrival *waiter, uint32_t late);
/* The root's own arrival, for an arrival that waited. */
static inline uint32_t wait_root(const Arrivals *arrivals, size_t index) {
    uint32_t origin = paged_at(&arrivals->list, index)->origin;
    return paged_at(&arrivals->list, origin)->late;
}
/* Its Source_ID. */
static inline uint32_t wait_root_source(const Arrivals *arrivals, size_t index) {
    uint32_t root = wait_root(arrivals, index);
    return paged_at(&arrivals->list, root)->source;
}
