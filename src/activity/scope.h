/* The records of one source that belong to some chosen steps and ranges. A CPU record belongs if it starts within them,
 * on any thread. A call of the runtime must also be on a range's own thread, or on one that borrows it. GPU work
 * belongs if its launch does, however much later it runs. */
#pragma once

#include "activity/ranges.h"
#include "base/match.h"

/* The little that a Scope needs to know of a record. Its times are as recorded, without the source's offset. */
typedef struct {
    TimeSpan span;
    uint64_t thread;
    int64_t correlation, external_id;
    uint8_t kind; /* a RecordKind */
    bool is_timed;
} Outline;

/* The record must have been built WITH_LINKS. */
Outline record_outline(const Record *record);

/* A stretch of time on one thread, or on all of them. */
typedef struct {
    uint32_t thread;
    TimeSpan span;
} Stretch;
typedef VEC(Stretch) Stretches;

/* All zeros holds everything. To build one: show it all records with scope_take(), call scope_close(), and then show it
 * the CPU's records again with scope_note_launch(). */
typedef struct {
    bool by_steps, by_ranges;
    Steps steps;
    HostThreads threads;
    Stretches chosen_steps, chosen_ranges;
    bool has_launches;          /* where none was recorded, GPU work goes by its own time */
    IntSet range_ids, work_ids; /* but not if it carries the ids of ranges */
    IntSet launchers;           /* the correlation ids of all calls and ranges */
    IntSet launched;            /* of those that belong */
    IntSet named;               /* the external ids of the operators and annotations that belong */
} Scope;

/* `is_chosen` says that the record is a range that --within names. */
void scope_take(Scope *scope, Labels *labels, const Record *record, const Outline *outline, bool is_chosen);
void scope_close(Scope *scope, const Ranges *step_numbers);
void scope_note_launch(Scope *scope, const Outline *record);
bool scope_holds(const Scope *scope, const Outline *record);
void scope_free(Scope *scope);
