#include "pipeline/align.h"

static const Part *first_timed(const Source *source) {
    FOR_EACH (part, source->parts)
        if (source->selected && !source->aligned && part->plan.gives && part->facts.first_time != NO_TIME)
            return part;
    return NULL;
}

/* The wall clock minus the boot clock, or 0 if none of the source's files records it. */
static int64_t recorded_offset(const Source *source) {
    FOR_EACH (part, source->parts)
        if (part->input->facts.trace->wall_minus_boot_ns && !part->plan.pass)
            return part->input->facts.trace->wall_minus_boot_ns;
    return 0;
}

/* All processes of a known host use the first one's offset, so that they stay exactly in step. */
static int64_t offset_for(const Source *source, const IntMap *by_host) {
    return source->who.host.len ? (int64_t)intmap_get(by_host, str_hash(source->who.host, 0)) : recorded_offset(source);
}

void clocks_use_recorded(Plan *plan) {
    IntMap by_host = {0};
    FOR_EACH (source, plan->sources)
        if (source->who.host.len && recorded_offset(source) && !offset_for(source, &by_host))
            intmap_put(&by_host, str_hash(source->who.host, 0), (uint64_t)recorded_offset(source));
    const Source *first = NULL;
    bool mixed = false, all_tell = true;
    FOR_EACH (source, plan->sources) {
        const Part *part = first_timed(source);
        mixed |= part && time_is_wall_clock(part->facts.first_time);
        if (!part || time_is_wall_clock(part->facts.first_time))
            continue;
        first = first ? first : source;
        int64_t own = offset_for(source, &by_host), other = offset_for(first, &by_host);
        all_tell &= own != 0;
        /* The wall clock drifts against one host's boot clock, but not by a second within one job. */
        mixed |= !str_eq(source->who.host, first->who.host) || time_distance(own, other) > 1000000000;
    }
    FOR_EACH (source, plan->sources) {
        const Part *part = first_timed(source);
        if (mixed && all_tell && part && !time_is_wall_clock(part->facts.first_time)) {
            source->offset_ns = offset_for(source, &by_host);
            source->aligned = true;
        }
    }
    intmap_free(&by_host);
}
