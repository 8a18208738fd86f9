#include "report/excerpt.h"
#include "report/page.h"

/* With more sources than this, rows are thin, and only some have a label. */
#define MOST_ROOMY 24
#define LABEL_EVERY 8
#define HOST_WIDTH 24
#define TICKS 4

static const struct {
    const char *style, *label;
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPUTE] = {"compute", "Compute"},
    [ACTIVITY_COLLECTIVE] = {"collective", "Collectives, not hidden by compute"},
    [ACTIVITY_COPY] = {"copy", "Copies, not hidden"},
};

static double percent(double part, double whole) {
    return whole > 0 ? 100 * part / whole : 0;
}

/* The usages of many sources, added up. */
typedef struct {
    double span, spent[ACTIVITY_COUNT];
    size_t count;
} Total;

static void total_add(Total *total, const Usage *usage) {
    total->span += (double)usage->gpu_span;
    total->count++;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        total->spent[activity] += (double)usage->spent[activity];
}

void html_add_figures(const Page *page, Buf *out) {
    Total total = {0};
    uint64_t longest = 0;
    VEC_EACH (usage, page->summaries->usages) {
        longest = MAX(longest, usage->span);
        if (usage->has_gpu_records && !usage->is_serialised)
            total_add(&total, usage);
    }
    buf_add_text(out, "<p class=figures><span><b>");
    buf_add_count(out, page->sources);
    buf_printf(out, "</b> %s</span>", page->sources == 1 ? "source" : "sources");
    if (longest) {
        buf_add_text(out, " <span><b>");
        human_add_time(out, (double)longest);
        buf_add_text(out, "</b> recorded</span>");
    }
    if (total.count)
        buf_printf(out, " <span><b>%.1f%%</b> of the GPU span compute</span>",
                   percent(total.spent[ACTIVITY_COMPUTE], total.span));
    if (total.spent[ACTIVITY_COLLECTIVE] > 0)
        buf_printf(out, " <span><b>%.1f%%</b> exposed collectives</span>",
                   percent(total.spent[ACTIVITY_COLLECTIVE], total.span));
    buf_add_text(out, "</p>\n");
}

static void begin_chart(Buf *out, const char *id, const char *title, const char *caption, size_t rows) {
    buf_printf(out, "<section id=%s><h2>%s</h2><p class=caption>%s</p>\n<p class=legend>", id, title, caption);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        buf_printf(out, "<span><i class=%s></i>%s</span> ", activities[activity].style, activities[activity].label);
    buf_printf(out, "<span><i class=idle></i>None of these</span></p>\n<div class=\"chart%s\">\n",
               rows > MOST_ROOMY ? " dense" : "");
}

static void add_who(Buf *out, const Usage *usage) {
    bool ranked = usage->who.rank >= 0;
    buf_printf(out, "%s %lld", ranked ? "rank" : "source", ranked ? (long long)usage->who.rank : usage->source);
}

static bool needs_attention(const Usage *usage) {
    return usage->straggles || !usage->has_gpu_records;
}

/* A dense chart labels every eighth row and the rows that need attention, but leaves out labels that would overlap. */
static bool is_labelled(const Summaries *summaries, size_t place) {
    const Usage *usages = summaries->usages.at;
    size_t reach = needs_attention(&usages[place]) ? 0 : 2;
    for (size_t i = place - MIN(place, 2); i <= place + reach && i < summaries->usages.len; i++)
        if (i != place && needs_attention(&usages[i]) && (reach || place % LABEL_EVERY))
            return false;
    return !reach || place % LABEL_EVERY == 0;
}

static void begin_row(Buf *out, const Summaries *summaries, size_t place) {
    const Usage *usage = &summaries->usages.at[place];
    Buf host = {0};
    human_add_name(&host, usage->who.host, HOST_WIDTH);
    buf_printf(out, "<div class=\"row%s%s\" title=\"", usage->straggles ? " alarm" : "",
               is_labelled(summaries, place) ? " tick" : "");
    add_who(out, usage);
    buf_add_text(out, " on ");
    html_add_escaped(out, buf_str(&host));
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        buf_printf(out, ", %s ", activities[activity].style);
        human_add_time(out, (double)usage->spent[activity]);
    }
    buf_add_text(out, "\"><span class=who>");
    add_who(out, usage);
    buf_add_text(out, "</span><div class=track>");
    buf_free(&host);
}

static void end_row(Buf *out, const Usage *usage) {
    buf_printf(out, "</div><span class=remark>%s</span></div>\n",
               usage->straggles         ? "straggler"
               : usage->is_serialised   ? "counters: one kernel at a time"
               : usage->has_gpu_records ? ""
                                        : "no GPU records");
}

static void add_axis(Buf *out, double length) {
    buf_add_text(out, "<div class=axis>");
    for (int tick = 0; tick <= TICKS; tick++) {
        buf_add_text(out, "<span>");
        if (!tick)
            buf_add_char(out, '0');
        else if (length > 0)
            human_add_time(out, length * tick / TICKS);
        else
            buf_printf(out, "%d%%", 100 * tick / TICKS);
        buf_add_text(out, "</span>");
    }
    buf_add_text(out, "</div></div>\n");
}

static void add_timeline(const Summaries *summaries, size_t drawn, Buf *out) {
    const Usage *usages = summaries->usages.at;
    int64_t origin = INT64_MAX;
    double length = 1, offsets[MOST_DRAWN];
    for (size_t i = 0; i < drawn; i++)
        origin = MIN(origin, usages[i].start);
    for (size_t i = 0; i < drawn; i++) {
        offsets[i] = summaries->one_clock ? (double)((uint64_t)usages[i].start - (uint64_t)origin) : 0;
        length = MAX(length, offsets[i] + (double)usages[i].span);
    }
    begin_chart(out, "timeline", "Timeline",
                summaries->one_clock ? "What each source was doing, from the earliest record."
                                     : "The sources' times do not line up, so each is drawn from its own first record.",
                drawn);
    for (size_t i = 0; i < drawn; i++) {
        begin_row(out, summaries, i);
        buf_printf(out, "<canvas style=\"left:%.2f%%;width:%.2f%%\" data-levels=%s></canvas>",
                   percent(offsets[i], length), percent((double)usages[i].span, length), usages[i].levels);
        end_row(out, &usages[i]);
    }
    add_axis(out, length);
    if (drawn < summaries->usages.len)
        buf_printf(out, "<p class=caption>The first %zu of %zu sources are drawn; choose others with --rank.</p>",
                   drawn, summaries->usages.len);
    buf_add_text(out, "</section>\n");
}

static void add_shares(Buf *out, const Total *total) {
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        buf_printf(out, "<i class=%s style=\"width:%.2f%%\"></i>", activities[activity].style,
                   percent(total->spent[activity], total->span));
}

static void add_split(const Summaries *summaries, size_t drawn, Buf *out) {
    Total rest = {0};
    begin_chart(out, "split", "Time by rank", "Shares of the time from each source's first GPU record to its last.",
                drawn);
    VEC_EACH (usage, summaries->usages) {
        Total own = {0};
        total_add(usage_index < drawn ? &own : &rest, usage);
        if (!own.count)
            continue;
        begin_row(out, summaries, usage_index);
        add_shares(out, &own);
        end_row(out, usage);
    }
    if (rest.count) {
        buf_printf(out, "<div class=\"row tick rest\"><span class=who>%zu more</span><div class=track>", rest.count);
        add_shares(out, &rest);
        buf_add_text(out, "</div></div>\n");
    }
    add_axis(out, 0);
    buf_add_text(out, "</section>\n");
}

void html_add_charts(const Summaries *summaries, Buf *out) {
    size_t drawn = MIN(summaries->usages.len, MOST_DRAWN);
    if (drawn) {
        add_timeline(summaries, drawn, out);
        add_split(summaries, drawn, out);
    }
}
