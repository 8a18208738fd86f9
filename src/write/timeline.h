/* What the writers of timelines share: the base time, the list of sources, and each source's lanes and title. */
#pragma once

#include "model/plan.h"
#include "write/lanes.h"

/* Writes the name of one lane. `title`, JSON-escaped, is that of its source. */
typedef void LaneWriter(const Source *source, Str title, const LaneInfo *lane, Buf *out);

typedef struct {
    const Plan *plan;
    LaneWriter *write_lane;
    int64_t base_ns; /* no event is earlier; a writer may lower it before the first batch */
    Names titles;
    VEC(uint32_t) title_uses;
    const Source *source; /* being written */
    Lanes *lanes;
} Timeline;

void timeline_init(Timeline *timeline, const Plan *plan, LaneWriter *write_lane);

/* Appends the JSON members "rocmerge" and "baseTimeNanoseconds". */
void timeline_add_head(const Timeline *timeline, Buf *out);

/* In order. Gives the batch's events their lanes, and adds its records to `records`. If it begins a source, the lanes
 * of the last one are named in its `out`. An event before the base time is ERROR_REPLAN. */
bool timeline_place(Timeline *timeline, Batch *batch, uint64_t *records);

/* Names the lanes of the source that has just ended. */
void timeline_end_source(Timeline *timeline, Buf *out);
void timeline_free(Timeline *timeline);
