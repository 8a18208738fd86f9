/* Statistics of durations that add up: pooling two gives what the durations of both would. */
#pragma once

#include "model/output_format.h"

typedef struct {
    Wide calls, total;
    bool has_range, has_spread; /* whether `min` and `max`, and whether `spread`, cover every call */
    Wide min, max;
    long double spread; /* the sum of squared distances from the mean */
} Stats;

/* Parses an integer of up to 30 digits, which leaves room to add many up. */
bool parse_wide(Str text, Wide *value);

/* Sets the spread from a sample standard deviation, once `calls` is set. */
void stats_set_deviation(Stats *stats, double deviation);

typedef enum { SPREAD_KEPT, SPREAD_REPAIRED, SPREAD_LOST } SpreadRepair;

/* rocprofv3 squares durations and their total in 64 bits, which wrap once the total passes 4.29 s. Where the spread is
 * one that the minimum and maximum rule out, this undoes the wrap, or else takes the spread as not measured. */
SpreadRepair stats_repair_spread(Stats *stats);

void stats_pool(Stats *sum, const Stats *more);

/* The columns of rocprofv3's kernel_stats.csv. */
#define EACH_STATS_COLUMN(name_heading)                                                                                \
    COLUMN("Name", TYPE_NAME, name_heading), COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),                       \
        COLUMN("TotalDurationNs", TYPE_NANOSECONDS, "Total", .adds = true),                                            \
        COLUMN("AverageNs", TYPE_MEAN_NANOSECONDS, "Per call"),                                                        \
        COLUMN("Percentage", TYPE_PERCENT, "Share", .adds = true),                                                     \
        COLUMN("MinNs", TYPE_NANOSECONDS, "Min", .optional = true),                                                    \
        COLUMN("MaxNs", TYPE_NANOSECONDS, "Max", .optional = true),                                                    \
        COLUMN("StdDev", TYPE_MEAN_NANOSECONDS, "Std dev", .optional = true)
#define STATS_COLUMNS 8
extern const Column stats_columns[STATS_COLUMNS];

/* Whose way of printing to follow. rocprof gives a whole average, and a percentage with all its digits. */
typedef enum { STATS_AS_V1, STATS_AS_V3 } StatsStyle;

/* Fills the cells of those columns after the name. `whole` is the total that counts as 100%. */
void sheet_put_stats(Sheet *sheet, const Stats *stats, Wide whole, StatsStyle style);

bool selection_pools_stats(const Selection *selection);
/* Makes the consumer that writes the selection in this format. That is the format's own, unless stats are to be pooled
 * into a sheet. The source columns of that sheet describe all of it. If one source gave it, they are that source's.
 * Otherwise the id, rank and pid are -1, the host is the one that all share, if any, and the file is "(pooled)". */
Consumer *output_writer_new(const OutputFormat *format, const Selection *selection);

/* Reads a spelled row of a profiler's stats, and mends a deviation that overflowed. `arena` is for scratch. */
bool stats_of_row(const Row *row, Arena *arena, Stats *stats, Error *error);
/* Its domain as rocprofv3 names it, such as HIP_API. */
Str stats_domain(const Row *row, Arena *arena);
/* The table of the records that it sums up: dispatches, calls, markers or copies. TABLE_STATS for any other. */
Table stats_summed_table(const Row *row, Arena *arena);
/* Whether a row of stats is of the kernels' domain, or its domain cannot be told. */
bool stats_may_be_of_kernels(const Row *row, Arena *arena);
