/* Chooses the rows of the charts. A large job's sources share rows, except for those that stand out. */
#include "checks/checks.h"
#include "summaries/costs.h"
#include "summaries/overview/overview.h"

#define MOST_SINGLE 64
#define MOST_SHARED 32
#define MOST_WITH_LANES 16
#define MOST_STRAGGLERS 8
#define MOST_OF_SLOW_STEPS 3
#define MOST_WITHOUT_GPU 2

static bool is_shown(const Source *source) {
    return source->selected && !source_is_set_aside(source);
}

static void find_notable(const Analysis *analysis, IntSet *notable) {
    Findings findings = {0};
    size_t without_gpu = 0;
    check_straggler(analysis->plan, &findings, analysis->waiting);
    FOR_EACH (source, findings.by_code[FINDING_STRAGGLER].sources)
        if (source_index < MOST_STRAGGLERS)
            intset_add(notable, source->id);
    findings_free(&findings);
    VEC_EACH (step, analysis->slow_steps)
        if (step_index < MOST_OF_SLOW_STEPS)
            intset_add(notable, step->source);
    FOR_EACH (source, analysis->plan->sources)
        if (is_shown(source) && !analysis->sources[source->id].has_gpu_records && without_gpu++ < MOST_WITHOUT_GPU)
            intset_add(notable, source->id);
}

/* These get a row too, so that there is always something to compare with: the source that waited longest, the one
 * that it waited for, and the one with the slowest step. */
static void find_examples(const Analysis *analysis, IntSet *examples) {
    const Source *waiter = NULL;
    const SourceStep *slowest = NULL;
    FOR_EACH (source, analysis->plan->sources)
        if (is_shown(source) &&
            (!waiter || analysis->waiting[source->id].waited_ns > analysis->waiting[waiter->id].waited_ns))
            waiter = source;
    if (waiter)
        intset_add(examples, waiter->id);
    if (waiter && analysis->waiting[waiter->id].waited_ns)
        intset_add(examples, analysis->waiting[waiter->id].waited_for);
    VEC_EACH (step, analysis->steps)
        if (step_is_kept(step) && (!slowest || step_time(step) > step_time(slowest)))
            slowest = step;
    if (slowest)
        intset_add(examples, slowest->source);
}

static Str label_of_several(const Source *first, const Source *last, Arena *arena) {
    bool is_ranked = first->who.rank >= 0 && last->who.rank > first->who.rank;
    Buf text = {0};
    buf_printf(&text, "%s %lld\u2013%lld", is_ranked ? "ranks" : "sources",
               (long long)(is_ranked ? first->who.rank : first->id),
               (long long)(is_ranked ? last->who.rank : last->id));
    Str label = arena_copy(arena, buf_str(&text));
    buf_free(&text);
    return label;
}

static void give_lanes(Overview *overview) {
    size_t given = 0;
    for (int is_notable = 1; is_notable >= 0; is_notable--)
        VEC_EACH (band, overview->bands)
            if (band->count == 1 && band->is_notable == is_notable)
                band->has_lanes = given++ < MOST_WITH_LANES;
}

void draw_bands(const Drawing *self) {
    const Analysis *analysis = self->analysis;
    const Sources *sources = &analysis->plan->sources;
    Overview *overview = self->overview;
    IntSet notable = {0}, examples = {0};
    Names labels = {0};
    size_t count = plan_count_selected(analysis->plan), size = 1, place = 0;
    while (count > MOST_SINGLE && size * MOST_SHARED < count)
        size *= 2;
    find_notable(analysis, &notable);
    find_examples(analysis, &examples);
    overview->band_of = arena_new(&overview->arena, sources->len, sizeof *overview->band_of);
    bool was_alone = false;
    FOR_EACH (source, *sources) {
        overview->band_of[source->id] = NO_BAND;
        if (!is_shown(source))
            continue;
        bool is_notable = intset_has(&notable, source->id), is_alone = is_notable || intset_has(&examples, source->id);
        if (place++ % size == 0 || is_alone || was_alone)
            vec_push(&overview->bands, (Band){.first = source->id, .is_notable = is_notable});
        was_alone = is_alone;
        Band *band = &overview->bands.at[overview->bands.len - 1];
        overview->band_of[source->id] = (uint32_t)overview->bands.len - 1;
        band->without_gpu += !analysis->sources[source->id].has_gpu_records;
        uint32_t own = sources_add(&labels, source->who.rank, source->id);
        band->label = band->count++ ? label_of_several(sources->at[band->first], source, &overview->arena)
                                    : arena_copy(&overview->arena, names_get(&labels, own));
    }
    give_lanes(overview);
    names_free(&labels);
    intmap_free(&notable);
    intmap_free(&examples);
}
