#include "activity/waits.h"

#include "activity/collectives.h"

/* A source counts as late if its own wait is at most the longest wait divided by this. */
#define NEARLY_LAST 10
/* The blame passes on if the late source's own waiting explains one part in this many of the wait. */
#define LEAST_EXPLAINED 4
/* A chain is followed this far. */
#define LONGEST_CHAIN 200
/* Of the late source's waits since the two last met, this many different roots are told apart. */
#define MOST_ROOTS 8

static Arrival arrival_of(const Arrivals *arrivals, size_t index) {
    return *paged_at(&arrivals->list, index);
}

TimeSpan wait_counted(const Arrivals *arrivals, size_t index, TimeSpan window) {
    const Arrival *arrival = paged_at(&arrivals->list, index);
    TimeSpan span = {MAX(arrival->start, window.start), arrival->covered};
    if (index > arrivals->first[arrival->source])
        span.start = MAX(span.start, paged_at(&arrivals->list, index - 1)->covered);
    span.end = MIN(span.end, window.end);
    return (TimeSpan){span.start, MAX(span.start, span.end)};
}

/* Host collectives that do not count lie around those on the GPU. */
static uint64_t time_without_wait(const Arrival *arrival) {
    return arrival->is_on_host && arrival->is_kept && !arrival->is_counted ? 0
                                                                           : arrival_duration(arrival) - arrival->wait;
}

static bool lacks_a_member(const Arrivals *arrivals, const Arrival *arrival) {
    return arrival->late == NO_ARRIVAL || !arrival->is_whole ||
           (operation_holds_all(arrival->operation) && arrival->operation != OPERATION_SEND_AND_RECEIVE &&
            (size_t)arrival->size > source_ids(&arrivals->groups, arrival->group).len);
}

static void note_order(Arrivals *arrivals, uint32_t source, Waiting *own) {
    IntMap latest = {0}; /* by group */
    uint64_t waited = 0, spent = 0;
    int64_t covered = INT64_MIN;
    for (size_t i = arrivals->first[source]; i < arrivals->first[source + 1]; i++) {
        Arrival *arrival = paged_edit(&arrivals->list, i);
        bool is_matched = arrival->late != NO_ARRIVAL;
        if (is_matched) {
            arrival->previous = (uint32_t)intmap_get(&latest, arrival->group) - 1;
            intmap_put(&latest, arrival->group, i + 1);
        }
        if (arrival->is_counted) {
            own->first = own->collectives++ ? own->first : arrival->start;
            own->last = own->collectives > 1 ? MAX(own->last, arrival->end) : arrival->end;
            own->matched += is_matched;
            own->unsure_ns += lacks_a_member(arrivals, arrival) ? time_without_wait(arrival) : 0;
            covered = arrival->wait ? MAX(covered, (int64_t)((uint64_t)arrival->start + arrival->wait)) : covered;
        }
        arrival->covered = covered;
        arrival->waited_before = waited;
        arrival->spent_before = spent;
        waited += arrival->wait;
        spent += time_without_wait(arrival);
    }
    intmap_free(&latest);
}

/* The first of its source's arrivals since its group last met. A send need not have met its receive, so this goes back
 * at least as far as the wait that is to be explained. */
static size_t first_since_meeting(const Arrivals *arrivals, const Arrival *arrival, uint64_t wait) {
    size_t first = arrivals->first[arrival->source];
    int64_t from = time_difference(arrival->start, (int64_t)wait);
    if (arrival->previous == NO_ARRIVAL)
        return first;
    if (paged_at(&arrivals->list, arrival->previous)->start <= from || !wait)
        return (size_t)arrival->previous + 1;
    PAGED_SEARCH(first, arrival->previous, &arrivals->list, covered, from);
    return first;
}

uint32_t wait_held_in(const Arrivals *arrivals, const Arrival *waiter, uint32_t late) {
    Arrival other = arrival_of(arrivals, late);
    size_t first = first_since_meeting(arrivals, &other, 0), longest = first;
    uint64_t own = waiter->spent_before - arrival_of(arrivals, first_since_meeting(arrivals, waiter, 0)).spent_before,
             others = other.spent_before - arrival_of(arrivals, first).spent_before, most = 0;
    if (others <= own || others - own <= (waiter->wait - other.wait) / 2)
        return NO_ARRIVAL;
    for (size_t i = first; i < late; i++) {
        uint64_t ns = time_without_wait(paged_at(&arrivals->list, i));
        longest = ns > most ? i : longest;
        most = MAX(most, ns);
    }
    return (uint32_t)longest;
}

static uint32_t find_origin(Arrivals *arrivals, uint32_t index, int depth);

/* Of the root that a source waited for longest in these arrivals, gives the origin of the longest wait. */
static uint32_t main_origin(Arrivals *arrivals, size_t first, uint32_t index, int depth) {
    struct {
        uint32_t source, origin;
        uint64_t total, longest;
    } roots[MOST_ROOTS] = {{.origin = NO_ARRIVAL}};
    size_t count = 0, best = 0;
    for (size_t i = first; i < index; i++) {
        uint64_t wait = paged_at(&arrivals->list, i)->wait;
        if (!wait)
            continue;
        uint32_t origin = find_origin(arrivals, (uint32_t)i, depth + 1), source = wait_root_source(arrivals, i);
        size_t slot = 0, least = 0;
        for (; slot < count && roots[slot].source != source; slot++)
            least = roots[slot].total < roots[least].total ? slot : least;
        if (slot == count) {
            slot = count < MOST_ROOTS ? count++ : least;
            roots[slot].source = source;
            roots[slot].total = roots[slot].longest = 0;
        }
        roots[slot].total += wait;
        roots[slot].origin = wait > roots[slot].longest ? origin : roots[slot].origin;
        roots[slot].longest = MAX(roots[slot].longest, wait);
        best = roots[slot].total > roots[best].total ? slot : best;
    }
    return roots[best].origin;
}

/* If it was someone else's fault that `late` kept `waiter` waiting, gives the origin; or else NO_ARRIVAL. What counts
 * is how much more the late source had waited than the waiter had, since the two last met. */
static uint32_t passed_on(Arrivals *arrivals, const Arrival *waiter, uint32_t late, int depth) {
    Arrival other = arrival_of(arrivals, late);
    size_t first = first_since_meeting(arrivals, &other, waiter->wait - other.wait);
    uint64_t own = waiter->waited_before - arrival_of(arrivals, first_since_meeting(arrivals, waiter, 0)).waited_before,
             others = other.waited_before - arrival_of(arrivals, first).waited_before;
    if (others <= own || depth >= LONGEST_CHAIN)
        return NO_ARRIVAL;
    bool explains = others - own >= (waiter->wait - other.wait) / LEAST_EXPLAINED;
    /* Collectives that run beside compute let nobody catch up, so a source can still be behind from before. */
    uint32_t earlier = waiter->previous;
    bool was_behind = !explains && earlier != NO_ARRIVAL && arrival_of(arrivals, earlier).late == other.previous &&
                      arrival_of(arrivals, earlier).wait > waiter->wait / 2 &&
                      find_origin(arrivals, earlier, depth + 1) != earlier;
    uint32_t origin = explains || was_behind ? main_origin(arrivals, first, late, depth) : NO_ARRIVAL;
    if (origin == NO_ARRIVAL || wait_root_source(arrivals, origin) == waiter->source)
        return NO_ARRIVAL;
    return explains || wait_root_source(arrivals, origin) == wait_root_source(arrivals, earlier) ? origin : NO_ARRIVAL;
}

static uint32_t find_origin(Arrivals *arrivals, uint32_t index, int depth) {
    Arrival arrival = arrival_of(arrivals, index);
    if (arrival.origin != NO_ARRIVAL)
        return arrival.origin;
    /* This also ends a chain that wrong matches have made into a circle. */
    paged_edit(&arrivals->list, index)->origin = index;
    uint32_t origin = passed_on(arrivals, &arrival, arrival.late, depth);
    return origin == NO_ARRIVAL ? index : (paged_edit(&arrivals->list, index)->origin = origin);
}

static void add_up_waits(Arrivals *arrivals, uint32_t source, TimeSpan window, Waiting *sources) {
    Waiting *own = &sources[source];
    IntMap by_root = {0};
    uint64_t longest = 0;
    for (size_t i = arrivals->first[source]; i < arrivals->first[source + 1]; i++) {
        if (!paged_at(&arrivals->list, i)->wait)
            continue;
        find_origin(arrivals, (uint32_t)i, 0);
        uint64_t ns = span_length(wait_counted(arrivals, i, window));
        uint32_t root = wait_root_source(arrivals, i);
        uint64_t blamed = intmap_get(&by_root, root) + ns;
        if (!ns || !blamed)
            continue;
        intmap_put(&by_root, root, blamed);
        own->waited_ns += ns;
        own->waited_for = blamed > longest ? root : own->waited_for;
        longest = MAX(longest, blamed);
        sources[root].kept_waiting = MAX(sources[root].kept_waiting, blamed);
        sources[root].kept_at_once = MAX(sources[root].kept_at_once, ns);
    }
    intmap_free(&by_root);
}

/* `last_blamed` has, for each source, 1 + the last collective that it was blamed for. */
static void blame_the_late(Arrivals *arrivals, uint32_t shortest, Waiting *sources, uint32_t *last_blamed) {
    Arrival longest = arrival_of(arrivals, shortest);
    size_t members = 1, late = 0;
    bool is_counted = longest.is_counted;
    double waits = 0;
    for (; longest.next != NO_ARRIVAL && members < arrivals->plan->sources.len; members++) {
        longest = arrival_of(arrivals, longest.next);
        is_counted |= longest.is_counted;
        waits += (double)longest.wait;
    }
    if (!is_counted || (!longest.wait && !longest.is_whole))
        return;
    sources[arrival_of(arrivals, shortest).source].last_arrivals++;
    for (uint32_t i = shortest; late < members && arrival_of(arrivals, i).wait <= longest.wait / NEARLY_LAST; late++)
        i = arrival_of(arrivals, i).next;
    for (uint32_t i = shortest, done = 0; 2 * late <= members && done < late; done++) {
        uint32_t origin = passed_on(arrivals, &longest, i, 0);
        uint32_t root = origin == NO_ARRIVAL ? arrival_of(arrivals, i).source : wait_root_source(arrivals, origin);
        Arrival waiter = origin == NO_ARRIVAL ? longest : arrival_of(arrivals, origin);
        bool was_held = wait_held_in(arrivals, &waiter, origin == NO_ARRIVAL ? i : waiter.late) != NO_ARRIVAL;
        i = arrival_of(arrivals, i).next;
        if (was_held || last_blamed[root] == shortest + 1)
            continue;
        last_blamed[root] = shortest + 1;
        sources[root].late += origin == NO_ARRIVAL;
        sources[root].caused_ns += waits;
        sources[root].worst_ns = MAX(sources[root].worst_ns, waits);
    }
}

static uint32_t leader_of(uint32_t *leaders, uint32_t id) {
    while (leaders[id] != id)
        id = leaders[id] = leaders[leaders[id]];
    return id;
}

/* Turns the sums of waits into means, over all other sources that the groups tie to the late one. */
static void average_over_others(const Arrivals *arrivals, Waiting *sources) {
    uint32_t count = (uint32_t)arrivals->plan->sources.len, *leaders = mem_new(count, 2 * sizeof *leaders),
             *sizes = leaders + count;
    for (uint32_t id = 0; id < count; id++)
        leaders[id] = id;
    for (uint32_t group = 0; group < names_count(&arrivals->groups); group++) {
        SourceIds ids = source_ids(&arrivals->groups, group);
        FOR_EACH (id, ids) {
            uint32_t leader = leader_of(leaders, ids.at[0]);
            leaders[leader_of(leaders, id)] = leader;
        }
    }
    for (uint32_t id = 0; id < count; id++)
        sizes[leader_of(leaders, id)]++;
    for (uint32_t id = 0; id < count; id++) {
        double others = MAX(sizes[leader_of(leaders, id)], 2) - 1;
        sources[id].caused_ns /= others;
        sources[id].worst_ns /= others;
    }
    free(leaders);
}

void waits_settle(Arrivals *arrivals, TimeSpan window, Waiting *sources) {
    const Error *error = &arrivals->list.pages.pager->error;
    uint32_t count = (uint32_t)arrivals->plan->sources.len, *last_blamed = mem_new(count, sizeof *last_blamed);
    for (uint32_t id = 0; id < count; id++)
        note_order(arrivals, id, &sources[id]);
    for (uint32_t id = 0; id < count && !error->kind; id++)
        add_up_waits(arrivals, id, window, sources);
    for (uint32_t i = 0; i < arrivals->list.len && !error->kind; i++)
        if (paged_at(&arrivals->list, i)->late == i)
            blame_the_late(arrivals, i, sources, last_blamed);
    average_over_others(arrivals, sources);
    free(last_blamed);
}
