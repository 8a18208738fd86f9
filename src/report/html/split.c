/* The bars that show where the GPU time went, in all and by rank, and how that changed. */
#include "report/html/html.h"

#include <math.h>

/* With more rows than this, the bars are thin and have no figures. */
#define MOST_ROOMY 16
/* A smaller share has no room for its figure. */
#define LEAST_LABELLED 7
/* A smaller change, in percent, gets no colour. */
#define LEAST_CHANGE 2

const CauseLook cause_looks[CAUSE_COUNT] = {
    {CAUSE_NONE, "compute", "Compute"},
    {CAUSE_WAITING, "waiting", "Waiting for a rank"},
    {CAUSE_COMMUNICATION, "communication", "Communication"},
    {CAUSE_COPY, "copy", "Copies"},
    {CAUSE_HOST, "host", "Idle: host is late"},
    {CAUSE_QUEUE, "queue", "Idle: work is queued"},
    {CAUSE_UNKNOWN, "unknown", "Counter collection"},
};

const CauseLook *cause_look_named(Str name) {
    for (const CauseLook *look = cause_looks; name.len && look < cause_looks + CAUSE_COUNT; look++)
        if (str_is(name, cause_name(look->cause)))
            return look;
    return NULL;
}

bool band_straggles(const Page *page, size_t band) {
    FOR_EACH (source, page->plan->findings.by_code[FINDING_STRAGGLER].sources)
        if (page->summaries->overview.band_of[source->id] == band)
            return true;
    return false;
}

void html_add_band_label(const Page *page, size_t number, Buf *out) {
    const Band *band = &page->summaries->overview.bands.at[number];
    buf_printf(out, "<span class=who>%s", band->label.at);
    if (band_straggles(page, number))
        buf_printf(out, " <em>%s</em>", band->count > 1 ? "some late" : "straggler");
    else if (band->without_gpu)
        buf_printf(out, " <small>%s</small>", band->without_gpu < band->count ? "some no GPU" : "no GPU data");
    buf_add_text(out, "</span>");
}

static void add_bar(const Spent *spent, Buf *out) {
    buf_add_text(out, "<div class=bar>");
    for (const CauseLook *look = cause_looks; look < cause_looks + CAUSE_COUNT; look++) {
        if (spent->ns[look->cause] <= 0)
            continue;
        double percent = 100 * spent->ns[look->cause] / spent->whole;
        buf_printf(out, "<i class=%s style=width:%.2f%% title=\"%s: ", look->style, percent, look->label);
        human_add_time(out, spent->ns[look->cause]);
        buf_printf(out, ", %.1f%%\">", percent);
        if (percent >= LEAST_LABELLED)
            buf_printf(out, "<span>%.0f%%</span>", percent);
        buf_add_text(out, "</i>");
    }
    buf_add_text(out, "</div>");
}

static void add_total(const char *style, const char *label, double ns, double whole, Buf *out) {
    buf_printf(out, "<li><span><i class=%s></i>%s</span> <b>%.1f%%</b> <small>", style, label, 100 * ns / whole);
    human_add_time(out, ns);
    buf_add_text(out, "</small>");
}

static void add_totals(const Spent *all, Buf *out) {
    double rest = all->whole;
    buf_add_text(out, "<ul class=totals>");
    for (const CauseLook *look = cause_looks; look < cause_looks + CAUSE_COUNT; look++) {
        rest -= all->ns[look->cause];
        if (all->ns[look->cause] > 0)
            add_total(look->style, look->label, all->ns[look->cause], all->whole, out);
    }
    if (rest > all->whole / 1e6)
        add_total("blank", "No GPU records", rest, all->whole, out);
    buf_add_text(out, "</ul>\n");
}

void html_add_split(const Page *page, Buf *out) {
    const Overview *overview = &page->summaries->overview;
    if (!page_tells_causes(page))
        return;
    Spent all = page_spent(page), *bands = mem_new(overview->bands.len, sizeof *bands);
    for (size_t id = 0; id < page->plan->sources.len; id++)
        if (overview->band_of[id] != NO_BAND)
            spent_add(&bands[overview->band_of[id]], &page->summaries->spent[id]);
    buf_add_text(out,
                 "<p class=caption>From each source's first GPU record to its last. What overlaps compute counts as "
                 "compute.</p>\n");
    add_totals(&all, out);
    buf_printf(out, "<div class=\"chart%s\"><div class=\"row all\"><span class=who>%s</span>",
               overview->bands.len > MOST_ROOMY ? " dense" : "",
               overview->bands.len == 1 ? overview->bands.at[0].label.at : "all");
    add_bar(&all, out);
    buf_add_text(out, "</div>\n");
    for (size_t i = 0; overview->bands.len > 1 && i < overview->bands.len; i++) {
        buf_add_text(out, "<div class=row>");
        html_add_band_label(page, i, out);
        add_bar(&bands[i], out);
        buf_add_text(out, "</div>\n");
    }
    buf_add_text(out, "</div>\n");
    free(bands);
}

static void add_side(Excerpt *excerpt, const SheetRow *row, size_t column, double most, Buf *out) {
    const CauseLook *look = cause_look_named(row->cells[CHANGE_NAME]);
    Str time = excerpt_spell(excerpt, row->cells[column], &(Column){.type = TYPE_NANOSECONDS}, 0);
    buf_printf(out, "<div class=%s><i class=%s style=--share:%.4f></i>%s</div>",
               column == CHANGE_NOW ? "now" : "before", look ? look->style : "ink",
               strtod(row->cells[column].at, NULL) / most, time.len ? time.at : "unknown");
}

static void add_pairs(const Sheet *sheet, Buf *out) {
    if (!sheet->rows.len)
        return;
    Excerpt excerpt = excerpt_of(sheet, MOST_ROOMY);
    double most = 1;
    excerpt.rows.len -= excerpt.left_out > 0;
    VEC_EACH (row, excerpt.rows)
        most = fmax(most, fmax(strtod(row->cells[CHANGE_BEFORE].at, NULL), strtod(row->cells[CHANGE_NOW].at, NULL)));
    buf_printf(out, "<h3>%s</h3><div class=pairs>\n", sheet->title);
    VEC_EACH (row, excerpt.rows) {
        const CauseLook *look = cause_look_named(row->cells[CHANGE_NAME]);
        Str change = row->cells[CHANGE_PERCENT];
        bool matters = fabs(row->gain) * 100 >= most && (!change.len || fabs(strtod(change.at, NULL)) >= LEAST_CHANGE);
        buf_add_text(out, "<div class=pair><span>");
        html_add_name(out, look ? str_of(look->label) : row->cells[CHANGE_NAME], PLACE_WIDTH);
        buf_add_text(out, "</span><div class=sides>");
        add_side(&excerpt, row, CHANGE_BEFORE, most, out);
        add_side(&excerpt, row, CHANGE_NOW, most, out);
        buf_printf(out, "</div><p><b class=%s>%s</b>",
                   !matters        ? "same"
                   : row->gain > 0 ? "slower"
                                   : "faster",
                   excerpt_spell(&excerpt, row->cells[CHANGE_GAIN], &sheet->columns.at[CHANGE_GAIN], 0).at);
        buf_printf(out, " <small>%s</small></div>\n",
                   excerpt_spell(&excerpt, change, &sheet->columns.at[CHANGE_PERCENT], 0).at);
    }
    buf_add_text(out, "</div>\n");
    if (excerpt.left_out)
        buf_printf(out, "<p class=caption>%zu more changed less.</p>\n", excerpt.left_out);
    excerpt_free(&excerpt);
}

void html_add_changes(const Page *page, Buf *out) {
    const Changes *changes = &page->summaries->changes;
    if (changes->pace.rows.len || changes->ranks.rows.len)
        buf_add_text(out, "<p class=caption>The pale bar is the baseline, and the one below it is this run.</p>\n");
    add_pairs(&changes->pace, out);
    add_pairs(&changes->causes, out);
}
