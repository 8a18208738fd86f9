/* The finding that one source keeps the others waiting. */
#include "activity/waits.h"
#include "checks/checks.h"

#include <inttypes.h>

/* A straggler keeps others waiting for over LEAST_SHARE of the time, and no single collective holds over MOST_IN_ONE of
 * that. */
#define LEAST_SHARE 0.1
#define MOST_IN_ONE 0.6

static void add_source(Waits *waits, const Source *source, Error *error) {
    bool in_table = false;
    FOR_EACH (part, source->parts)
        in_table |= part->layout && part->plan.gives && !part->plan.pass && part->totals.collectives.len;
    FOR_EACH (part, source->parts) {
        if (!part->plan.gives || part->plan.pass || (in_table && !part->layout))
            continue;
        FOR_EACH (collective, part->totals.collectives)
            waits_add(waits, source, collective, true, error);
        if (part->totals.has_more_collectives)
            break;
    }
}

/* The samples are bounded, so nothing spills, and nothing fails. */
static Waiting *wait_in_samples(const Plan *plan) {
    Waits waits = {plan, SIZE_MAX, ALL_TIME, NULL};
    Waiting *waiting = mem_new(plan->sources.len, sizeof *waiting);
    Error never;
    FOR_EACH (source, plan->sources)
        add_source(&waits, source, &never);
    waits_settle(&waits, waiting, &never);
    waits_free(&waits);
    return waiting;
}

void check_straggler(const Plan *plan, Findings *findings, const Waiting *waiting) {
    Waiting *sampled = waiting ? NULL : wait_in_samples(plan);
    double span = 0, longest_wait = 0;
    waiting = waiting ? waiting : sampled;
    for (const Waiting *own = waiting; own < waiting + plan->sources.len; own++) {
        span = MAX(span, (double)((uint64_t)own->last - (uint64_t)own->first));
        longest_wait = MAX(longest_wait, (double)own->waited_ns);
    }
    FOR_EACH (source, plan->sources) {
        const Waiting *own = &waiting[source->id];
        double caused = MIN(own->caused_ns, longest_wait);
        if (caused > LEAST_SHARE * span && own->worst_ns < MOST_IN_ONE * own->caused_ns &&
            caused / 2 > (double)own->waited_ns)
            findings_add(findings, FINDING_STRAGGLER, source,
                         "%s was late at %" PRIu64 " of %" PRIu64
                         " collectives, and others waited up to %.0f%% of the time",
                         source->path.at, own->late, own->matched, 100 * longest_wait / span);
    }
    free(sampled);
}
