/* Fits each clock to those that are already in place, by the ends of the collectives that they share. It takes several
 * rounds where a clock shares none with the reference, as a late stage of a pipeline does. */
#include "activity/collectives.h"
#include "activity/matching.h"
#include "activity/series.h"
#include "pipeline/align.h"

#include <math.h>

/* The samples of one clock are thinned out to stay within this many. */
#define MOST_SAMPLES 4096
#define FEWEST_KEPT 64
#define SAMPLES_OF_ALL ((size_t)1 << 19)
/* A drift is corrected if there are this many samples, and it halves their spread. */
#define FEWEST_FOR_DRIFT 6
#define MOST_DRIFT 0.001
#define REFINEMENTS 3

/* How closely the members of a collective end together, best first. */
typedef enum { ON_GPU_TOGETHER, ON_HOST_TOGETHER, NOT_ALWAYS_TOGETHER, NO_SAMPLES } Quality;

typedef struct {
    int64_t time, shift;
} Sample;

/* The shift at a time is shift + drift * (time - origin). */
typedef struct {
    bool is_placed;
    int64_t shift, origin, spread;
    double drift;
    Quality quality;
    VEC(Sample) samples;
    size_t seen, stride;
} Fit;

static int64_t shift_at(const Fit *fit, int64_t time) {
    return time_difference(fit->shift, llround(-fit->drift * (double)time_difference(time, fit->origin)));
}

static void add_sample(Fit *fit, Quality quality, Sample sample, size_t most) {
    if (quality < fit->quality) {
        fit->quality = quality;
        fit->samples.len = fit->seen = 0;
        fit->stride = 1;
    }
    if (quality > fit->quality || fit->seen++ % fit->stride)
        return;
    vec_push(&fit->samples, sample);
    if (fit->samples.len < most)
        return;
    for (size_t i = 0; i < most / 2; i++)
        fit->samples.at[i] = fit->samples.at[2 * i];
    fit->samples.len = most / 2;
    fit->stride *= 2;
}

static int compare_samples(const void *a, const void *b) {
    const Sample *x = a, *y = b;
    return x->time != y->time ? ORDER(x->time, y->time) : ORDER(x->shift, y->shift);
}

/* The median of how far these samples lie above the fit. */
static int64_t median_error(const Fit *fit, size_t first, size_t count, int64_t *spread) {
    int64_t *errors = mem_new(count, sizeof *errors);
    for (size_t i = 0; i < count; i++)
        errors[i] = time_difference(fit->samples.at[first + i].shift, shift_at(fit, fit->samples.at[first + i].time));
    int64_t median = times_median(errors, count, spread);
    free(errors);
    return median;
}

static void centre(Fit *fit) {
    fit->shift = time_difference(fit->shift, time_difference(0, median_error(fit, 0, fit->samples.len, &fit->spread)));
}

/* The line through the medians of the first and the last third, which a few wrong matches do not move. */
static void place(Fit *fit) {
    vec_sort(&fit->samples, compare_samples);
    size_t count = fit->samples.len, third = count / 3;
    fit->origin = fit->samples.at[0].time;
    fit->is_placed = true;
    centre(fit);
    Fit sloped = *fit;
    double apart =
        (double)time_difference(fit->samples.at[count - 1 - third / 2].time, fit->samples.at[third / 2].time);
    for (int i = 0; i < REFINEMENTS && count >= FEWEST_FOR_DRIFT && apart > 0; i++) {
        int64_t unused = 0;
        int64_t rise = time_difference(median_error(&sloped, count - third, third, &unused),
                                       median_error(&sloped, 0, third, &unused));
        sloped.drift = MAX(MIN(sloped.drift + (double)rise / apart, MOST_DRIFT), -MOST_DRIFT);
        centre(&sloped);
    }
    if (sloped.spread < fit->spread / 2)
        *fit = sloped;
}

typedef struct {
    const Arrivals *arrivals;
    uint32_t *clocks; /* by Source_ID */
    Fit *fits;        /* by clock */
    size_t most;
} Fitter;

static void sample_collective(const Fitter *self, uint32_t first) {
    const Arrivals *arrivals = self->arrivals;
    Arrival placed = *paged_at(&arrivals->list, first);
    while (!self->fits[self->clocks[placed.source]].is_placed) {
        if (placed.next == NO_ARRIVAL)
            return;
        placed = *paged_at(&arrivals->list, placed.next);
    }
    int64_t shift = shift_at(&self->fits[self->clocks[placed.source]], placed.end);
    Quality quality = !operation_holds_all(placed.operation) ? NOT_ALWAYS_TOGETHER
                      : placed.is_on_host                    ? ON_HOST_TOGETHER
                                                             : ON_GPU_TOGETHER;
    for (uint32_t i = first; i != NO_ARRIVAL; i = paged_at(&arrivals->list, i)->next) {
        const Arrival *member = paged_at(&arrivals->list, i);
        Fit *fit = &self->fits[self->clocks[member->source]];
        if (!fit->is_placed)
            add_sample(fit, quality,
                       (Sample){member->end, time_difference(shift, time_difference(member->end, placed.end))},
                       self->most);
    }
}

/* Places the clocks that have the best samples. False if none has any. */
static bool place_next(const Fitter *self, size_t count) {
    Quality best = NO_SAMPLES;
    for (size_t clock = 0; clock < count; clock++)
        self->fits[clock].quality = NO_SAMPLES;
    for (uint32_t i = 0; i < self->arrivals->list.len && !self->arrivals->list.pages.pager->error.kind; i++)
        if (paged_at(&self->arrivals->list, i)->late == i)
            sample_collective(self, i);
    for (size_t clock = 0; clock < count; clock++)
        best = MIN(best, self->fits[clock].quality);
    for (size_t clock = 0; best != NO_SAMPLES && clock < count; clock++)
        if (self->fits[clock].quality == best)
            place(&self->fits[clock]);
    return best != NO_SAMPLES;
}

void align_collectives(Plan *plan, const Arrivals *arrivals, const Source *reference) {
    Names keys = {0};
    Fitter fitter = {arrivals, .clocks = mem_new(plan->sources.len, sizeof(uint32_t))};
    FOR_EACH (source, plan->sources) {
        uint64_t key = source_clock_key(source);
        fitter.clocks[source->id] = names_add(&keys, BYTES_OF(key));
    }
    size_t count = names_count(&keys);
    fitter.fits = mem_new(count, sizeof(Fit));
    fitter.most = MAX(MIN(SAMPLES_OF_ALL / MAX(count, 1), MOST_SAMPLES), FEWEST_KEPT);
    fitter.fits[fitter.clocks[reference->id]].is_placed = true;
    while (place_next(&fitter, count)) {
    }
    FOR_EACH (source, plan->sources) {
        const Fit *fit = &fitter.fits[fitter.clocks[source->id]];
        if (!source->selected || !fit->is_placed)
            continue;
        source->drift = fit->drift;
        source->drift_origin = time_difference(fit->origin, source->offset_ns);
        source->align_error_ns = fit->spread;
        source_move(source, fit->shift);
    }
    for (size_t clock = 0; clock < count; clock++)
        vec_free(&fitter.fits[clock].samples);
    free(fitter.fits);
    free(fitter.clocks);
    names_free(&keys);
}
