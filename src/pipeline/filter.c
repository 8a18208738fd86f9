#include "pipeline/filter.h"

#define MOST_REMEMBERED 16384

static bool is_listed(const char *list, Str category) {
    for (Str rest = str_of(list), item; str_split(&rest, ',', &item);)
        if (str_eq(str_trim(item), category))
            return true;
    return false;
}

/* A category that PyTorch has renamed matches under either name. */
static bool has_category(const char *list, const Record *record) {
    return is_listed(list, record->category) || is_listed(list, record_category(record));
}

bool filter_drops_category(const Filter *filter, Str category) {
    return filter->criteria->dropped_categories && is_listed(filter->criteria->dropped_categories, category);
}

TimeSpan filter_window(const Filter *filter) {
    const Criteria *criteria = filter->criteria;
    TimeSpan window = ALL_TIME;
    if (criteria && criteria->has_window && __builtin_add_overflow(filter->earliest, criteria->from, &window.start))
        window.start = INT64_MAX;
    if (criteria && criteria->has_window && __builtin_add_overflow(filter->earliest, criteria->to, &window.end))
        window.end = INT64_MAX;
    return window;
}

static bool overlaps_window(const Filter *filter, const Source *source, const Outline *record) {
    int64_t shifted = time_difference(record->span.start, time_difference(0, source->offset_ns));
    uint64_t start = (uint64_t)shifted - (uint64_t)filter->earliest, end = start + span_length(record->span);
    uint64_t from = (uint64_t)filter->criteria->from;
    return record->is_timed && shifted >= filter->earliest && start < (uint64_t)filter->criteria->to &&
           (end > from || start >= from);
}

bool filter_keeps_in_time(const Filter *filter, const Source *source, const Outline *record) {
    return (!filter->criteria->has_window || overlaps_window(filter, source, record)) &&
           scope_holds(&filter->sources.at[source->id].scope, record);
}

/* Everything but the name, which costs the most. */
static bool passes(const Filter *filter, const Record *record) {
    const Criteria *criteria = filter->criteria;
    const Source *source = record->part->plan.source;
    if (criteria->steps.len && record->part->plan.is_set_aside)
        return false;
    if (criteria->has_gpus && (record->gpu >= 0 || record_is_on_gpu(record)) &&
        !ranges_have(&criteria->gpus, record->gpu) && !(filter->sources.at[source->id].gpus & gpu_bit(record->gpu)))
        return false;
    if ((criteria->categories && !has_category(criteria->categories, record)) ||
        (criteria->dropped_categories && has_category(criteria->dropped_categories, record)))
        return false;
    Outline outline = record_outline(record);
    if (criteria->min_duration > 0 && span_length(outline.span) < (uint64_t)criteria->min_duration)
        return false;
    return !filter->knows_times || filter_keeps_in_time(filter, source, &outline);
}

/* A trace has few distinct names, and a search takes far longer than a hash. */
bool filter_name_matches(const regex_t *regex, const Record *record, IntMap *memo, Arena *arena) {
    uint64_t key = str_hash(record->name, (uint64_t)(uintptr_t)regex + record->spelling);
    uint64_t answer = intmap_get(memo, key);
    if (!answer) {
        if (memo->count == MOST_REMEMBERED)
            intmap_free(memo);
        answer = 1 + regex_search(regex, record_name(record, arena), NULL);
        intmap_put(memo, key, answer);
    }
    return answer == 2;
}

unsigned filter_fields(const Filter *filter) {
    return (filter->criteria->has_gpus ? WITH_GPU : 0) | (criteria_have_scope(filter->criteria) ? WITH_LINKS : 0);
}

void filter_judge(const Filter *filter, Record *record, IntMap *memo, Arena *arena) {
    const Criteria *criteria = filter->criteria;
    if (!passes(filter, record))
        record->dropped = DROPPED;
    else if (criteria->has_name && !filter_name_matches(&criteria->name, record, memo, arena))
        record->dropped = DROPPED_BY_NAME_ONLY;
}

void filter_free(Filter *filter) {
    VEC_EACH (source, filter->sources) {
        scope_free(&source->scope);
        arrows_free(&source->arrows);
    }
    vec_free(&filter->sources);
    *filter = (Filter){0};
}
