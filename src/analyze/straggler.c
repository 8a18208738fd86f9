#include "analyze/straggler.h"

#include "analyze/waits.h"

#include <inttypes.h>

/* The others must wait for it for this share of the time, and in no one collective for most of that. */
#define LEAST_SHARE 0.1
#define MOST_IN_ONE 0.6

/* The time from its first collective to its last. */
static uint64_t add_source(Waits *waits, const Source *source) {
    bool in_table = false;
    int64_t first = INT64_MAX, last = INT64_MIN;
    Error never;
    VEC_EACH (part, source->parts)
        in_table |= (*part)->layout && (*part)->gives && !(*part)->pass && (*part)->collectives.len;
    VEC_EACH (each, source->parts) {
        const Part *part = *each;
        if (!part->gives || part->pass || (in_table && !part->layout))
            continue;
        VEC_EACH (collective, part->collectives) {
            waits_add(waits, source, *collective, &never);
            first = MIN(first, collective->start);
            last = MAX(last, collective->end);
        }
        if (part->has_more_collectives)
            break;
    }
    return first < last ? (uint64_t)last - (uint64_t)first : 0;
}

void check_straggler(Plan *plan) {
    /* The samples are bounded, so nothing spills, and nothing fails. */
    Waits waits = {.budget = SIZE_MAX};
    Error never;
    Waiting *sources = mem_new(plan->sources.len, sizeof *sources);
    uint64_t span = 0;
    VEC_EACH (source, plan->sources) {
        uint64_t own = add_source(&waits, *source);
        span = MAX(span, own);
    }
    waits_settle(&waits, sources, &never);
    VEC_EACH (each, plan->sources) {
        const Source *source = *each;
        const Waiting *own = &sources[source->id];
        double caused = (double)own->caused_ns;
        if (caused > LEAST_SHARE * (double)span && (double)own->worst_ns < MOST_IN_ONE * caused &&
            own->caused_ns / 2 > own->waited_ns)
            findings_add(&plan->findings, FINDING_STRAGGLER, source,
                         "%s arrived last at %" PRIu64 " of %" PRIu64
                         " collectives, and the others waited for it %.0f%% of the time",
                         source->path.at, own->last_arrivals, own->matched, 100 * caused / (double)span);
    }
    waits_free(&waits);
    free(sources);
}
