/* Statistics of durations that add up: pooling two gives what the durations of both would. */
#pragma once

#include "base/buf.h"

typedef __int128 Wide;

typedef struct {
    Wide calls, total;
    bool has_range, has_spread; /* whether the next two, and the last, were measured for every call */
    Wide min, max;
    long double spread; /* the sum of squared distances from the mean */
} Stats;

/* An integer of up to 30 digits, which leaves room to add them up. */
bool parse_wide(Str text, Wide *value);
void buf_add_wide(Buf *buf, Wide value);

/* Sets the spread from a sample standard deviation, once `calls` is set. */
void stats_set_deviation(Stats *stats, double deviation);
double stats_deviation(const Stats *stats);

typedef enum { SPREAD_KEPT, SPREAD_REPAIRED, SPREAD_LOST } SpreadRepair;

/* rocprofv3 squares durations and their total in 64 bits, which wrap once the total passes 4.29 s. Where the spread is
 * one that the minimum and maximum rule out, this undoes the wrap, or else takes the spread as not measured. */
SpreadRepair stats_repair_spread(Stats *stats);

void stats_pool(Stats *sum, const Stats *more);
