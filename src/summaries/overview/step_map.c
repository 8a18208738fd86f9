/* Steps by sources. Collectives make a step equally long on all sources, so a slow source shows only in the time that
 * it did not spend waiting. */
#include "summaries/overview/overview.h"

#define MOST_CELLS 4096
#define MOST_COLUMNS 120

typedef struct {
    uint64_t kind, own_ns, usual_ns;
    const SourceStep *step;
} Timing;
typedef VEC(Timing) Timings;

static int compare_times(const void *a, const void *b) {
    const Timing *x = a, *y = b;
    return x->kind != y->kind ? ORDER(x->kind, y->kind) : ORDER(x->own_ns, y->own_ns);
}

static int compare_numbers(const void *a, const void *b) {
    const SourceStep *x = ((const Timing *)a)->step, *y = ((const Timing *)b)->step;
    return x->range.number != y->range.number ? ORDER(x->range.number, y->range.number) : ORDER(x, y);
}

/* In order of their numbers. */
static Timings timings_of(const Drawing *self) {
    Timings all = {0};
    VEC_EACH (step, self->analysis->steps)
        if (step_is_kept(step) && !self->analysis->sources[step->source].is_serialised)
            vec_push(&all, (Timing){step_name_key(step->range.name),
                                    step_time(step) - MIN(step->waited_ns, step_time(step)), 0, step});
    vec_sort(&all, compare_times);
    for (size_t first = 0, end = 0; first < all.len; first = end) {
        while (end < all.len && all.at[end].kind == all.at[first].kind)
            end++;
        for (size_t i = first; i < end; i++)
            all.at[i].usual_ns = all.at[(first + end - 1) / 2].own_ns;
    }
    vec_sort(&all, compare_numbers);
    return all;
}

static void add_timing(const Drawing *self, const Timing *timing) {
    Overview *overview = self->overview;
    const SourceStep *step = timing->step;
    StepColumn *column = &overview->steps.at[overview->steps.len - 1];
    StepCell *cell = &overview->bands.at[overview->band_of[step->source]].cells[overview->steps.len - 1],
             own = {(double)timing->own_ns, (double)MAX(timing->usual_ns, 1), true};
    column->last = step->range.number;
    if (!column->ns || step_time(step) > column->ns) {
        column->slowest = step->range.number;
        column->ns = step_time(step);
        column->span = span_on_axis(self, step->source, step_extent(step));
    }
    overview->shares_cells |= cell->is_known;
    if (!cell->is_known || own.ns / own.usual_ns > cell->ns / cell->usual_ns)
        *cell = own;
}

static bool has_new_number(const Timing *timing, size_t index) {
    return !index || timing->step->range.number != timing[-1].step->range.number;
}

void draw_steps(const Drawing *self) {
    Overview *overview = self->overview;
    Timings all = timings_of(self);
    size_t numbers = 0, most = MIN(MOST_COLUMNS, MOST_CELLS / overview->bands.len);
    VEC_EACH (timing, all)
        numbers += has_new_number(timing, timing_index);
    size_t per_column = MAX((numbers + most - 1) / most, 1), seen = 0;
    VEC_EACH (band, overview->bands)
        band->cells = arena_new(&overview->arena, most, sizeof *band->cells);
    VEC_EACH (timing, all) {
        if (has_new_number(timing, timing_index) && seen++ % per_column == 0)
            vec_push(&overview->steps, (StepColumn){.first = timing->step->range.number});
        add_timing(self, timing);
    }
    vec_free(&all);
}
