/* Findings about timestamps and clocks. */
#include "checks/checks.h"
#include <inttypes.h>
#include <jansson.h>

/* The span of one process's records on one clock. */
typedef struct {
    uint64_t clock;
    int64_t first, last;
    const Part *part;
} Stay;

static int compare_stays(const void *a, const void *b) {
    const Stay *x = a, *y = b;
    return x->clock != y->clock   ? ORDER(x->clock, y->clock)
           : x->first != y->first ? ORDER(x->first, y->first)
                                  : ORDER(x->part->plan.number, y->part->plan.number);
}

/* A key that is equal for parts on one clock, or 0 if their times cannot be compared with any others. */
static uint64_t clock_of(const Part *part) {
    if (time_is_wall_clock(part_tally(part).first))
        return 1;
    return part->plan.who.host.len                       ? str_hash(part->plan.who.host, 0)
           : part->plan.in_workload && part->plan.job.at ? str_hash(part->plan.job, 1)
                                                         : 0;
}

/* Time since boot starts again when the host reboots, so it cannot say which of two runs is the older. */
static void add_stale(Findings *findings, const Stay *lower, const Stay *higher) {
    findings_add(findings, FINDING_STALE_FILE, lower->part->plan.source,
                 time_is_wall_clock(lower->first)
                     ? "%s ends %" PRId64 " h before %s begins"
                     : "%s lies %" PRId64 " h from %s, on a clock that restarts at boot, so either may be the older",
                 lower->part->file.at, (higher->first - lower->last) / HOUR_NS, higher->part->file.at);
}

void check_stale_file(const Plan *plan, Findings *findings) {
    VEC(Stay) stays = {0};
    FOR_EACH (source, plan->sources) {
        size_t own = stays.len;
        FOR_EACH (part, source->parts) {
            Tally tally = part_tally(part);
            if (!tally.timed || tally.rounded_times || tally.first <= 0 || !clock_of(part) || part->plan.is_set_aside)
                continue;
            Stay *last = stays.len > own ? &stays.at[stays.len - 1] : NULL;
            if (last && last->part->plan.pass == part->plan.pass && last->clock == clock_of(part))
                *last = (Stay){last->clock, MIN(last->first, tally.first), MAX(last->last, tally.last), last->part};
            else
                vec_push(&stays, (Stay){clock_of(part), tally.first, tally.last, part});
        }
    }
    vec_sort(&stays, compare_stays);
    int64_t latest = 0;
    for (size_t i = 0, unreported = 0; i < stays.len; i++) {
        if (i && stays.at[i].clock != stays.at[i - 1].clock) {
            unreported = i;
            latest = 0;
        }
        for (; unreported < i && stays.at[i].first - latest > HOUR_NS; unreported++)
            add_stale(findings, &stays.at[unreported], &stays.at[i]);
        latest = MAX(latest, stays.at[i].last);
    }
    vec_free(&stays);
}

static void add_overlong(const Part *part, Findings *findings) {
    const Overlong *watch = part->totals.rare->overlong;
    for (uint32_t i = 0; watch && part->plan.gives && !part->plan.is_set_aside && i < watch->suspect_count; i++) {
        const LongKernel *kernel = &watch->suspects[i];
        if (!suspect_is_overlong(kernel))
            continue;
        if (!finding_is_raised(&findings->by_code[FINDING_BAD_TIMESTAMPS]))
            findings->by_code[FINDING_BAD_TIMESTAMPS].advice =
                "The profiler recorded a wrong time, so do not trust that kernel's total; profile again";
        findings_add(findings, FINDING_BAD_TIMESTAMPS, part->plan.source,
                     "in %s, a call of %s claims %" PRIu64 " ms, far longer than its others, though %" PRIu64
                     " later kernels of its stream end before it",
                     part->file.at, kernel->name, span_length(kernel->span) / 1000000, kernel->outlasted);
    }
}

void check_bad_timestamps(const Plan *plan, Findings *findings) {
    FOR_EACH (part, plan->parts) {
        Tally tally = part_tally(part);
        const uint64_t counts[] = {tally.rounded_times, tally.zero_times, tally.reversed_times};
        static const char *const faults[] = {"with timestamps rounded, as in 8.1E+14", "with a timestamp of 0",
                                             "with the end before the start"};
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            if (counts[i] && part->plan.gives && !part->plan.is_set_aside)
                findings_add(findings, FINDING_BAD_TIMESTAMPS, part->plan.source, "%s has %" PRIu64 " record%s %s",
                             part->file.at, counts[i], counts[i] == 1 ? "" : "s", faults[i]);
    }
    FOR_EACH (part, plan->parts)
        add_overlong(part, findings);
}

/* An aligned source is on the clock of the one that stayed in place. */
static bool keeps_own_clock(const Plan *plan, const Source *source) {
    bool aligned = source->aligned ||
                   json_integer_value(json_object_get(source->parts.at[0]->facts.rare->merged_entry, "offset_ns"));
    return source->selected && (!aligned || source == plan->clock_reference);
}

/* Time since boot is another clock on each host. */
void check_clock_domains(const Plan *plan, Findings *findings) {
    const Part *first = NULL, *first_with_host = NULL;

    FOR_EACH (source, plan->sources) {
        FOR_EACH (part, source->parts) {
            if (!keeps_own_clock(plan, source) || !(part->plan.gives & plan->main.reads) || !part_tally(part).timed ||
                part->plan.pass || part->plan.is_set_aside)
                continue;
            bool wall = time_is_wall_clock(part_tally(part).last);
            first = first ? first : part;
            first_with_host = first_with_host || wall || !part->plan.who.host.len ? first_with_host : part;
            if (wall != time_is_wall_clock(part_tally(first).last))
                findings_add(findings, FINDING_CLOCK_DOMAINS, source, "%s counts time from %s, unlike %s",
                             part->file.at, wall ? "1970" : "boot", first->file.at);
            else if (!wall && part->plan.who.host.len && !str_eq(part->plan.who.host, first_with_host->plan.who.host))
                findings_add(findings, FINDING_CLOCK_DOMAINS, source, "%.*s and %.*s each count time from their own %s",
                             STR_ARG(first_with_host->plan.who.host), STR_ARG(part->plan.who.host),
                             part->input->facts.trace->lacks_pid ? "start" : "boot");
        }
    }
}

void check_left_unaligned(const Plan *plan, Findings *findings) {
    VEC_EACH (source, plan->sources)
        if (plan->clock_reference && (*source)->selected && !(*source)->aligned && source_tally(*source).timed &&
            !source_is_set_aside(*source))
            findings_add(findings, FINDING_CLOCK_DOMAINS, *source,
                         "--align found nothing to go by in %s, which stays where it was", (*source)->path.at);
}
