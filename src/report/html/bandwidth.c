/* The collectives' bus bandwidth against their size. Positions are in percent, so the text keeps its size. */
#include "report/html/html.h"

#include <math.h>

/* The sheet's costliest rows. */
#define MOST_POINTS 300
#define MOST_TICKS 5
#define NAME_WIDTH 40

/* Colour is for causes, so operations differ in shape. All but the first few share the last. */
static const char *const symbols[] = {"\u25cf", "\u25a0", "\u25b2", "\u25c6", "\u25bc", "\u25cb", "\u25a1", "+"};

typedef struct {
    Str name, ranks, bytes;
    size_t symbol;
    double x, rate; /* x is the base-2 logarithm of the bytes */
} Point;
typedef VEC(Point) Points;

static int compare_points(const void *a, const void *b) {
    const Point *p = a, *q = b;
    int order = str_compare_natural(p->name, q->name);
    order = order ? order : str_compare_natural(p->ranks, q->ranks);
    return order ? order : p->x != q->x ? ORDER(p->x, q->x) : ORDER(p->rate, q->rate);
}

/* One axis, from the tick `first` in `count` steps. */
typedef struct {
    double first, step;
    int count;
} Scale;

static Scale scale_for(double least, double most, double step) {
    while ((most - least) / step > MOST_TICKS - 1)
        step *= 2;
    double first = floor(least / step - 0.01) * step;
    return (Scale){first, step, (int)ceil((most - first) / step + 0.01)};
}

static double percent_on(Scale scale, double value) {
    return 100 * (value - scale.first) / (scale.step * scale.count);
}

static void add_grid(Scale across, Scale up, Buf *out) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    for (int i = 0; i <= across.count; i++) {
        int power = (int)(across.first + i * across.step), unit = MIN(MAX(power, 0) / 10, (int)COUNT_OF(units) - 1);
        double x = 100.0 * i / across.count;
        buf_printf(out, "<line x1=%.1f%% x2=%.1f%% y2=100%% /><text x=%.1f%% y=100%% dy=18>%g %s</text>", x, x, x,
                   ldexp(1, power - 10 * unit), units[unit]);
    }
    for (int i = 0; i <= up.count; i++) {
        double y = 100 - 100.0 * i / up.count;
        buf_printf(out, "<line y1=%.1f%% y2=%.1f%% x2=100%% /><text class=left x=-8 y=%.1f%% dy=4>%g</text>", y, y, y,
                   pow(10, up.first + i * up.step));
    }
}

static void add_points(const Points *points, Scale across, Scale up, Buf *out) {
    double last_x = 0, last_y = 0;
    VEC_EACH (point, *points) {
        double x = percent_on(across, point->x), y = 100 - percent_on(up, log10(point->rate));
        if (point_index && str_eq(point->name, point[-1].name) && str_eq(point->ranks, point[-1].ranks))
            buf_printf(out, "<line class=curve x1=%.1f%% y1=%.1f%% x2=%.1f%% y2=%.1f%% />", last_x, last_y, x, y);
        buf_printf(out, "<text class=point x=%.1f%% y=%.1f%%>%s<title>", x, y, symbols[point->symbol]);
        html_add_name(out, point->name, NAME_WIDTH);
        buf_add_text(out, point->ranks.len ? " among " : "");
        html_add_name(out, point->ranks, NAME_WIDTH);
        buf_printf(out, ": %s bytes, %.4g GB/s</title></text>\n", point->bytes.at, point->rate);
        last_x = x;
        last_y = y;
    }
}

static void add_chart(Points *points, const Names *names, size_t left_out, Buf *out) {
    Point least = points->at[0], most = least;
    VEC_EACH (point, *points) {
        least = (Point){.x = MIN(least.x, point->x), .rate = MIN(least.rate, point->rate)};
        most = (Point){.x = MAX(most.x, point->x), .rate = MAX(most.rate, point->rate)};
    }
    Scale across = scale_for(least.x, most.x, 2), up = scale_for(log10(least.rate), log10(most.rate), 1);
    vec_sort(points, compare_points);
    buf_add_text(out, "<p class=caption>Bus bandwidth in GB/s against the size of one call. Both axes "
                      "are logarithmic.");
    if (left_out)
        buf_printf(out, " The %zu cheapest rows are not drawn.", left_out);
    buf_add_text(out, "</p><p class=legend>");
    for (uint32_t i = 0; i < MIN(names_count(names), COUNT_OF(symbols)); i++) {
        buf_printf(out, "<span><b class=point>%s</b> ", symbols[i]);
        html_add_name(out, i + 1 < COUNT_OF(symbols) ? names_get(names, i) : STR("others"), NAME_WIDTH);
        buf_add_text(out, "</span> ");
    }
    buf_add_text(out, "</p><div class=plot><svg role=img aria-label=\"Bus bandwidth against size\">");
    add_grid(across, up, out);
    add_points(points, across, up, out);
    buf_add_text(out, "</svg></div>\n");
}

void html_add_bandwidth(const Sheet *collectives, Buf *out) {
    Points points = {0};
    Names names = {0};
    size_t left_out = 0;
    VEC_EACH (row, collectives->rows) {
        Point point = {sheet_cell(collectives, row, STR("Name")), sheet_cell(collectives, row, STR("Ranks")),
                       sheet_cell(collectives, row, STR("Bytes")),
                       .rate = strtod(sheet_cell(collectives, row, STR("BusGBps")).at, NULL)};
        left_out += point.rate > 0 && points.len == MOST_POINTS;
        if (point.rate <= 0 || points.len == MOST_POINTS)
            continue;
        uint32_t number = names_add(&names, point.name);
        point.x = log2(strtod(point.bytes.at, NULL));
        point.symbol = MIN(number, COUNT_OF(symbols) - 1);
        vec_push(&points, point);
    }
    if (points.len)
        add_chart(&points, &names, left_out, out);
    vec_free(&points);
    names_free(&names);
}
