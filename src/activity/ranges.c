#include "activity/ranges.h"

#include "activity/launches.h"

bool record_is_range(const Record *record) {
    /* Before 2022, PyTorch's annotations were operators, or had no category. */
    return record->is_slice && (record->kind == RECORD_ANNOTATION || str_is(record->category, "Operator") ||
                                (!record->category.len && record->kind == RECORD_OTHER) || record_step(record) >= 0);
}

bool record_is_operator(const Record *record) {
    static const char *const others[] = {"python_function", "Trace", "overhead", "allocation", "scratch", "sample"};
    if (record->kind != RECORD_OTHER || !record->is_slice)
        return record->is_slice && (record->kind == RECORD_OPERATOR || record->kind == RECORD_ANNOTATION);
    Str category = record_category(record);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (str_is(category, others[i]))
            return false;
    /* rocprof's calls of the runtime have no category. */
    Str name = record_name_inside(record);
    if (!record->category.len && (str_starts(name, "hip") || str_starts(name, "__hip") || str_starts(name, "hsa_")))
        return false;
    /* The oldest PyTorch repeats each operator under this pid, timed by GPU events. */
    return !record->event || !str_is(record->event->pid, "CUDA functions");
}

Outline record_outline(const Record *record) {
    int64_t offset = record->part->plan.source->offset_ns;
    /* Only some of rocprof's events have nanoseconds, so all go by the microseconds that its timeline shows. */
    TimeSpan span = record->event ? (TimeSpan){record->event->time, event_end(record->event)}
                                  : (TimeSpan){record->span.start, MAX(record->span.start, record->recorded_end)};
    span = (TimeSpan){time_difference(span.start, offset), time_difference(span.end, offset)};
    return (Outline){span, record->correlation, record->external_id, record->kind, record->is_timed};
}

static int compare_starts(const void *a, const void *b) {
    return ORDER(((const Range *)a)->first, ((const Range *)b)->first);
}

/* Sorts the spans, and joins those that touch. */
static void unite(Ranges *spans) {
    size_t kept = 0;
    vec_sort(spans, compare_starts);
    VEC_EACH (span, *spans) {
        if (kept && span->first <= spans->at[kept - 1].last)
            spans->at[kept - 1].last = MAX(spans->at[kept - 1].last, span->last);
        else
            spans->at[kept++] = *span;
    }
    spans->len = kept;
}

void scope_close(Scope *scope) {
    unite(&scope->steps);
    unite(&scope->ranges);
}

static bool lies_in_any(const Ranges *spans, int64_t time) {
    size_t low = 0, high = spans->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->at[middle].last <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans->len && spans->at[low].first <= time;
}

static bool starts_within(const Scope *scope, const Outline *record) {
    return record->is_timed && (!scope->by_steps || lies_in_any(&scope->steps, record->span.start)) &&
           (!scope->by_ranges || lies_in_any(&scope->ranges, record->span.start));
}

void scope_note_launch(Scope *scope, const Outline *record) {
    if (launching_id(record->kind, record->correlation) && starts_within(scope, record))
        intset_add(&scope->launched, record->correlation);
    else if (record->kind == RECORD_ANNOTATION && record->external_id && starts_within(scope, record))
        intset_add(&scope->annotated, record->external_id);
}

bool scope_holds(const Scope *scope, const Outline *record) {
    if (!scope->by_steps && !scope->by_ranges)
        return true;
    if (scope->has_launches && launched_id(record->kind, record->correlation))
        return intset_has(&scope->launched, record->correlation);
    /* PyTorch repeats an annotation on the GPU's lane, under the same external id. */
    if (record->kind == RECORD_GPU_SPAN && record->external_id)
        return intset_has(&scope->annotated, record->external_id);
    return starts_within(scope, record);
}

void scope_free(Scope *scope) {
    vec_free(&scope->steps);
    vec_free(&scope->ranges);
    intmap_free(&scope->launched);
    intmap_free(&scope->annotated);
}
