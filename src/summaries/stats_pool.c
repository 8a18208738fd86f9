#include "summaries/stats_pool.h"

#include "base/number.h"

#include <math.h>

#define MOST_DIGITS 30
#define WRAP 0x1p64L

bool parse_wide(Str text, Wide *value) {
    int64_t narrow = 0;
    if (parse_int(text, &narrow)) {
        *value = narrow;
        return true;
    }
    if (!str_all_digits(text) || text.len > MOST_DIGITS)
        return false;
    *value = 0;
    for (size_t i = 0; i < text.len; i++)
        *value = *value * 10 + (text.at[i] - '0');
    return true;
}

void buf_add_wide(Buf *buf, Wide value) {
    char digits[48], *end = digits + sizeof digits, *first = end;
    for (Wide rest = value < 0 ? -value : value; rest || first == end; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (value < 0)
        *--first = '-';
    buf_add_str(buf, str_between(first, end));
}

static long double mean_of(const Stats *stats) {
    return (long double)stats->total / (long double)stats->calls;
}

void stats_set_deviation(Stats *stats, double deviation) {
    stats->has_spread = true;
    stats->spread = stats->calls > 1 ? (long double)deviation * deviation * (long double)(stats->calls - 1) : 0;
}

double stats_deviation(const Stats *stats) {
    return stats->calls > 1 ? (double)sqrtl(stats->spread / (long double)(stats->calls - 1)) : 0;
}

SpreadRepair stats_repair_spread(Stats *stats) {
    if (!stats->has_spread || !stats->has_range || stats->calls < 2 || stats->total <= UINT32_MAX ||
        stats->total > UINT64_MAX)
        return SPREAD_KEPT;
    long double calls = (long double)stats->calls, mean = mean_of(stats);
    long double above = (long double)stats->max - mean, below = mean - (long double)stats->min;
    /* The spread is largest with every call at one of the two ends, and smallest with one at each. The slack is for a
     * deviation that was worked out in doubles and printed with six decimals. */
    long double squares = calls * mean * mean + stats->spread;
    long double slack = squares * 0x1p-48L + 2e-6L * calls * stats_deviation(stats) + 1;
    long double least = above * above + below * below - slack, most = calls * above * below + slack;
    if (stats->spread >= least && stats->spread <= most)
        return SPREAD_KEPT;

    /* What was recorded is |squares % 2^64 - total^2 % 2^64 / calls|, so the sign and the wraps are to be found. */
    uint64_t total = (uint64_t)stats->total;
    long double recorded = stats->spread, subtracted = (long double)(total * total) / calls;
    int fits = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        long double wrapped = subtracted + sign * recorded, spread = wrapped - calls * mean * mean;
        spread += ceill((least - spread) / WRAP) * WRAP;
        if (wrapped < -slack || wrapped > WRAP + slack || spread > most)
            continue;
        fits += spread + WRAP <= most ? 2 : 1;
        stats->spread = fminl(fmaxl(spread, least + slack), most - slack);
    }
    stats->has_spread = fits == 1;
    return stats->has_spread ? SPREAD_REPAIRED : SPREAD_LOST;
}

void stats_pool(Stats *sum, const Stats *more) {
    if (!sum->calls || !more->calls) {
        Wide total = sum->total + more->total;
        *sum = sum->calls ? *sum : *more;
        sum->total = total;
        return;
    }
    /* Adding distances from the means, not raw squares, keeps a small deviation of long durations. */
    long double distance = mean_of(more) - mean_of(sum), calls = (long double)(sum->calls + more->calls);
    sum->spread += more->spread + distance * distance * (long double)sum->calls * (long double)more->calls / calls;
    sum->calls += more->calls;
    sum->total += more->total;
    sum->min = MIN(sum->min, more->min);
    sum->max = MAX(sum->max, more->max);
    sum->has_range &= more->has_range;
    sum->has_spread &= more->has_spread;
}
