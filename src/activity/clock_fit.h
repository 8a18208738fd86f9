/* Finds the offset and the drift between two clocks, from collectives that sources on both took part in. Which those
 * are is not known. But under the right offset, and no other, many ends coincide. */
#pragma once

#include "model/event.h"

/* The end of a collective. */
typedef struct {
    int64_t end;
    uint64_t duration, series;
} Mark;
typedef VEC(Mark) Marks; /* in order of their ends */

/* A least-squares line through the pairs of marks that were found so far. In it, x is a time on the moved clock less
 * `origin`, and y is how much later the fixed clock is, less `offset`. All zeros but for the first three is empty. */
typedef struct {
    int64_t tolerance; /* how far from the line a pair may lie */
    int64_t origin, offset;
    size_t pairs;
    double first, last;          /* the range of x */
    double weight, x, y, xx, xy; /* weighted sums */
    double heaviest, squared_errors;
} ClockFit;

double clock_fit_drift(const ClockFit *fit);
/* What to add to this time of the moved clock. */
int64_t clock_fit_offset(const ClockFit *fit, int64_t time);
/* How far the clocks are apart at most, among the pairs. */
uint64_t clock_fit_largest_offset(const ClockFit *fit);
/* The typical distance of a pair from the line. */
int64_t clock_fit_error(const ClockFit *fit);
/* For comparing fits. It is 0 if as many pairs could be chance. */
double clock_fit_score(const ClockFit *fit, const Marks *fixed, const Marks *moved);

/* Adds the pairs that lie on the line, from the mark `start` of `moved` onwards and then backwards. */
void clock_fit_extend(ClockFit *fit, const Marks *fixed, const Marks *moved, size_t start);
/* The fit that takes the clocks to agree. */
ClockFit clock_fit_in_place(const Marks *fixed, const Marks *moved, int64_t tolerance);
/* The best fit at any offset. */
ClockFit clock_fit_search(const Marks *fixed, const Marks *moved, int64_t tolerance);
