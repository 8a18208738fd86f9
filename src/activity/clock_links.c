/* Brings the sources' clocks together, one pair of clocks at a time. Links that most collectives bear out are made
 * first, since each link makes the others clearer: once a tensor-parallel group is on one clock, its own collectives
 * no longer look like waiting for someone outside. */
#include "activity/clock_fit.h"
#include "activity/matcher.h"

#include <math.h>

/* A clock is judged by this many of its sources, and by a stretch of each one's collectives. */
#define MOST_JUDGES 16
#define MOST_MARKS 512
#define FEWEST_MARKS 96
#define MARKS_OF_ALL_CLOCKS ((size_t)1 << 15)
/* Up to this many clocks, every pair is tried. Past that, those at distances of 1, 2, 4 and so on. */
#define FEW_CLOCKS 12
/* Searches that find nothing are given up after this many, and as many again for every 16 clocks. */
#define MOST_FAILURES 64
#define TOLERANCES 3
/* Groups in lockstep can give a wrong offset up to this many times as many pairs as the right one. */
#define MOST_OUTVOTED 8

typedef VEC(uint32_t) Ids;

typedef struct {
    const Arrivals *arrivals;
    Clock *clocks;
    VEC(Ids) linked; /* the sources of each shared clock; empty once it has joined another */
    size_t most_marks, failures_left;
    int64_t tolerance;
    Marks fixed, moved;
} Linker;

/* What a link must have to be made in this round. */
typedef enum { CLOCKS_AGREE, MOST_ENDS_FIT, SOME_ENDS_FIT } Standard;

static int compare_marks(const void *a, const void *b) {
    const Mark *x = a, *y = b;
    return x->end != y->end         ? ORDER(x->end, y->end)
           : x->series != y->series ? ORDER(x->series, y->series)
                                    : ORDER(x->duration, y->duration);
}

/* Members of one collective leave one mark, as long as the shortest of them. `from` is on the shared clock. */
static void read_marks(const Linker *self, const Ids *sources, const int64_t *from, Marks *marks) {
    const Arrivals *arrivals = self->arrivals;
    marks->len = 0;
    for (size_t judge = 0; judge < MIN(sources->len, MOST_JUDGES); judge++) {
        uint32_t id = sources->at[judge < MOST_JUDGES / 2 ? judge : sources->len - 1 - (judge - MOST_JUDGES / 2)];
        const Clock *clock = &self->clocks[id];
        size_t first = arrivals->first[id], end = arrivals->first[id + 1];
        if (from)
            PAGED_SEARCH(first, end, &arrivals->list, start, time_difference(*from, clock->offset));
        for (size_t i = first; i < MIN(end, first + self->most_marks); i++) {
            const Arrival *arrival = paged_at(&arrivals->list, i);
            if (!arrival->is_on_host)
                vec_push(marks,
                         (Mark){clock_shared_time(clock, arrival->end), arrival_duration(arrival), arrival->series});
        }
    }
    vec_sort(marks, compare_marks);
    size_t kept = 0;
    FOR_EACH (mark, *marks) {
        Mark *last = kept ? &marks->at[kept - 1] : NULL;
        if (last && last->series == mark.series && (uint64_t)time_difference(mark.end, last->end) <= TOGETHER_NS)
            last->duration = MIN(last->duration, mark.duration);
        else
            marks->at[kept++] = mark;
    }
    marks->len = MIN(kept, 2 * self->most_marks);
}

/* Carries the fit through the rest of the recording, in strides that double. */
static void extend_to_the_end(Linker *self, const Ids *fixed, const Ids *moved, ClockFit *fit) {
    for (int64_t reach = llround(MAX(MIN(fit->last - fit->first, 1e18), 1e6)); reach < INT64_MAX / 4; reach *= 2) {
        int64_t from = time_difference(time_difference(fit->origin, llround(-fit->first)), -2 * reach);
        int64_t fixed_from = time_difference(from, time_difference(0, clock_fit_offset(fit, from)));
        read_marks(self, moved, &from, &self->moved);
        if (!self->moved.len)
            return;
        read_marks(self, fixed, &fixed_from, &self->fixed);
        clock_fit_extend(fit, &self->fixed, &self->moved, 0);
    }
}

static void join(Linker *self, Ids *fixed, Ids *moved, ClockFit fit) {
    uint32_t shared = self->clocks[fixed->at[0]].shared;
    extend_to_the_end(self, fixed, moved, &fit);
    /* Clocks that agree stay as they are, or small errors would add up along a chain of links. */
    int64_t error = clock_fit_error(&fit);
    uint64_t apart = clock_fit_largest_offset(&fit);
    if (apart <= TOGETHER_NS) {
        error = MAX(error, (int64_t)apart / 4);
        fit = (ClockFit){0};
    }
    FOR_EACH (id, *moved) {
        Clock *clock = &self->clocks[id];
        int64_t more = clock_fit_offset(&fit, clock_shared_time(clock, clock->origin));
        clock->offset = time_difference(clock->offset, time_difference(0, more));
        clock->drift = MAX(MIN(clock->drift + clock_fit_drift(&fit), 0.01), -0.01);
        clock->error = MAX(clock->error, error);
        clock->shared = shared;
        vec_push(fixed, id);
    }
    vec_free(moved);
}

/* Fits the marks in hand. Clocks that seem to agree as they are get the benefit of the doubt. */
static double fit_marks(Linker *self, Standard standard, ClockFit *fit) {
    size_t fewer = MIN(self->fixed.len, self->moved.len);
    *fit = clock_fit_in_place(&self->fixed, &self->moved, self->tolerance);
    double score = 2 * clock_fit_score(fit, &self->fixed, &self->moved);
    bool is_clear = score > 0 && fit->pairs * 10 >= fewer * 9;
    if (standard != CLOCKS_AGREE && !is_clear && self->failures_left) {
        ClockFit other = clock_fit_search(&self->fixed, &self->moved, self->tolerance);
        double other_score = clock_fit_score(&other, &self->fixed, &self->moved);
        int64_t time = time_difference(fit->origin, llround(-fit->first));
        bool is_same_line = llabs(clock_fit_offset(&other, time) / 2) <= self->tolerance;
        bool is_as_close = score > 0 && !is_same_line && fit->pairs * MOST_OUTVOTED >= other.pairs &&
                           clock_fit_error(fit) <= clock_fit_error(&other) + self->tolerance / 10;
        *fit = (other_score > score || (is_same_line && other.pairs > fit->pairs)) && !is_as_close ? other : *fit;
        score = MAX(score, other_score);
        self->failures_left -= score == 0;
    }
    return standard == SOME_ENDS_FIT || fit->pairs * 2 >= fewer ? score : 0;
}

/* Links a clock to the best of those before it. Ranks that talk to each other tend to lie a power of two apart. */
static bool link_one(Linker *self, size_t *live, size_t count, Ids *moved, Standard standard) {
    ClockFit best_fit = {0}, fit;
    double best_score = 0;
    Ids *best = NULL;
    read_marks(self, moved, NULL, &self->moved);
    /* The strict rounds only look next door, since any link that they miss gets a later chance. */
    size_t farthest = standard == SOME_ENDS_FIT ? count : MIN(count, 2);
    for (size_t back = 1; back <= farthest;
         back = count <= FEW_CLOCKS || back == count ? back + 1 : MIN(2 * back, count)) {
        Ids *fixed = &self->linked.at[live[count - back]];
        read_marks(self, fixed, NULL, &self->fixed);
        double score = fit_marks(self, standard, &fit);
        if (score > best_score) {
            best = fixed;
            best_score = score;
            best_fit = fit;
        }
        if (best && best_fit.pairs * 2 >= self->moved.len)
            break;
    }
    if (best)
        join(self, best, moved, best_fit);
    return best;
}

/* Returns whether it made a link, and some clocks are still apart. */
static bool link_round(Linker *self, Standard standard) {
    size_t *live = mem_new(self->linked.len, sizeof *live), count = 0;
    bool made_link = false;
    VEC_EACH (sources, self->linked) {
        if (sources->len && count && link_one(self, live, count, sources, standard))
            made_link = true;
        else if (sources->len)
            live[count++] = sources_index;
    }
    free(live);
    return made_link && count > 1;
}

static bool has_gpu_collectives(const Arrivals *arrivals, uint32_t id) {
    for (size_t i = arrivals->first[id]; i < arrivals->first[id + 1]; i++)
        if (!paged_at(&arrivals->list, i)->is_on_host)
            return true;
    return false;
}

void clocks_link(const Arrivals *arrivals, Clock *clocks) {
    Linker self = {arrivals, clocks, .tolerance = TOGETHER_NS};
    IntMap numbers = {0};
    /* Jobs that are mixed up could be made to fit each other, so their clocks are taken as they are. */
    FOR_EACH (source, arrivals->plan->sources) {
        if (source->job_is_unclear || !has_gpu_collectives(arrivals, source->id))
            continue;
        size_t number = intmap_get(&numbers, clocks[source->id].own) - 1;
        if (number >= self.linked.len) {
            number = self.linked.len;
            vec_push(&self.linked, (Ids){0});
            intmap_put(&numbers, clocks[source->id].own, number + 1);
        }
        vec_push(&self.linked.at[number], source->id);
    }
    self.most_marks = MAX(MIN(MARKS_OF_ALL_CLOCKS / MAX(self.linked.len, 1), MOST_MARKS), FEWEST_MARKS);
    for (int i = 0; i < TOLERANCES; i++, self.tolerance *= 10) {
        self.failures_left = MOST_FAILURES + self.linked.len * MOST_FAILURES / 16;
        link_round(&self, CLOCKS_AGREE);
        link_round(&self, MOST_ENDS_FIT);
        while (link_round(&self, SOME_ENDS_FIT)) {
        }
    }
    VEC_EACH (sources, self.linked)
        vec_free(sources);
    vec_free(&self.linked);
    vec_free(&self.fixed);
    vec_free(&self.moved);
    intmap_free(&numbers);
}
