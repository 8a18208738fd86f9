/* Steps by ranks, as a heat map. */
#include "report/html/html.h"

/* Up to this many columns have room for their figures, and fewer on a narrow screen. */
#define MOST_WITH_FIGURES 14
#define MOST_WITH_FIGURES_IF_NARROW 4
#define MOST_ROOMY 16
#define MOST_HEADINGS 6

/* A cell gets one shade darker for each of these multiples of the usual time that it reaches. */
static const double shades[] = {1.05, 1.2, 1.5, 2};

static void add_steps(const StepColumn *column, Buf *out) {
    buf_add_int(out, column->first);
    if (column->last != column->first)
        buf_printf(out, "\u2013%lld", (long long)column->last);
}

static void add_time(double ns, bool has_figures, Buf *out) {
    buf_add_text(out, " title=\"");
    human_add_time(out, ns);
    buf_add_text(out, has_figures ? "\"><span>" : "\">");
    if (has_figures) {
        human_add_time(out, ns);
        buf_add_text(out, "</span>");
    }
}

static void add_head(const Overview *overview, bool has_figures, Buf *out) {
    size_t count = overview->steps.len, every = count <= MOST_HEADINGS ? 1 : (count - 1) / MOST_HEADINGS + 1;
    uint64_t longest = 1;
    buf_add_text(out, "<thead><tr><th><span class=who>step</span>");
    VEC_EACH (column, overview->steps) {
        longest = MAX(longest, column->ns);
        buf_printf(out, "<th data-step=%lld data-span=%lld,%lld%s><span>", (long long)column->slowest,
                   (long long)column->span.start, (long long)column->span.end,
                   column_index % every || (column_index + every / 2 > count) ? " class=minor" : "");
        add_steps(column, out);
        buf_add_text(out, "</span>");
    }
    buf_add_text(out, "<tbody><tr class=whole><th><span class=who>whole step</span>");
    VEC_EACH (column, overview->steps) {
        buf_printf(out, "<td style=--share:%.0f%%", 100 * (double)column->ns / (double)longest);
        add_time((double)column->ns, has_figures, out);
    }
}

static void add_cell(StepCell cell, bool has_figures, Buf *out) {
    size_t shade = 0;
    while (shade < COUNT_OF(shades) && cell.ns >= shades[shade] * cell.usual_ns)
        shade++;
    if (cell.is_known) {
        buf_printf(out, "<td class=h%zu", shade);
        add_time(cell.ns, has_figures, out);
    } else {
        buf_add_text(out, "<td>");
    }
}

void html_add_step_map(const Page *page, Buf *out) {
    const Overview *overview = &page->summaries->overview;
    size_t count = overview->steps.len;
    bool is_dense = overview->bands.len > MOST_ROOMY, has_figures = count <= MOST_WITH_FIGURES;
    if (count * overview->bands.len < 2)
        return;
    buf_printf(out,
               "<p class=caption>Each step's time without waiting for other ranks, so that the one who holds them up "
               "stands out.%s</p>\n<p class=legend>Against the median:",
               overview->shares_cells ? " A cell of several ranks or steps shows the slowest." : "");
    buf_add_text(out, " <span><i class=h0></i>usual</span>");
    for (size_t i = 0; i < COUNT_OF(shades); i++)
        buf_printf(out, " <span><i class=h%zu></i>%g\u00d7%s</span>", i + 1, shades[i],
                   i + 1 == COUNT_OF(shades) ? " or more" : "");
    buf_printf(out, "</p><table class=\"map%s%s%s\">", is_dense ? " dense" : "", has_figures ? " figures" : "",
               count > MOST_WITH_FIGURES_IF_NARROW ? " many" : "");
    add_head(overview, has_figures, out);
    VEC_EACH (band, overview->bands) {
        buf_add_text(out, "\n<tr><th>");
        html_add_band_label(page, band_index, out);
        for (size_t i = 0; i < count; i++)
            add_cell(band->cells[i], has_figures, out);
    }
    buf_add_text(out, "</table>\n");
}
