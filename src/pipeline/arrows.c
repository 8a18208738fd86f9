#include "pipeline/arrows.h"

#include "model/clock.h"
#include "model/ids.h"

/* The id stays in the low bits, where an IntSet packs neighbours together. */
int64_t arrow_id(const Part *part, Str category, Str name, int64_t id) {
    uint64_t scope = str_hash(name, str_hash(category, part->layout ? 0 : part->plan.number));
    return (int64_t)(scope >> 35 << 34) + id;
}

static int64_t recorded_start(const Event *event) {
    return source_recorded_time(event->part->plan.source, event->time);
}

ArrowEnd arrow_end_of(const Event *end) {
    int64_t id = end->id.at ? id_within(end->part, end->id) : 0;
    return (ArrowEnd){event_thread(end), recorded_start(end), arrow_id(end->part, end->category, end->name, id),
                      end->phase == 's', false};
}

void arrows_keep_end(Arrows *arrows, const ArrowEnd *end) {
    intset_add(end->starts ? &arrows->starts : &arrows->finishes, end->arrow);
}

static int compare_ends(const void *a, const void *b) {
    const ArrowEnd *x = a, *y = b;
    return x->thread != y->thread ? ORDER(x->thread, y->thread) : ORDER(x->time, y->time);
}

void arrows_sort_loose(Arrows *arrows) {
    vec_sort(&arrows->loose, compare_ends);
}

/* The index of the thread's first loose end from this time on. */
static size_t first_loose(const Arrows *arrows, uint64_t thread, int64_t time) {
    ArrowEnd key = {.thread = thread, .time = time};
    size_t low = 0, high = arrows->loose.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_ends(&arrows->loose.at[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void arrows_keep_loose(Arrows *arrows, uint64_t thread, TimeSpan slice) {
    for (size_t i = first_loose(arrows, thread, slice.start); i < arrows->loose.len; i++) {
        ArrowEnd *end = &arrows->loose.at[i];
        if (end->thread != thread || end->time > slice.end)
            break;
        if (!end->kept)
            arrows_keep_end(arrows, end);
        end->kept = true;
    }
}

static void remember(Arrows *arrows, const Event *slice) {
    if (slice)
        arrows->last = (LastSlice){event_thread(slice), recorded_start(slice), !slice->dropped};
}

void arrows_prune(Arrows *arrows, const Events *events) {
    const Event *slice = NULL;
    VEC_EACH (event, *events) {
        slice = event->phase == 'X' ? event : slice;
        if (event->kind != RECORD_FLOW)
            continue;
        remember(arrows, slice);
        ArrowEnd end = arrow_end_of(event);
        bool kept = arrows->last.kept;
        if (!arrow_follows(&arrows->last, &end)) {
            size_t loose = first_loose(arrows, end.thread, end.time);
            kept = loose < arrows->loose.len && arrows->loose.at[loose].kept;
        }
        event->dropped = !kept || !intset_has(&arrows->starts, end.arrow) || !intset_has(&arrows->finishes, end.arrow);
    }
    remember(arrows, slice);
}

void arrows_free(Arrows *arrows) {
    intmap_free(&arrows->starts);
    intmap_free(&arrows->finishes);
    vec_free(&arrows->loose);
}
