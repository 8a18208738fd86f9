/* Steps, ranges and operators: the spans of CPU time that a program names, and the records that belong to them. */
#pragma once

#include "base/match.h"
#include "model/record.h"

#define STEP_PREFIX "ProfilerStep#"

/* The number of the profiler step that a record with these fields spans, or -1. */
static inline int64_t step_number(RecordKind kind, bool is_slice, Str name) {
    bool is_step = kind < RECORD_GPU_SPAN && is_slice && str_starts(name, STEP_PREFIX);
    return is_step ? int_or(str_from(name, strlen(STEP_PREFIX)), -1) : -1;
}

static inline int64_t record_step(const Record *record) {
    return step_number(record->kind, record->is_slice, record_name_inside(record));
}

/* Whether it is an annotation, a ROCTx range or a step: what --within can name. */
bool record_is_range(const Record *record);
/* Whether GPU work can be attributed to it: an operator, a range, or any slice of a trace with unknown categories. */
bool record_is_operator(const Record *record);

/* The little that a Scope needs to know of a record. Its times are as recorded, without the source's offset. */
typedef struct {
    TimeSpan span;
    int64_t correlation, external_id;
    uint8_t kind; /* a RecordKind */
    bool is_timed;
} Outline;

/* The record must have been built WITH_LINKS. */
Outline record_outline(const Record *record);

/* The records of one source that belong to some chosen steps and ranges. A CPU record belongs if it starts within them,
 * on any thread. GPU work belongs if its launch does, however much later it runs. All zeros holds everything.
 *
 * To build one: add the steps and ranges, call scope_close(), then show it the source's calls and annotations. */
typedef struct {
    bool by_steps, by_ranges;
    Ranges steps, ranges; /* each runs from `first` to just before `last` */
    bool has_launches;    /* where none was recorded, GPU work goes by its own time */
    IntSet launched;      /* the correlation ids of the calls that belong */
    IntSet annotated;     /* the external ids of the annotations that belong */
} Scope;

void scope_close(Scope *scope);
void scope_note_launch(Scope *scope, const Outline *record);
bool scope_holds(const Scope *scope, const Outline *record);
void scope_free(Scope *scope);
