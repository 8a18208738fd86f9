/* Decides which records the filters keep. lookahead.h first finds what that needs to know of other records. */
#pragma once

#include "activity/scope.h"
#include "options/criteria.h"
#include "pipeline/arrows.h"

typedef struct {
    uint64_t gpus; /* a bit for each GPU_ID that has one of the uuids of --gpu */
    Scope scope;   /* of --step and --within */
    Arrows arrows;
} SourceFilter;

/* All zeros is no filter. */
typedef struct {
    const Criteria *criteria;
    VEC(SourceFilter) sources; /* by Source_ID */
    int64_t earliest;          /* the time from which --time counts */
    bool knows_times;          /* until then, --step, --within and --time let every record pass */
} Filter;

/* The RecordFields that the filters look at. */
unsigned filter_fields(const Filter *filter);
/* Sets the record's `dropped`. `memo` remembers which names matched, and belongs to the calling thread. */
void filter_judge(const Filter *filter, Record *record, IntMap *memo, Arena *arena);
/* The verdict of --step, --within and --time alone. */
bool filter_keeps_in_time(const Filter *filter, const Source *source, const Outline *record);
/* Whether --drop-category names this category. */
bool filter_drops_category(const Filter *filter, Str category);
/* Whether the expression matches the record's name. */
bool filter_name_matches(const regex_t *regex, const Record *record, IntMap *memo, Arena *arena);
/* The window of --time, on the records' clock. */
TimeSpan filter_window(const Filter *filter);
void filter_free(Filter *filter);
