/* What the writers of timelines share: the base time, the list of sources, and each source's lanes and title. */
#pragma once

#include "formats/common/lanes.h"
#include "model/plan.h"

/* Writes the name of one lane. `title`, JSON-escaped, is that of its source. */
typedef void LaneWriter(const Source *source, Str title, const LaneInfo *lane, Buf *out);

typedef struct {
    const Plan *plan;
    LaneWriter *write_lane;
    int64_t base_ns; /* no event is earlier; a writer may lower it before the first view */
    Names titles;
    VEC(uint32_t) title_uses;
    const Source *source; /* being written */
    Lanes *lanes[2];      /* by whether they hold graph capture */
    uint32_t most_pids;   /* of each of those */
    int64_t last_start;   /* of the last slice */
    uint32_t last_pid, last_tid;
} Timeline;

void timeline_init(Timeline *timeline, const Selection *selection, LaneWriter *write_lane);

/* Appends a name such as "rank 3 (node0)", JSON-escaped. */
void timeline_add_title(const Source *source, Buf *out);
/* Appends the source's entry in the list of sources, a JSON object. trace_describe_source() reads it. */
void timeline_describe_source(const Source *source, Buf *out);
/* Appends the JSON members "rocmerge" and "baseTimeNanoseconds". */
void timeline_add_head(const Timeline *timeline, Buf *out);

/* A writer's `prepare`. It finds each event's thread, so that this need not be done in order. */
void timeline_prepare(const Consumer *consumer, View *view);
/* In order. Gives the view's events their lanes, and adds its records to `records`. If it begins a source, the lanes
 * of the last one are named in its `out`. An event before the base time is ERROR_REPLAN. */
bool timeline_place(Timeline *timeline, View *view, uint64_t *records);

/* How many bytes of arrows a writer holds back before their source ends. */
#define MOST_HELD ((size_t)4 << 20)

/* For each placed event in turn. An arrow that ends where a slice starts finds it only if it comes later in the file.
 * PyTorch on ROCm may write it hundreds of events earlier, so any that does not follow its slice must wait. */
static inline bool timeline_arrow_must_wait(Timeline *timeline, const Event *event) {
    if (!event->dropped && event->phase == 'X') {
        timeline->last_start = event->time;
        timeline->last_pid = event->out_pid;
        timeline->last_tid = event->out_tid;
    }
    return !event->dropped && event->phase == 'f' &&
           (event->time != timeline->last_start || event->out_pid != timeline->last_pid ||
            event->out_tid != timeline->last_tid) &&
           event->binds_enclosing;
}

/* Names the lanes of the source that has just ended. */
void timeline_end_source(Timeline *timeline, Buf *out);
void timeline_free(Timeline *timeline);
