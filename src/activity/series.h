/* Matches one source's collectives with another's. Those that match end together, whatever the clocks say. */
#pragma once

#include "activity/collectives.h"

/* One source's collectives of one series, in order of time. */
typedef struct {
    const Collective *at;
    int64_t known; /* how many of the first ones `at` holds */
    int64_t count;
} Series;

/* Finds the `lag` for which collective i of `moved` is collective i + lag of `fixed`. False if that cannot be told. */
bool series_find_lag(Series fixed, Series moved, int64_t *lag);
/* For every `stride`th collective of `fixed`, writes how much later it ends than its match. Returns how many it wrote.
 */
size_t series_differences(Series fixed, Series moved, int64_t lag, int64_t stride, int64_t *out);

/* The median of some times, and the median of their distances from it. Reorders them. */
int64_t times_median(int64_t *times, size_t count, int64_t *spread);
