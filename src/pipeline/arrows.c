#include "pipeline/arrows.h"

#include "model/ids.h"

/* An arrow is known by category, name and id within its trace. Ids stay in the low bits, where an IntSet packs them. */
static int64_t arrow_of(const Event *end) {
    uint64_t scope = str_hash(end->name, str_hash(end->category, end->part->layout ? 0 : end->part->plan.number));
    return (int64_t)(scope >> 35 << 34) + (end->id.at ? id_within(end->part, end->id) : 0);
}

/* Whether the end at this index directly follows its slice, and then whether that is kept. */
static bool follows_slice(const Arrows *arrows, const Batch *batch, size_t index, bool *kept) {
    const Event *end = &batch->events.at[index];
    while (index && batch->events.at[index - 1].phase != 'X')
        index--;
    const Event *slice = index ? &batch->events.at[index - 1] : NULL;
    *kept = slice ? !slice->dropped : arrows->last_kept;
    return (slice ? slice->time : arrows->last_time) == end->time &&
           (slice ? event_thread(slice) : arrows->last_thread) == event_thread(end);
}

static void remember_last_slice(Arrows *arrows, const Batch *batch) {
    for (size_t i = batch->events.len; i-- > 0;) {
        const Event *slice = &batch->events.at[i];
        if (slice->phase == 'X') {
            arrows->last_thread = event_thread(slice);
            arrows->last_time = slice->time;
            arrows->last_kept = !slice->dropped;
            return;
        }
    }
}

void arrows_gather(Arrows *arrows, const Batch *batch) {
    for (size_t i = 0; i < batch->events.len; i++) {
        const Event *end = &batch->events.at[i];
        bool kept = false;
        if (end->kind != RECORD_FLOW || end->dropped)
            continue;
        if (!follows_slice(arrows, batch, i, &kept))
            vec_push(&arrows->loose, (LooseEnd){event_thread(end), end->time, arrow_of(end), end->phase == 's', false});
        else if (kept)
            intset_add(end->phase == 's' ? &arrows->starts : &arrows->finishes, arrow_of(end));
    }
    remember_last_slice(arrows, batch);
}

static int compare_loose(const void *a, const void *b) {
    const LooseEnd *x = a, *y = b;
    return x->thread != y->thread ? ORDER(x->thread, y->thread) : ORDER(x->time, y->time);
}

void arrows_sort_loose(Arrows *arrows) {
    vec_sort(&arrows->loose, compare_loose);
    arrows->last_thread = 0;
}

/* The index of the first loose end of the event's thread from its time on. */
static size_t first_loose(const Arrows *arrows, const Event *event) {
    LooseEnd key = {.thread = event_thread(event), .time = event->time};
    size_t low = 0, high = arrows->loose.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_loose(&arrows->loose.at[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void arrows_bind_loose(Arrows *arrows, const Batch *batch) {
    VEC_EACH (slice, batch->events) {
        if (slice->phase != 'X' || slice->dropped)
            continue;
        uint64_t thread = event_thread(slice);
        for (size_t i = first_loose(arrows, slice); i < arrows->loose.len; i++) {
            LooseEnd *end = &arrows->loose.at[i];
            if (end->thread != thread || end->time > event_end(slice))
                break;
            if (!end->kept)
                intset_add(end->starts ? &arrows->starts : &arrows->finishes, end->arrow);
            end->kept = true;
        }
    }
}

void arrows_prune(Arrows *arrows, Batch *batch) {
    for (size_t i = 0; i < batch->events.len; i++) {
        Event *end = &batch->events.at[i];
        bool kept = false;
        if (end->kind != RECORD_FLOW || end->dropped)
            continue;
        if (!follows_slice(arrows, batch, i, &kept)) {
            size_t loose = first_loose(arrows, end);
            kept = loose < arrows->loose.len && arrows->loose.at[loose].kept;
        }
        end->dropped =
            !kept || !intset_has(&arrows->starts, arrow_of(end)) || !intset_has(&arrows->finishes, arrow_of(end));
    }
    remember_last_slice(arrows, batch);
}

void arrows_free(Arrows *arrows) {
    intmap_free(&arrows->starts);
    intmap_free(&arrows->finishes);
    vec_free(&arrows->loose);
}
