#include "summaries/stats_format.h"

#include "base/number.h"

#include <stdio.h>

static void add_real(Buf *out, double value) {
    buf_printf(out, value > 1e-2 ? "%.6f" : "%.8e", value);
}

/* As Python prints a float: the fewest digits that read back the same. */
static void add_shortest(Buf *out, double value) {
    char text[DOUBLE_CHARS];
    spell_double(text, value);
    buf_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void stats_add_totals(Buf *out, const Stats *stats, Wide whole, StatsStyle style) {
    double total = (double)stats->total;
    buf_add_wide(out, stats->calls);
    buf_add_char(out, ',');
    buf_add_wide(out, stats->total);
    buf_add_char(out, ',');
    if (stats->calls && style == STATS_AS_V1)
        buf_add_wide(out, stats->total / stats->calls);
    else if (stats->calls)
        add_real(out, total / (double)stats->calls);
    buf_add_char(out, ',');
    /* Each rounds as its profiler does, so the order of operations matters. */
    if (style == STATS_AS_V1) {
        add_shortest(out, whole ? total * 100 / (double)whole : 0);
    } else {
        double percentage = whole ? total / (double)whole * 100 : 0;
        buf_printf(out, percentage >= 1 ? "%.2f" : percentage > 1e-2 ? "%.4f" : "%.3e", percentage);
    }
}

void stats_add_range(Buf *out, const Stats *stats) {
    if (stats->has_range)
        buf_add_wide(out, stats->min);
    buf_add_char(out, ',');
    if (stats->has_range)
        buf_add_wide(out, stats->max);
}

void stats_add_deviation(Buf *out, const Stats *stats) {
    if (stats->has_spread)
        add_real(out, stats_deviation(stats));
}
