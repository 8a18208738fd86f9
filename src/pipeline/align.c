#include "pipeline/align.h"
#include "activity/collectives.h"

#include "activity/series.h"
#include "pipeline/clocks.h"
#include "pipeline/pipeline.h"
#include "syntax/json_text.h"

/* This many of a source's collectives are plenty for a median, and keep memory flat. */
#define MOST_COLLECTIVES 16384

typedef VEC(int64_t) Times;

typedef struct {
    int64_t anchor; /* or NO_TIME */
    Collectives collectives;
} Landmarks;

typedef struct {
    Consumer consumer;
    Str marker;
    size_t most;
    Landmarks *sources;
} Finder;

static bool find_marker(Consumer *consumer, Batch *batch) {
    const Finder *finder = (Finder *)consumer;
    VEC_EACH (event, batch->events) {
        int64_t *anchor = &finder->sources[event->part->plan.source->id].anchor;
        if (event_is_record(event) && !event_is_on_gpu(event) &&
            str_eq(json_unescape(event->name, &batch->arena), finder->marker))
            *anchor = *anchor == NO_TIME ? event_end(event) : MIN(*anchor, event_end(event));
    }
    return true;
}

static bool find_collectives(Consumer *consumer, Batch *batch) {
    const Finder *finder = (Finder *)consumer;
    VEC_EACH (event, batch->events) {
        Collectives *found = &finder->sources[event->part->plan.source->id].collectives;
        Collective collective;
        if (found->len < finder->most && event_collective(event, &collective))
            vec_push(found, collective);
    }
    return true;
}

static int compare_collectives(const void *a, const void *b) {
    const Collective *x = a, *y = b;
    return x->series != y->series ? ORDER(x->series, y->series) : ORDER(x->end, y->end);
}

static void add_differences(Series fixed, Series moved, Times *differences) {
    int64_t lag = 0;
    if (!series_find_lag(fixed, moved, &lag))
        return;
    vec_reserve(differences, (size_t)moved.known);
    differences->len += series_differences(fixed, moved, lag, 1, differences->at + differences->len);
}

static size_t run_length(const Collectives *collectives, size_t first) {
    size_t end = first;
    while (end < collectives->len && collectives->at[end].series == collectives->at[first].series)
        end++;
    return end - first;
}

static void match(const Collectives *fixed, const Collectives *moved, Times *differences) {
    for (size_t i = 0, j = 0; i < fixed->len && j < moved->len;) {
        int order = ORDER(fixed->at[i].series, moved->at[j].series);
        size_t fixed_count = order <= 0 ? run_length(fixed, i) : 0, moved_count = order >= 0 ? run_length(moved, j) : 0;
        if (!order)
            add_differences((Series){&fixed->at[i], (int64_t)fixed_count, (int64_t)fixed_count},
                            (Series){&moved->at[j], (int64_t)moved_count, (int64_t)moved_count}, differences);
        i += fixed_count;
        j += moved_count;
    }
}

/* Equal for processes that are known to read one clock. */
static uint64_t clock_key(const Source *source) {
    Tally tally = source_tally(source);
    return source->who.host.len
               ? str_hash(source->who.host, hash_mix((uint64_t)source->offset_ns, time_is_wall_clock(tally.last)))
               : source->id;
}

static void move(Source *source, int64_t shift) {
    source->offset_ns = time_difference(source->offset_ns, time_difference(0, shift));
    source->aligned = true;
}

static void align_collectives(Plan *plan, Landmarks *landmarks, const Source *reference) {
    Names clocks = {0};
    size_t count = plan->sources.len;
    Times *differences = mem_new(count, sizeof *differences);
    uint32_t *clock = mem_new(count, sizeof *clock);
    int64_t *shifts = mem_new(count, 2 * sizeof *shifts), *spreads = shifts + count;
    for (size_t id = 0; id < count; id++) {
        uint64_t key = clock_key(plan->sources.at[id]);
        clock[id] = names_add(&clocks, BYTES_OF(key));
        vec_sort(&landmarks[id].collectives, compare_collectives);
    }
    for (size_t id = 0; id < count; id++)
        if (id != reference->id)
            match(&landmarks[reference->id].collectives, &landmarks[id].collectives, &differences[clock[id]]);
    for (size_t i = 0; i < count; i++)
        if (differences[i].len)
            shifts[i] = times_median(differences[i].at, differences[i].len, &spreads[i]);
    VEC_EACH (source, plan->sources) {
        uint32_t own = clock[(*source)->id];
        if ((*source)->selected && (own == clock[reference->id] || differences[own].len)) {
            move(*source, own == clock[reference->id] ? 0 : shifts[own]);
            (*source)->align_error_ns = spreads[own];
        }
    }
    for (size_t i = 0; i < count; i++)
        vec_free(&differences[i]);
    free(differences);
    free(clock);
    free(shifts);
    names_free(&clocks);
}

static int64_t first_record(const Source *source) {
    int64_t first = NO_TIME;
    VEC_EACH (part, source->parts)
        if (source->selected && ((*part)->plan.gives || (*part)->facts.carried) && !(*part)->plan.pass &&
            (*part)->totals.tally.timed)
            first = first == NO_TIME ? tally_origin(&(*part)->totals.tally)
                                     : MIN(first, tally_origin(&(*part)->totals.tally));
    return first == NO_TIME ? first : time_difference(first, -source->offset_ns);
}

static bool find_landmarks(Run *run, Landmarks *landmarks) {
    Alignment how = run->settings.align;
    size_t count = run->plan.sources.len;
    Finder finder = {.consumer = {.takes_events = true, .order = how == ALIGN_MARKER ? find_marker : find_collectives},
                     .marker = run->settings.marker,
                     .most = MAX(MIN(MOST_COLLECTIVES, ((size_t)1 << 20) / count), 64),
                     .sources = landmarks};
    for (size_t id = 0; id < count; id++)
        landmarks[id].anchor = how == ALIGN_START ? first_record(run->plan.sources.at[id]) : NO_TIME;
    return how == ALIGN_START ||
           pipeline_look(run, &finder.consumer,
                         TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(how == ALIGN_MARKER ? TABLE_MARKERS : TABLE_DISPATCHES),
                         NULL);
}

static bool align(Run *run, Landmarks *landmarks) {
    Plan *plan = &run->plan;
    Alignment how = run->settings.align;
    size_t first = 0;
    while (first < plan->sources.len && landmarks[first].anchor == NO_TIME && !landmarks[first].collectives.len)
        first++;
    if (first == plan->sources.len)
        return fail(&run->error, "--align %s: no source has %s; --table events shows what they have",
                    run->options->align,
                    how == ALIGN_START    ? "a timestamp"
                    : how == ALIGN_MARKER ? "a marker of that name"
                                          : "a collective of RCCL, NCCL or Gloo");
    plan->clock_reference = plan->sources.at[first];
    if (how == ALIGN_COLLECTIVES)
        align_collectives(plan, landmarks, plan->clock_reference);
    for (size_t id = first; id < plan->sources.len; id++)
        if (landmarks[id].anchor != NO_TIME)
            move(plan->sources.at[id], time_difference(landmarks[first].anchor, landmarks[id].anchor));
    return true;
}

bool align_sources(Run *run) {
    if (run->settings.align == ALIGN_NONE && settings_compare_times(&run->settings) && !run->settings.tasks)
        clocks_use_recorded(&run->plan);
    if (run->settings.align == ALIGN_NONE || run->plan.clock_reference)
        return true;
    Landmarks *landmarks = mem_new(run->plan.sources.len, sizeof *landmarks);
    bool ok = find_landmarks(run, landmarks) && align(run, landmarks);
    for (size_t id = 0; id < run->plan.sources.len; id++)
        vec_free(&landmarks[id].collectives);
    free(landmarks);
    return ok;
}
