/* Finds the steps that take over twice the median of their source's steps of that kind, and what they took longer for.
 */
#include "activity/losses.h"

/* A slow step matters if it loses one part in this many of the time of its source's steps, and at least this long. */
#define LEAST_SHARE 20
#define LEAST_LOSS_NS 1000000
#define MOST_SLOW_STEPS 16

typedef struct {
    uint64_t kind, ns;
    const SourceStep *step;
} Timing;

static int compare_timings(const void *a, const void *b) {
    const Timing *x = a, *y = b;
    return x->kind != y->kind ? ORDER(x->kind, y->kind)
           : x->ns != y->ns   ? ORDER(x->ns, y->ns)
                              : ORDER(x->step, y->step);
}

/* How much longer each loss is in one step than in another. */
typedef struct {
    Names losses;
    VEC(double) excess;
    double sign;
} Difference;

static void add_loss(void *context, Loss loss, uint64_t ns) {
    Difference *difference = context;
    uint32_t number = names_add(&difference->losses, BYTES_OF(loss));
    if (number == difference->excess.len)
        vec_push(&difference->excess, 0);
    difference->excess.at[number] += difference->sign * (double)ns;
}

static TimeSpan window_of(const SourceStep *step) {
    return span_length(step->busy.gpu_span) > span_length(step->range.span) ? step->busy.gpu_span : step->range.span;
}

typedef struct {
    Timing timing;
    uint64_t median_ns;
    bool has_loss;
    Loss loss;
} Candidate;

static Candidate explain(const Analysis *self, Timing slow, Timing usual) {
    Candidate candidate = {slow, usual.ns, .has_loss = false};
    Difference difference = {.sign = 1};
    losses_each(self, slow.step->source, window_of(slow.step), add_loss, &difference);
    difference.sign = -1;
    losses_each(self, slow.step->source, window_of(usual.step), add_loss, &difference);
    double most = 0;
    FOR_EACH (excess, difference.excess) {
        if (excess > most)
            memcpy(&candidate.loss, names_get(&difference.losses, (uint32_t)excess_index).at, sizeof(Loss));
        most = MAX(most, excess);
    }
    candidate.has_loss = most > 0;
    names_free(&difference.losses);
    vec_free(&difference.excess);
    return candidate;
}

typedef VEC(Candidate) Candidates;

static void find_in_source(const Analysis *self, const SourceStep *steps, size_t count, Candidates *candidates) {
    Timing *timings = mem_new(count, sizeof *timings);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        timings[i] = (Timing){step_name_key(steps[i].range.name), step_time(&steps[i]), &steps[i]};
        total += (double)timings[i].ns;
    }
    qsort(timings, count, sizeof *timings, compare_timings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && timings[end].kind == timings[first].kind)
            end++;
        Timing usual = timings[(first + end - 1) / 2];
        usual.ns += (timings[(first + end) / 2].ns - usual.ns) / 2;
        for (size_t i = first; end - first >= FEWEST_STEPS_TO_COMPARE && i < end; i++) {
            uint64_t loss = timings[i].ns - MIN(usual.ns, timings[i].ns);
            if (loss > usual.ns && loss >= LEAST_LOSS_NS && (double)loss * LEAST_SHARE >= total)
                vec_push(candidates, explain(self, timings[i], usual));
        }
    }
    free(timings);
}

/* Of the sources on which one step is slow, that which was not merely waiting tells its cause best. Communication may
 * hide a wait. */
static int how_telling(const Candidate *candidate) {
    return !candidate->has_loss || candidate->loss.cause == CAUSE_WAITING ? 0
           : candidate->loss.cause == CAUSE_COMMUNICATION                 ? 1
                                                                          : 2;
}

static int compare_candidates(const void *a, const void *b) {
    const Candidate *x = a, *y = b;
    int order = ORDER(how_telling(y), how_telling(x));
    order = order ? order : ORDER(y->timing.ns - y->median_ns, x->timing.ns - x->median_ns);
    return order ? order : ORDER(x->timing.step, y->timing.step);
}

void slow_steps_find(Analysis *self) {
    Candidates candidates = {0};
    Names told = {0};
    Buf cause = {0};
    for (size_t first = 0, end = 0; first < self->steps.len; first = end) {
        while (end < self->steps.len && self->steps.at[end].source == self->steps.at[first].source)
            end++;
        if (!self->sources[self->steps.at[first].source].is_serialised)
            find_in_source(self, &self->steps.at[first], end - first, &candidates);
    }
    vec_sort(&candidates, compare_candidates);
    VEC_EACH (candidate, candidates) {
        const SourceStep *step = candidate->timing.step;
        uint64_t key[] = {self->plan->sources.at[step->source]->job, (uint64_t)step->range.number};
        if (self->slow_steps.len == MOST_SLOW_STEPS || !names_add_new(&told, BYTES_OF(key)))
            continue;
        cause.len = 0;
        if (candidate->has_loss)
            loss_describe(self, candidate->loss, &cause);
        vec_push(&self->slow_steps, (SlowStep){step->source, step->range.number, candidate->timing.ns,
                                               candidate->median_ns, arena_copy(&self->arena, buf_str(&cause))});
    }
    vec_free(&candidates);
    names_free(&told);
    buf_free(&cause);
}
