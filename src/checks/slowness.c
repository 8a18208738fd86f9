/* The notes on why a job is slow. */
#include "activity/matching.h"
#include "activity/waits.h"
#include "checks/checks.h"
#include "model/human.h"

#include <inttypes.h>

/* A straggler keeps others waiting for over LEAST_SHARE of the time, and no single collective or wait holds over
 * MOST_IN_ONE of that. */
#define LEAST_SHARE 0.1
#define MOST_IN_ONE 0.6
/* `launched-ahead` is raised past one part in this many of the kernel time. */
#define LEAST_AHEAD 100

static void add_source(Arrivals *arrivals, const Source *source) {
    bool in_table = false;
    FOR_EACH (part, source->parts)
        in_table |= part->layout && part->plan.gives && !part->plan.pass && part->totals.rare->collectives.len;
    FOR_EACH (part, source->parts) {
        if (!part->plan.gives || part->plan.pass || part->plan.is_set_aside || (in_table && !part->layout))
            continue;
        VEC_EACH (collective, part->totals.rare->collectives) {
            Arrival arrival = arrival_at(source, collective);
            paged_push(&arrivals->list, &arrival);
        }
        if (part->totals.rare->has_more_collectives)
            break;
    }
}

/* As in the full analysis, a source's host collectives count only if it has none on the GPU. */
static void prefer_gpu_collectives(Arrivals *arrivals, uint32_t source) {
    bool has_gpu_collective = false;
    for (size_t i = arrivals->first[source]; i < arrivals->first[source + 1]; i++)
        has_gpu_collective |= !paged_at(&arrivals->list, i)->is_on_host;
    for (size_t i = arrivals->first[source]; has_gpu_collective && i < arrivals->first[source + 1]; i++) {
        Arrival *arrival = paged_edit(&arrivals->list, i);
        arrival->is_counted = !arrival->is_on_host;
    }
}

/* The samples are bounded, so nothing spills, and nothing fails. */
static Waiting *wait_in_samples(const Plan *plan) {
    Pager pager = {.budget = SIZE_MAX};
    Arrivals arrivals;
    Waiting *waiting = mem_new(plan->sources.len, sizeof *waiting);
    arrivals_init(&arrivals, plan, &pager);
    FOR_EACH (source, plan->sources)
        if (!source_is_serialised(source))
            add_source(&arrivals, source);
    arrivals_close(&arrivals);
    FOR_EACH (source, plan->sources)
        prefer_gpu_collectives(&arrivals, source->id);
    arrivals_match(&arrivals);
    waits_settle(&arrivals, ALL_TIME, waiting);
    arrivals_free(&arrivals);
    pager_free(&pager);
    return waiting;
}

/* The time that a source's files cover, if its sample holds only some of its collectives; or else 0. */
static double span_past_sample(const Source *source) {
    double span = 0;
    FOR_EACH (part, source->parts)
        if (part->totals.rare->has_more_collectives && part->plan.gives)
            span += (double)((uint64_t)part_tally(part).last - (uint64_t)tally_origin(PART_TALLY(part)));
    return span;
}

static void add_straggler(Findings *findings, const Source *source, const Waiting *own, double late_ns,
                          double longest_wait, bool is_partial) {
    Buf text = {0};
    human_add_source(&text, source);
    buf_add_text(&text, is_partial ? " is at least " : " is ");
    human_add_time(&text, late_ns / (double)MAX(own->steps, 1));
    buf_add_text(&text, own->steps > 1 ? " late each step" : " late in all");
    if (own->place.len) {
        buf_add_text(&text, ", ");
        human_add_place(&text, own->place);
    }
    buf_printf(&text, " (%s was late at %" PRIu64 " of %" PRIu64 " collectives, and another waited ", source->path.at,
               own->late, own->matched);
    human_add_time(&text, longest_wait);
    findings_add(findings, FINDING_STRAGGLER, source, "%s%s)", buf_text(&text), is_partial ? " in those" : " in all");
    buf_free(&text);
}

/* The time from a job's first collective to its last, and the longest that one of its sources waited. */
typedef struct {
    double span, longest_wait;
} JobTimes;

void check_straggler(const Plan *plan, Findings *findings, const Waiting *waiting) {
    bool has_collectives = waiting != NULL;
    FOR_EACH (part, plan->parts)
        has_collectives |= part->totals.rare->collectives.len > 0;
    if (!has_collectives)
        return;
    Waiting *sampled = waiting ? NULL : wait_in_samples(plan);
    VEC(JobTimes) jobs = {0};
    waiting = waiting ? waiting : sampled;
    FOR_EACH (source, plan->sources) {
        const Waiting *own = &waiting[source->id];
        while (jobs.len <= source->job)
            vec_push(&jobs, (JobTimes){0});
        JobTimes *job = &jobs.at[source->job];
        job->span = MAX(job->span, (double)((uint64_t)own->last - (uint64_t)own->first));
        job->longest_wait = MAX(job->longest_wait, (double)own->waited_ns);
    }
    FOR_EACH (source, plan->sources) {
        const Waiting *own = &waiting[source->id];
        JobTimes job = jobs.at[source->job];
        double caused = MIN(own->caused_ns, job.longest_wait);
        /* Of several sources that are late together, each wait names only one as its root. */
        double late_ns = 2 * (double)own->kept_waiting > caused ? (double)own->kept_waiting : caused;
        /* What a sample shows must matter to the whole recording. */
        double whole = sampled ? span_past_sample(source) : 0;
        if (caused > LEAST_SHARE * MAX(job.span, whole) && own->worst_ns < MOST_IN_ONE * own->caused_ns &&
            (double)own->kept_at_once < MOST_IN_ONE * late_ns && caused / 2 > (double)own->waited_ns)
            add_straggler(findings, source, own, late_ns, job.longest_wait, whole > 0);
    }
    vec_free(&jobs);
    free(sampled);
}

void check_launched_ahead(const Plan *plan, Findings *findings, const Waiting *waiting) {
    double kernel_ns = 0, ahead_ns = 0;
    Buf text = {0};
    if (!waiting)
        return;
    for (size_t id = 0; id < plan->sources.len; id++) {
        kernel_ns += (double)waiting[id].kernel_ns;
        ahead_ns += (double)waiting[id].ahead_ns;
    }
    for (size_t id = 0; ahead_ns * LEAST_AHEAD > kernel_ns && id < plan->sources.len; id++) {
        const Waiting *own = &waiting[id];
        if ((double)own->ahead_ns * LEAST_AHEAD <= (double)own->kernel_ns)
            continue;
        text.len = 0;
        human_add_source(&text, plan->sources.at[id]);
        buf_add_text(&text, " records ");
        human_add_time(&text, (double)own->ahead_ns);
        findings_add(findings, FINDING_LAUNCHED_AHEAD, plan->sources.at[id],
                     "%s, or %.0f%% of its kernel time, in kernels that were waiting for the one before",
                     buf_text(&text), 100 * (double)own->ahead_ns / (double)own->kernel_ns);
    }
    buf_free(&text);
}

void check_slow_steps(const Plan *plan, Findings *findings, const SlowSteps *steps) {
    Buf text = {0};
    for (size_t i = 0; steps && i < steps->len; i++) {
        const SlowStep *step = &steps->at[i];
        text.len = 0;
        human_add_source(&text, plan->sources.at[step->source]);
        buf_add_text(&text, " takes ");
        human_add_time(&text, (double)step->ns);
        buf_printf(&text, " for step %" PRId64 ", against a usual ", step->number);
        human_add_time(&text, (double)step->median_ns);
        findings_add(findings, FINDING_SLOW_STEP, plan->sources.at[step->source], "%s%s%s", buf_text(&text),
                     step->cause.len ? ", mostly " : "", step->cause.at);
    }
    buf_free(&text);
}
