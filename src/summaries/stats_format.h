/* Statistics as the profilers print them. */
#pragma once

#include "summaries/stats_pool.h"

typedef enum {
    STATS_AS_V1, /* rocprof: a whole average, and a percentage with all its digits */
    STATS_AS_V3,
} StatsStyle;

/* Appends Calls,TotalDurationNs,AverageNs,Percentage. `whole` is the total that is 100%. */
void stats_add_totals(Buf *out, const Stats *stats, Wide whole, StatsStyle style);
/* Appends MinNs,MaxNs. These two leave what was not measured empty. */
void stats_add_range(Buf *out, const Stats *stats);
/* Appends StdDev. */
void stats_add_deviation(Buf *out, const Stats *stats);
