/* --align: finds what the sources have in common, and shifts each so that it coincides. */
#include "pipeline/align.h"
#include "activity/collectives.h"

#include "activity/series.h"
#include "options/settings.h"

/* This many of a source's collectives are plenty for a median, and keep memory flat. */
#define MOST_COLLECTIVES 16384

typedef VEC(int64_t) Times;

static bool find_marker(Consumer *consumer, View *view) {
    const Aligner *aligner = (Aligner *)consumer;
    FOR_EACH (record, view->records) {
        int64_t *anchor = &aligner->sources[record->part->plan.source->id].anchor;
        if (record->is_timed && !record_is_on_gpu(record) &&
            str_eq(record_name(record, &view->arena), aligner->plan->settings->marker))
            *anchor = *anchor == NO_TIME ? record->span.end : MIN(*anchor, record->span.end);
    }
    return true;
}

static bool find_collectives(Consumer *consumer, View *view) {
    const Aligner *aligner = (Aligner *)consumer;
    FOR_EACH (record, view->records) {
        Collectives *found = &aligner->sources[record->part->plan.source->id].collectives;
        Collective collective;
        if (found->len < aligner->most && record_collective(record, &collective))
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
    FOR_EACH (source, plan->sources) {
        uint32_t own = clock[source->id];
        if (source->selected && (own == clock[reference->id] || differences[own].len)) {
            move(source, own == clock[reference->id] ? 0 : shifts[own]);
            source->align_error_ns = spreads[own];
        }
    }
    for (size_t i = 0; i < count; i++)
        vec_free(&differences[i]);
    free(differences);
    free(clock);
    free(shifts);
    names_free(&clocks);
}

int64_t source_first_time(const Source *source) {
    int64_t first = NO_TIME;
    FOR_EACH (part, source->parts)
        if (source->selected && (part->plan.gives || part->facts.carried) && !part->plan.pass &&
            part->totals.tally.timed)
            first =
                first == NO_TIME ? tally_origin(&part->totals.tally) : MIN(first, tally_origin(&part->totals.tally));
    return first == NO_TIME ? first : time_difference(first, -source->offset_ns);
}

TableSet aligner_open(Aligner *aligner, Plan *plan) {
    Alignment how = plan->settings->align;
    size_t count = plan->sources.len;
    *aligner =
        (Aligner){.consumer = {.takes = TAKES_RECORDS, .take = how == ALIGN_MARKER ? find_marker : find_collectives},
                  .plan = plan,
                  .most = MAX(MIN(MOST_COLLECTIVES, ((size_t)1 << 20) / count), 64),
                  .sources = mem_new(count, sizeof(Landmarks))};
    for (size_t id = 0; id < count; id++)
        aligner->sources[id].anchor = how == ALIGN_START ? source_first_time(plan->sources.at[id]) : NO_TIME;
    if (how == ALIGN_NONE || how == ALIGN_START)
        return 0;
    return TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(how == ALIGN_MARKER ? TABLE_MARKERS : TABLE_DISPATCHES);
}

bool aligner_finish(Aligner *aligner, Error *error) {
    Plan *plan = aligner->plan;
    Landmarks *landmarks = aligner->sources;
    Alignment how = plan->settings->align;
    if (how == ALIGN_NONE && settings_compare_times(plan->settings) && !plan->settings->tasks)
        clocks_use_recorded(plan);
    if (how == ALIGN_NONE)
        return true;
    size_t first = 0;
    while (first < plan->sources.len && landmarks[first].anchor == NO_TIME && !landmarks[first].collectives.len)
        first++;
    if (first == plan->sources.len)
        return fail(error, "--align %s: no source has %s; --table events shows what they have",
                    plan->settings->options->align,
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

void aligner_free(Aligner *aligner) {
    for (size_t id = 0; id < aligner->plan->sources.len; id++)
        vec_free(&aligner->sources[id].collectives);
    free(aligner->sources);
}
