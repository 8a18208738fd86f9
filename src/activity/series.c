#include "activity/series.h"

/* Each lag is judged on at most this many of its matches, spread over all of them. */
#define TRIAL_MATCHES 64
#define FEWEST_MATCHES 3
#define MOST_STAGGER 4
#define FEWEST_STAGGERED 6
#define FEWEST_FOR_DRIFT 8
#define MOST_DRIFT 2e-4
/* Collectives that truly match end within microseconds of each other. */
#define CLOSE_NS 20000
/* The range of a lag's differences counts against it by one part in this many. */
#define ODD_RATIO 100

static int compare_times(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t times_median(int64_t *times, size_t count, int64_t *spread) {
    qsort(times, count, sizeof *times, compare_times);
    int64_t middle = times[(count - 1) / 2] + (int64_t)(time_distance(times[count / 2], times[(count - 1) / 2]) / 2);
    int64_t *distances = mem_new(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = (int64_t)MIN(time_distance(times[i], middle), (uint64_t)INT64_MAX);
    qsort(distances, count, sizeof *distances, compare_times);
    *spread = distances[count / 2];
    free(distances);
    return middle;
}

/* For every `stride`th collective of `fixed`, up to TRIAL_MATCHES of them, writes how much later it ends than its
 * match. Returns how many it wrote. */
static size_t series_differences(Series fixed, Series moved, int64_t lag, int64_t stride, int64_t *out) {
    size_t count = 0;
    for (int64_t i = MAX(lag, 0); i < fixed.known && i - lag < moved.known && count < TRIAL_MATCHES; i += stride)
        out[count++] = time_difference(fixed.at[i].end, moved.at[i - lag].end);
    return count;
}

/* Takes the drift between the clocks out of such differences, the first of which is that of `from`. Over a long
 * recording, it would hide how well they agree. */
static void remove_drift(const TimeSpan *from, size_t stride, int64_t *differences, size_t count) {
    size_t half = count / 2;
    double slopes[3];
    if (count < FEWEST_FOR_DRIFT)
        return;
    for (size_t i = 0; i < COUNT_OF(slopes); i++) {
        size_t k = (2 * i + 1) * half / 6;
        double apart = (double)time_difference(from[(k + half) * stride].end, from[k * stride].end);
        slopes[i] = (double)time_difference(differences[k + half], differences[k]) / MAX(apart, 1);
    }
    double middle = MAX(MIN(slopes[0], slopes[1]), MIN(MAX(slopes[0], slopes[1]), slopes[2]));
    double drift = MAX(MIN(middle, MOST_DRIFT), -MOST_DRIFT);
    for (size_t k = 0; k < count; k++)
        differences[k] = time_difference(differences[k],
                                         (int64_t)(drift * (double)time_difference(from[k * stride].end, from->end)));
}

/* Only the very first are used, since the clocks may drift apart. */
int64_t series_offset(Series fixed, Series moved, int64_t lag) {
    int64_t trial[TRIAL_MATCHES], spread = 0;
    size_t count = series_differences(fixed, moved, lag, 1, trial);
    return count ? times_median(trial, MIN(count, FIRST_MATCHES), &spread) : 0;
}

double series_overlap(Series fixed, Series moved, int64_t lag, int64_t offset) {
    size_t count = 0, overlaps = 0;
    for (int64_t i = MAX(lag, 0); i < fixed.known && i - lag < moved.known && count < TRIAL_MATCHES; i++, count++) {
        TimeSpan own = {time_difference(fixed.at[i].start, offset), time_difference(fixed.at[i].end, offset)},
                 other = moved.at[i - lag];
        overlaps += time_difference(own.start, other.end) <= CLOCK_SLACK_NS &&
                    time_difference(other.start, own.end) <= CLOCK_SLACK_NS;
    }
    return count ? (double)overlaps / (double)count : 0;
}

/* Two sources may have begun and ended their recordings on different collectives, so the lag under which the ends agree
 * best is taken. A lag that leaves both sources with unmatched collectives must be ten times better than any other. */
bool series_find_lag(Series fixed, Series moved, int64_t *best) {
    int64_t extra = fixed.count - moved.count, low = MIN(extra, 0), high = MAX(extra, 0);
    int64_t most = MIN(fixed.known, moved.known), least_spread = INT64_MAX, least_cost = INT64_MAX,
            trial[TRIAL_MATCHES];
    int64_t stride = most / TRIAL_MATCHES + 1;
    *best = 0;
    uint64_t least_distance = UINT64_MAX;
    if (extra && most < FEWEST_MATCHES)
        return false;
    /* The true lag may lie beyond the collectives that are known. Then the best lag among them counts only if it fits
     * closely. */
    bool may_be_beyond = extra && (high + most / 2 > fixed.known || most / 2 - low > moved.known);
    low = MAX(low, most / 2 - moved.known);
    high = MIN(high, fixed.known - most / 2);
    for (int64_t lag = low - MOST_STAGGER; lag <= high + MOST_STAGGER; lag++) {
        bool staggered = lag < low || lag > high;
        size_t count = series_differences(fixed, moved, lag, stride, trial);
        int64_t spread = 0;
        if (!count || (staggered && count < FEWEST_STAGGERED))
            continue;
        remove_drift(&fixed.at[MAX(lag, 0)], (size_t)stride, trial, count);
        int64_t middle = times_median(trial, count, &spread);
        /* In a regular job, half of the ends can agree under a wrong lag. */
        if (staggered)
            spread = MAX(time_difference(trial[count - 1 - count / 8], trial[count / 8]), CLOSE_NS / 10);
        uint64_t distance = time_distance(middle, 0);
        spread = staggered ? MIN(spread, INT64_MAX / 16) * 10 : spread;
        /* Where all steps are alike, only an odd one tells the lags apart, or else that the clocks agree as they are.
         */
        int64_t odd = (int64_t)((uint64_t)time_difference(trial[count - 1], trial[0]) / ODD_RATIO);
        int64_t cost = MIN(spread, INT64_MAX / 2) + odd + (distance > CLOSE_NS ? CLOSE_NS : 0);
        if (cost < least_cost || (cost == least_cost && distance < least_distance)) {
            *best = lag;
            least_cost = cost;
            least_spread = spread;
            least_distance = distance;
        }
    }
    return !may_be_beyond || least_spread <= CLOSE_NS;
}
