/* Decides which records the filters keep. What that needs to know ahead, lookahead.h finds. */
#pragma once

#include "pipeline/arrows.h"
#include "run/criteria.h"

typedef VEC(Range) Windows; /* in order and apart; each runs from `first` to just before `last` */

typedef struct {
    Windows steps, annotations;
    uint64_t gpus; /* a bit for each GPU_ID that has one of the uuids */
    bool has_launches;
    IntSet launched;  /* correlation ids of the calls within the windows */
    IntSet annotated; /* external ids of the annotations within them */
    Arrows arrows;
} SourceFilter;

typedef struct {
    const Criteria *criteria;
    SourceFilter *sources; /* by Source_ID */
    size_t source_count;
    int64_t earliest;
    bool assumes_launched; /* while the launches are still being gathered */
} Filter;

static inline bool criteria_use_windows(const Criteria *criteria) {
    return criteria->steps.len || criteria->has_within;
}

/* Whether a record of the source that starts at this time lies within the chosen steps and annotations. */
bool filter_in_windows(const Filter *filter, const SourceFilter *source, int64_t time);
/* Whether the regular expression matches the JSON-escaped name. Remembers its answers in the batch. */
bool filter_name_matches(const regex_t *regex, Str escaped, Batch *batch);

/* That of --time, on the records' clock. */
TimeSpan filter_window(const Filter *filter);

/* Marks records `dropped`. Arrows are left to arrows.h, unless their own category is dropped. */
void filter_mark(const Filter *filter, Batch *batch);
void filter_free(Filter *filter);
