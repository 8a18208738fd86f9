#include "activity/scope.h"

#include "activity/launches.h"

#define ANY_THREAD NO_THREAD

Outline record_outline(const Record *record) {
    int64_t offset = record->part->plan.source->offset_ns;
    /* Only some of rocprof's events have nanoseconds, so all go by the microseconds that its timeline shows. */
    TimeSpan span = record->event ? (TimeSpan){record->event->time, event_end(record->event)}
                                  : (TimeSpan){record->span.start, MAX(record->span.start, record->recorded_end)};
    span = (TimeSpan){time_difference(span.start, offset), time_difference(span.end, offset)};
    return (Outline){span, record->thread, record->correlation, record->external_id, record->kind, record->is_timed};
}

void scope_take(Scope *scope, Labels *labels, const Record *record, const Outline *outline, bool is_chosen) {
    if (!scope->has_launches && record->kind == RECORD_API_CALL)
        scope->has_launches = call_launches_kernels(record->name);
    if (record->correlation && !scope->has_launches && record->kind >= RECORD_KERNEL)
        intset_add(&scope->work_ids, record->correlation);
    if (record->correlation && record->kind == RECORD_ANNOTATION)
        intset_add(&scope->range_ids, record->correlation);
    /* Steps hold for all threads, so they need nothing but the ranges. */
    if (!record_is_range(record) && (!scope->by_ranges || !record_is_host_slice(record)))
        return;
    note_host_slice(&scope->threads, &scope->steps, labels, record, labels_add_record(labels, record), outline->span);
    if (is_chosen) {
        vec_push(&scope->chosen_ranges, (Stretch){scope->threads.last, outline->span});
        vec_push(&scope->chosen_ranges, (Stretch){ANY_THREAD, outline->span});
    }
}

static int compare_stretches(const void *a, const void *b) {
    const Stretch *x = a, *y = b;
    return x->thread != y->thread ? ORDER(x->thread, y->thread) : ORDER(x->span.start, y->span.start);
}

/* Sorts the stretches, and joins those that touch. */
static void unite(Stretches *stretches) {
    size_t kept = 0;
    vec_sort(stretches, compare_stretches);
    FOR_EACH (stretch, *stretches) {
        Stretch *last = kept ? &stretches->at[kept - 1] : NULL;
        if (last && last->thread == stretch.thread && stretch.span.start <= last->span.end)
            last->span.end = MAX(last->span.end, stretch.span.end);
        else
            stretches->at[kept++] = stretch;
    }
    stretches->len = kept;
}

void scope_close(Scope *scope, const Ranges *step_numbers) {
    steps_close(&scope->steps);
    VEC_EACH (step, scope->steps.list)
        if (ranges_have(step_numbers, step->number))
            vec_push(&scope->chosen_steps, (Stretch){ANY_THREAD, step->span});
    steps_free(&scope->steps);
    host_threads_close(&scope->threads);
    unite(&scope->chosen_steps);
    unite(&scope->chosen_ranges);
    scope->has_launches = scope->has_launches || intsets_meet(&scope->range_ids, &scope->work_ids);
    intmap_free(&scope->range_ids);
    intmap_free(&scope->work_ids);
}

static bool lies_in_any(const Stretches *stretches, uint32_t thread, int64_t time) {
    Stretch point = {thread, {time, time}};
    size_t low = 0;
    for (size_t high = stretches->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_stretches(&stretches->at[middle], &point) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low && stretches->at[low - 1].thread == thread && time < stretches->at[low - 1].span.end;
}

static bool is_in_chosen_range(const Scope *scope, const Outline *record, bool by_thread) {
    uint32_t thread = by_thread ? (uint32_t)intmap_get(&scope->threads.numbers, record->thread) - 1 : ANY_THREAD;
    uint32_t lender = thread == ANY_THREAD ? NO_THREAD : host_threads_lender(&scope->threads, thread);
    return lies_in_any(&scope->chosen_ranges, thread, record->span.start) ||
           (lender != NO_THREAD && lies_in_any(&scope->chosen_ranges, lender, record->span.start));
}

static bool starts_within(const Scope *scope, const Outline *record, bool by_thread) {
    return record->is_timed &&
           (!scope->by_steps || lies_in_any(&scope->chosen_steps, ANY_THREAD, record->span.start)) &&
           (!scope->by_ranges || is_in_chosen_range(scope, record, by_thread));
}

void scope_note_launch(Scope *scope, const Outline *record) {
    int64_t id = launching_id(record->kind, record->correlation);
    bool is_named = record->external_id && (record->kind == RECORD_ANNOTATION || record->kind == RECORD_OPERATOR);
    if (id)
        intset_add(&scope->launchers, id);
    if ((!id && !is_named) || !starts_within(scope, record, true))
        return;
    if (id)
        intset_add(&scope->launched, id);
    if (is_named)
        intset_add(&scope->named, record->external_id);
}

bool scope_holds(const Scope *scope, const Outline *record) {
    if (!scope->by_steps && !scope->by_ranges)
        return true;
    int64_t id = launched_id(record->kind, record->correlation);
    if (id && scope->has_launches && intset_has(&scope->launchers, id))
        return intset_has(&scope->launched, id);
    /* Work whose launch is missing may still name its operator. PyTorch also repeats an annotation on the GPU's lane,
     * under the same external id. */
    if (record->kind >= RECORD_GPU_SPAN && record->external_id && record->external_id != id)
        return intset_has(&scope->named, record->external_id);
    return !(id && scope->has_launches) && starts_within(scope, record, record->kind == RECORD_API_CALL);
}

void scope_free(Scope *scope) {
    steps_free(&scope->steps);
    host_threads_free(&scope->threads);
    vec_free(&scope->chosen_steps);
    vec_free(&scope->chosen_ranges);
    IntSet *sets[] = {&scope->range_ids, &scope->work_ids, &scope->launchers, &scope->launched, &scope->named};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        intmap_free(sets[i]);
}
