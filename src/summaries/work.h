/* A row or an event, as the summaries look at it. */
#pragma once

#include "activity/collectives.h"
#include "model/input.h"

typedef struct {
    const Row *row; /* or else */
    const Event *event;
    const Part *part;
    RecordKind kind;
    Dropped dropped;
    TimeSpan span;  /* never reversed */
    bool is_slice;  /* it has a start and an end */
    bool is_placed; /* its start can be believed */
} Work;

Work work_of_row(const Row *row);
Work work_of_event(const Event *event);

static inline bool work_is_gpu_time(const Work *work) {
    return work->kind >= RECORD_KERNEL && work->is_slice;
}
static inline uint64_t work_duration(const Work *work) {
    return span_length(work->span);
}
static inline bool work_collective(const Work *work, Collective *collective) {
    return work->row ? row_collective(work->row, collective) : event_collective(work->event, collective);
}

/* Whether it is a range of the program's own on a CPU thread: an operator, an annotation, or any slice of a trace whose
 * categories are unknown. */
bool work_is_operator(const Work *work);
uint64_t work_thread(const Work *work);
/* These are within its source's range of ids, or 0. */
int64_t work_correlation(const Work *work);
int64_t work_external_id(const Work *work, Arena *arena);
