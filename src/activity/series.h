/* Lines up one source's collectives of a series with another's. Those that match end together, whatever the clocks say.
 */
#pragma once

#include "model/event.h"

/* One source's collectives of one series, in order of time. */
typedef struct {
    const TimeSpan *at;
    int64_t known; /* how many of the first ones `at` holds */
    int64_t count;
} Series;

/* Finds the `lag` for which collective i of `moved` is collective i + lag of `fixed`. False if that cannot be told. */
bool series_find_lag(Series fixed, Series moved, int64_t *lag);
#define FIRST_MATCHES 7
/* How much later that many of the first collectives of `fixed` end than their matches, as a median. */
int64_t series_offset(Series fixed, Series moved, int64_t lag);
/* The share of the first matches that overlap in time, once `offset` is added to the times of `moved`. */
double series_overlap(Series fixed, Series moved, int64_t lag, int64_t offset);

/* Timestamps of one host's processes may be this far out of step. */
#define CLOCK_SLACK_NS 100000

/* The median of some times, and the median of their distances from it. Reorders them. */
int64_t times_median(int64_t *times, size_t count, int64_t *spread);
