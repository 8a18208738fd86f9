/* The timeline. Each row has a picture of the whole run, and the numbers from which the script draws the named part. */
#include "report/about.h"
#include "report/html/html.h"
#include "syntax/json_tree.h"

#include <math.h>

#define MOST_PICTURE_BYTES 300000
#define MOST_LANE_BYTES 600000
#define MOST_NAME_BYTES 150000
#define MOST_COMMAND_BYTES 4000
#define FEWEST_BINS 32
#define LEVELS 24
#define MOST_ROOMY 16
#define MOST_TICKS 6

/* How many levels the first `stacked` causes fill in `group` bins. It rounds up, so that no work vanishes. */
static int level_of(const float (*bins)[CAUSE_COUNT], size_t group, size_t stacked) {
    double share = 0;
    for (size_t bin = 0; bin < group; bin++)
        for (size_t i = 0; i < stacked; i++)
            share += bins[bin][cause_looks[i].cause];
    return (int)MIN(share / (double)group * LEVELS + 0.99, LEVELS);
}

static bool has_cause(Bins *bins, Cause cause) {
    for (size_t bin = 0; bins && bin < OVERVIEW_BINS; bin++)
        if ((*bins)[bin][cause] > 0)
            return true;
    return false;
}

/* Each cause is an area that includes those below it, so the highest is drawn first. */
static void add_picture(Bins *bins, size_t group, Buf *out) {
    size_t count = OVERVIEW_BINS / group;
    buf_printf(out, "<svg viewBox=\"0 0 %zu %d\" preserveAspectRatio=none aria-hidden=true>", count, LEVELS);
    for (size_t stacked = CAUSE_COUNT; stacked > 0; stacked--) {
        if (!has_cause(bins, cause_looks[stacked - 1].cause))
            continue;
        buf_printf(out, "<path class=%s d=\"M0 %d", cause_looks[stacked - 1].style, LEVELS);
        size_t run = 0;
        for (size_t i = 0, last = 0; i < count; i++, run++) {
            size_t level = (size_t)level_of((const float(*)[CAUSE_COUNT]) * bins + i * group, group, stacked);
            if (level == last)
                continue;
            buf_printf(out, "h%zuV%zu", run, LEVELS - level);
            last = level;
            run = 0;
        }
        buf_printf(out, "h%zuV%dz\"/>", run, LEVELS);
    }
    buf_add_text(out, "</svg>");
}

/* How many bins have to become one for the pictures to fit. Bins about as long as a step would show only interference,
 * so they then take two steps or more. */
static size_t choose_group(const Overview *overview, size_t steps) {
    Buf trial = {0};
    size_t group = 1;
    while (steps > OVERVIEW_BINS / 4 && OVERVIEW_BINS / group > steps / 2)
        group *= 2;
    for (; OVERVIEW_BINS / group > FEWEST_BINS; group *= 2) {
        trial.len = 0;
        for (size_t i = 0; i < overview->bands.len && trial.len <= MOST_PICTURE_BYTES; i++)
            add_picture(overview->bands.at[i].bins, group, &trial);
        if (trial.len <= MOST_PICTURE_BYTES)
            break;
    }
    buf_free(&trial);
    return group;
}

/* Each mark is three numbers: the gap since the one before, its length, and its name. */
static void add_lanes(const Band *band, Buf *out) {
    for (size_t i = 0; band->has_lanes && i < LANE_COUNT; i++) {
        int64_t end = 0;
        if (!band->lanes[i].len)
            continue;
        buf_printf(out, " data-%s-%zu=", i == LANE_OF_CAUSES ? "causes" : i < FIRST_RANGE_LANE ? "gpu" : "ranges", i);
        VEC_EACH (mark, band->lanes[i]) {
            buf_printf(out, "%s%lld,%lld,%u", mark_index ? "," : "", (long long)(mark->span.start - end),
                       (long long)(mark->span.end - mark->span.start), mark->name);
            end = mark->span.end;
        }
    }
}

static bool lanes_fit(const Overview *overview) {
    Buf trial = {0};
    VEC_EACH (band, overview->bands)
        add_lanes(band, &trial);
    bool fit = trial.len && trial.len <= MOST_LANE_BYTES;
    buf_free(&trial);
    return fit;
}

/* A line for each: a digit for its place among the colours, and the name. Many names are made shorter. */
static void add_names(const Names *names, Buf *out) {
    size_t start = out->len, width = MAX(MIN(MOST_NAME_BYTES / MAX(names_count(names), 1) / 2, 240), 24);
    buf_add_text(out, "<pre class=names hidden>");
    FOR_EACH (name, names->list) {
        size_t colour = 0;
        while (colour < CAUSE_COUNT && cause_looks[colour].cause != (Cause)name.at[0])
            colour++;
        buf_add_char(out, (char)('0' + colour));
        if (out->len - start < MOST_NAME_BYTES)
            html_add_name(out, str_from(name, 1), width);
        buf_add_char(out, '\n');
    }
    buf_add_text(out, "</pre>\n");
}

static void add_axis(AxisSpan extent, Buf *out) {
    static const char *const units[] = {"ns", "\u00b5s", "ms", "s"};
    int64_t length = extent.end - extent.start, step = 1, unit = 1;
    size_t name = 0;
    for (int i = 0; length / step >= MOST_TICKS; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    for (; name + 1 < COUNT_OF(units) && unit * 1000 <= step; name++)
        unit *= 1000;
    buf_add_text(out, "<div class=row><span></span><div class=axis>");
    for (int64_t tick = (extent.start + step - 1) / step * step; tick < extent.end - length / 12; tick += step) {
        buf_printf(out, "<span style=left:%.2f%%>", 100 * (double)(tick - extent.start) / (double)length);
        buf_add_count(out, (uint64_t)(tick / unit));
        buf_printf(out, " %s</span>", units[name]);
    }
    buf_add_text(out, "</div></div>\n");
}

static void add_whole_run(const Overview *overview, size_t group, Buf *out) {
    Bins *all = mem_new(1, sizeof *all);
    double sources = 0;
    VEC_EACH (band, overview->bands)
        sources += band->count;
    VEC_EACH (band, overview->bands)
        for (size_t bin = 0; bin < OVERVIEW_BINS; bin++)
            for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
                (*all)[bin][cause] += (float)((*band->bins)[bin][cause] * (band->count / sources));
    buf_add_text(out, "<p class=legend>");
    for (const CauseLook *look = cause_looks; look < cause_looks + CAUSE_COUNT; look++)
        if (has_cause(all, look->cause))
            buf_printf(out, "<span><i class=%s></i>%s</span> ", look->style, look->label);
    buf_add_text(out, "</p>\n<div class=\"row whole-run\" hidden><span class=who>whole run</span><div class=track>");
    add_picture(all, MAX(group, 2), out);
    buf_add_text(out, "</div></div>\n");
    free(all);
}

static void add_caption(const Overview *overview, size_t group, bool has_lanes, Buf *out) {
    bool is_all = overview->named.start == overview->extent.start && overview->named.end == overview->extent.end;
    size_t without_lanes = 0;
    VEC_EACH (band, overview->bands)
        without_lanes += !band->has_lanes;
    buf_printf(out,
               "<p class=caption>%s <span class=without-script>The picture is coarse: it shows the shares of each ",
               overview->one_clock ? "Times count from the earliest record."
                                   : "The sources' clocks do not line up, so each is drawn from its own first record.");
    double bin = (double)(overview->extent.end - overview->extent.start) * (double)group / OVERVIEW_BINS;
    human_add_time(out, MAX(bin, 1));
    buf_add_text(out, ". Names and zooming need scripts.</span><span class=with-script hidden>");
    if (has_lanes && is_all) {
        buf_add_text(out, "All of the run is exact and named");
    } else if (has_lanes) {
        buf_add_text(out, "It is exact and named where the whole run is underlined: for ");
        human_add_time(out, (double)(overview->named.end - overview->named.start));
        buf_printf(out, " %s %s",
                   overview->named.start > overview->focus.start || overview->named.end < overview->focus.end
                       ? "of"
                       : "around",
                   overview->focus_name.len ? overview->focus_name.at : "the start");
    }
    buf_add_text(out, !has_lanes      ? "It"
                      : without_lanes ? ", in the rows that open. The rest"
                      : is_all        ? "."
                                      : ". The rest");
    if (!has_lanes || !is_all || without_lanes) {
        buf_add_text(out, " is coarse: it shows the shares of each ");
        human_add_time(out, MAX(bin, 1));
        buf_add_char(out, '.');
    }
    if (has_lanes && overview->crowded)
        buf_printf(out, " %zu slices that overlap too many others are left out.", overview->crowded);
    buf_add_text(out, "</span></p>\n");
}

static void add_command(const Page *page, Buf *out) {
    const Overview *overview = &page->summaries->overview;
    AxisSpan span = overview->focus.start < overview->focus.end ? overview->focus : overview->extent;
    json_t *about = about_input(page->plan);
    Buf command = {0};
    buf_add_printable(&command, tree_text_at(about, "command"));
    buf_add_printable(&command, overview->one_clock ? tree_text_at(about, "align") : STR(" --align start"));
    buf_printf(out,
               "<p class=caption>To open <span class=with-script hidden>this view</span><span class=without-script>%s"
               "</span> in Perfetto with every record, run this beside the input:</p><pre class=command><code>",
               overview->focus_name.len ? overview->focus_name.at : "the run");
    html_add_escaped(out, command.len <= MOST_COMMAND_BYTES ? buf_str(&command) : STR("rocmerge PATH... OPTION..."));
    buf_printf(out, " --time <span>%lldus:%lldus</span> -o cut.pftrace</code></pre>\n", (long long)(span.start / 1000),
               (long long)((span.end + 999) / 1000));
    buf_free(&command);
    json_decref(about);
}

static bool has_anything(const Overview *overview) {
    VEC_EACH (band, overview->bands)
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
            if (has_cause(band->bins, cause))
                return true;
    return names_count(&overview->names) > 0;
}

void html_add_timeline(const Page *page, Buf *out) {
    const Overview *overview = &page->summaries->overview;
    if (!has_anything(overview))
        return;
    size_t group = choose_group(overview, page_count_steps(page));
    bool has_lanes = lanes_fit(overview);
    add_caption(overview, group, has_lanes, out);
    add_whole_run(overview, group, out);
    buf_printf(out, "<div class=\"chart%s\" data-extent=%lld,%lld data-named=%lld,%lld data-focus=%lld,%lld ",
               overview->bands.len > MOST_ROOMY ? " dense" : "", (long long)overview->extent.start,
               (long long)overview->extent.end, (long long)overview->named.start,
               (long long)(has_lanes ? overview->named.end : overview->named.start), (long long)overview->focus.start,
               (long long)overview->focus.end);
    buf_printf(out, "data-focus-name=\"%s\">\n", overview->focus_name.at);
    add_axis(overview->extent, out);
    VEC_EACH (band, overview->bands) {
        buf_printf(out, "<div class=\"row band%s\"", band->is_notable ? " notable" : "");
        if (has_lanes)
            add_lanes(band, out);
        buf_add_char(out, '>');
        html_add_band_label(page, band_index, out);
        buf_add_text(out, "<div class=track>");
        add_picture(band->bins, group, out);
        buf_add_text(out, "</div></div>\n");
    }
    buf_add_text(out, "</div>\n");
    add_command(page, out);
    if (has_lanes)
        add_names(&overview->names, out);
}
