#include "table/stats.h"

#include <math.h>

#define MOST_DIGITS 30
#define WRAP 0x1p64L

const Column stats_columns[STATS_COLUMNS] = {EACH_STATS_COLUMN("Kernel")};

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

static long double mean_of(const Stats *stats) {
    return (long double)stats->total / (long double)stats->calls;
}

void stats_set_deviation(Stats *stats, double deviation) {
    stats->has_spread = true;
    stats->spread = stats->calls > 1 ? (long double)deviation * deviation * (long double)(stats->calls - 1) : 0;
}

static double stats_deviation(const Stats *stats) {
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

static void put_real(Sheet *sheet, double value, bool is_measured) {
    if (is_measured)
        sheet_put_printf(sheet, value > 1e-2 ? "%.6f" : "%.8e", value);
    else
        sheet_put(sheet, STR(""));
}

void sheet_put_stats(Sheet *sheet, const Stats *stats, Wide whole, StatsStyle style) {
    double total = (double)stats->total;
    sheet_put_integer(sheet, stats->calls, true);
    sheet_put_integer(sheet, stats->total, true);
    /* Each style rounds as its profiler does, so the order of operations matters. */
    if (style == STATS_AS_V1) {
        char share[DOUBLE_CHARS];
        spell_double(share, whole ? total * 100 / (double)whole : 0);
        sheet_put_integer(sheet, stats->total / MAX(stats->calls, 1), stats->calls > 0);
        sheet_put_printf(sheet, "%s%s", share, strpbrk(share, ".e") ? "" : ".0");
    } else {
        double share = whole ? total / (double)whole * 100 : 0;
        put_real(sheet, total / (double)MAX(stats->calls, 1), stats->calls > 0);
        sheet_put_printf(sheet, share >= 1 ? "%.2f" : share > 1e-2 ? "%.4f" : "%.3e", share);
    }
    sheet_put_integer(sheet, stats->min, stats->has_range);
    sheet_put_integer(sheet, stats->max, stats->has_range);
    put_real(sheet, stats_deviation(stats), stats->has_spread);
}
