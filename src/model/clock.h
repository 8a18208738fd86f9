/* From a source's own clock to that of the output, and back. A Record has only its source's offset, so that filters and
 * summaries give the same results with any drift. Writers get both; see convert/shift.h. */
#pragma once

#include "model/event.h"
#include "model/input.h"

#include <math.h>

/* What drift adds to a recorded time. A timestamp of 0 is a fault, and must go on looking like one. */
static inline int64_t source_drift_at(const Source *source, int64_t recorded) {
    return recorded ? llround(source->drift * (double)time_difference(recorded, source->drift_origin)) : 0;
}

/* The time that outputs show for a recorded one. It stops at the ends of the range, short of NO_TIME. */
static inline int64_t source_written_time(const Source *source, int64_t recorded) {
    __int128 time = (__int128)recorded + source->offset_ns + source_drift_at(source, recorded);
    return (int64_t)MAX(MIN(time, (__int128)INT64_MAX), (__int128)NO_TIME + 1);
}

/* The reverse. Where two recorded times are written as one, it gives the earlier. */
static inline int64_t source_recorded_time(const Source *source, int64_t written) {
    int64_t time = time_difference(written, source->offset_ns);
    if (LIKELY(source->drift == 0) || !time)
        return time;
    double drifted = (double)time_difference(time, source->drift_origin) * source->drift / (1 + source->drift);
    /* Rounding leaves that estimate at most 1 off. */
    time = time_difference(time, llround(drifted) + 1);
    for (int tries = 0; tries < 2 && source_written_time(source, time) < written; tries++)
        time = time_difference(time, -1);
    return time;
}

/* To a thousandth, which is a nanosecond each second. */
static inline double source_drift_ppm(const Source *source) {
    return round(source->drift * 1e9) / 1e3 + 0.0;
}
