/* The durations of one name, for the summaries that have the columns of rocprofv3's stats. They come from records, or
 * in a profile that has no records, from the profiler's own stats. */
#pragma once

#include "summaries/summariser.h"
#include "table/stats.h"

typedef unsigned __int128 Squares;

typedef struct {
    SummaryGroup group;
    uint64_t min, max;
    Squares squares; /* of the durations; the sum wraps only with durations of centuries */
    Stats pooled;    /* the profiler's own */
} Durations;

static inline void durations_add(Durations *self, uint64_t duration) {
    self->min = self->group.cost.calls++ ? MIN(self->min, duration) : duration;
    self->max = MAX(self->max, duration);
    self->group.cost.total += duration;
    self->squares += (Squares)duration * duration;
}

static inline bool record_is_stats(const Record *record) {
    return record->row && record->row->table == TABLE_STATS;
}

/* Adds a row of the profiler's stats to the group of its name, if it sums up records of this table. The summary's
 * groups must start with Durations. `group` may be NULL; else it gets that group, or NULL. */
bool durations_take_stats(Summariser *summariser, const Record *record, Table table, Durations **group);

/* It suits SummaryDefinition.pool_group. */
void durations_pool(Summariser *summariser, SummaryGroup *group, Wire *wire);

Stats durations_stats(const Durations *self);
/* Adds the group's row, and fills the cells of EACH_STATS_COLUMN. */
void durations_add_row(const Durations *self, Sheet *sheet);
