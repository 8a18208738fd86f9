#include "pipeline/filter.h"

#include "model/ids.h"
#include "syntax/json_text.h"

#define MOST_REMEMBERED 16384

/* What the filters look at, of a row or an event. */
typedef struct {
    const Part *part;
    RecordKind kind;
    Str category, recorded_category, correlation, external_id;
    int64_t start, end, gpu;
} View;

static bool in_any(const Windows *windows, int64_t time) {
    size_t low = 0, high = windows->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (windows->at[middle].last <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < windows->len && windows->at[low].first <= time;
}

bool filter_in_windows(const Filter *filter, const SourceFilter *source, int64_t time) {
    return (!filter->criteria->steps.len || in_any(&source->steps, time)) &&
           (!filter->criteria->has_within || in_any(&source->annotations, time));
}

/* GPU work belongs to the window that launched it. Only where no launch is recorded does its own time count. */
static bool belongs_to_windows(const Filter *filter, const View *view) {
    const SourceFilter *source = &filter->sources[view->part->plan.source->id];
    int64_t correlation =
        view->kind >= RECORD_GPU_SPAN && view->correlation.len ? id_within(view->part, view->correlation) : 0;
    if (correlation && source->has_launches)
        return filter->assumes_launched || intset_has(&source->launched, correlation);
    if (view->kind == RECORD_GPU_SPAN && view->external_id.len)
        return filter->assumes_launched || intset_has(&source->annotated, id_within(view->part, view->external_id));
    return filter_in_windows(filter, source, view->start);
}

static bool is_listed(const char *list, const View *view) {
    for (Str rest = str_of(list), item; str_split(&rest, ',', &item);) {
        item = str_trim(item);
        if (str_eq(item, view->category) || str_eq(item, view->recorded_category))
            return true;
    }
    return false;
}

static bool overlaps_window(const Filter *filter, const View *view) {
    uint64_t start = (uint64_t)view->start - (uint64_t)filter->earliest,
             end = (uint64_t)MAX(view->end, view->start) - (uint64_t)filter->earliest;
    uint64_t from = (uint64_t)filter->criteria->from;
    return view->start >= filter->earliest && start < (uint64_t)filter->criteria->to && (end > from || start >= from);
}

TimeSpan filter_window(const Filter *filter) {
    TimeSpan window = ALL_TIME;
    if (filter->criteria->has_window && __builtin_add_overflow(filter->earliest, filter->criteria->from, &window.start))
        window.start = INT64_MAX;
    if (filter->criteria->has_window && __builtin_add_overflow(filter->earliest, filter->criteria->to, &window.end))
        window.end = INT64_MAX;
    return window;
}

/* Everything but the name, which costs the most. */
static bool passes(const Filter *filter, const View *view) {
    const Criteria *criteria = filter->criteria;
    bool timed = view->start != NO_TIME;
    if (criteria->has_gpus && (view->gpu >= 0 || view->kind >= RECORD_GPU_SPAN) &&
        !ranges_have(&criteria->gpus, view->gpu) &&
        !(filter->sources[view->part->plan.source->id].gpus & gpu_bit(view->gpu)))
        return false;
    if ((criteria->categories && !is_listed(criteria->categories, view)) ||
        (criteria->dropped_categories && is_listed(criteria->dropped_categories, view)))
        return false;
    if (criteria->min_duration > 0 &&
        !(timed && view->end > view->start &&
          (uint64_t)view->end - (uint64_t)view->start >= (uint64_t)criteria->min_duration))
        return false;
    if (criteria->has_window && !(timed && overlaps_window(filter, view)))
        return false;
    return !criteria_use_windows(criteria) || belongs_to_windows(filter, view);
}

/* A trace has few distinct names, and a search takes far longer than a hash. */
static bool remembered_search(const regex_t *regex, Str spelled, Str (*decode)(Str, Arena *), Batch *batch) {
    uint64_t key = str_hash(spelled, (uint64_t)(uintptr_t)regex + (decode == cell_value)),
             answer = intmap_get(&batch->matches, key);
    if (!answer) {
        if (batch->matches.count == MOST_REMEMBERED)
            intmap_free(&batch->matches);
        answer = 1 + regex_search(regex, decode(spelled, &batch->arena), NULL);
        intmap_put(&batch->matches, key, answer);
    }
    return answer == 2;
}

bool filter_name_matches(const regex_t *regex, Str escaped, Batch *batch) {
    return remembered_search(regex, escaped, json_unescape, batch);
}

static Dropped judge(const Filter *filter, const View *view, Str name, Str (*decode)(Str, Arena *), Batch *batch) {
    if (!passes(filter, view))
        return DROPPED;
    const Criteria *criteria = filter->criteria;
    return !criteria->has_name || remembered_search(&criteria->name, name, decode, batch) ? KEPT : DROPPED_BY_NAME_ONLY;
}

static Dropped judge_row(const Filter *filter, const Row *row, Batch *batch) {
    Str category = row_category(row);
    View view = {row->part,
                 category_kind(category),
                 category,
                 category,
                 cell_inside(row_cell(row, ROLE_CORRELATION)),
                 {0},
                 row->start,
                 row->end,
                 filter->criteria->has_gpus ? row_gpu(row) : NO_GPU};
    return judge(filter, &view, row_name(row), cell_value, batch);
}

static Dropped judge_event(const Filter *filter, const Event *event, Batch *batch) {
    const Criteria *criteria = filter->criteria;
    Str category = criteria->categories || criteria->dropped_categories ? event_category(event) : event->category;
    View view = {event->part,        event->kind, category,         event->category, event->correlation,
                 event->external_id, event->time, event_end(event), event->gpu};
    if (event_is_record(event))
        return judge(filter, &view, event->name, json_unescape, batch);
    bool listed = criteria->dropped_categories && is_listed(criteria->dropped_categories, &view);
    return event->kind == RECORD_FLOW && listed ? DROPPED : KEPT;
}

void filter_mark(const Filter *filter, Batch *batch) {
    VEC_EACH (row, batch->rows)
        row->dropped = (uint8_t)judge_row(filter, row, batch);
    VEC_EACH (event, batch->events)
        event->dropped = (uint8_t)judge_event(filter, event, batch);
}

void filter_free(Filter *filter) {
    for (SourceFilter *source = filter->sources; source && source < filter->sources + filter->source_count; source++) {
        vec_free(&source->steps);
        vec_free(&source->annotations);
        intmap_free(&source->launched);
        intmap_free(&source->annotated);
        arrows_free(&source->arrows);
    }
    free(filter->sources);
}
