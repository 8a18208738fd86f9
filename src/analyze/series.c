#include "analyze/series.h"

/* Each lag is judged on at most this many of its matches, spread over all of them. */
#define TRIAL_MATCHES 64
#define FEWEST_MATCHES 3
#define MOST_STAGGER 4
#define FEWEST_STAGGERED 6

static int compare_times(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t times_median(int64_t *times, size_t count, int64_t *spread) {
    qsort(times, count, sizeof *times, compare_times);
    int64_t middle = times[(count - 1) / 2] + time_difference(times[count / 2], times[(count - 1) / 2]) / 2;
    int64_t *distances = mem_new(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = times[i] > middle ? time_difference(times[i], middle) : time_difference(middle, times[i]);
    qsort(distances, count, sizeof *distances, compare_times);
    *spread = distances[count / 2];
    free(distances);
    return middle;
}

size_t series_differences(Series fixed, Series moved, int64_t lag, int64_t stride, int64_t *out) {
    size_t count = 0;
    for (int64_t i = MAX(lag, 0); i < fixed.known && i - lag < moved.known; i += stride)
        out[count++] = time_difference(fixed.at[i].end, moved.at[i - lag].end);
    return count;
}

/* The sources' windows may begin and end on different collectives, so the lag under which they agree best is taken. One
 * that leaves both with unmatched collectives must be far better than any that does not. */
bool series_find_lag(Series fixed, Series moved, int64_t *best) {
    int64_t extra = fixed.count - moved.count, low = MIN(extra, 0), high = MAX(extra, 0);
    int64_t most = MIN(fixed.known, moved.known), least_spread = INT64_MAX, trial[TRIAL_MATCHES];
    *best = 0;
    if (extra && (most < FEWEST_MATCHES || high + FEWEST_MATCHES > fixed.known || FEWEST_MATCHES - low > moved.known))
        return false;
    for (int64_t lag = low - MOST_STAGGER; lag <= high + MOST_STAGGER; lag++) {
        bool staggered = lag < low || lag > high;
        size_t count = series_differences(fixed, moved, lag, most / TRIAL_MATCHES + 1, trial);
        int64_t spread = 0;
        if (staggered && count < FEWEST_STAGGERED)
            continue;
        times_median(trial, count, &spread);
        spread = staggered ? MIN(spread, INT64_MAX / 16) * 10 + 1 : spread;
        *best = spread < least_spread ? lag : *best;
        least_spread = MIN(least_spread, spread);
    }
    return true;
}
