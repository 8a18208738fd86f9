/* Puts the page together. The charts have bounds of their own, and the tables share what they leave. */
#include "report/html/html.h"

#include "options/settings.h"

/* Under 2 MB, with room for the headings and links that are added after the tables. */
#define MOST_BYTES 1980000

void html_add_escaped(Buf *out, Str text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i];
        const char *entity = c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : NULL;
        if (entity)
            buf_add_text(out, entity);
        else
            buf_add_char(out, c);
    }
}

void html_add_name(Buf *out, Str name, size_t width) {
    Buf text = {0};
    human_add_name(&text, name, width);
    html_add_escaped(out, buf_str(&text));
    buf_free(&text);
}

static void add_paragraph(Buf *out, const char *style, Str text) {
    if (!text.len)
        return;
    buf_printf(out, "<p class=\"%s\">", style);
    html_add_escaped(out, text);
    buf_add_text(out, "</p>\n");
}

static void add_fact(Buf *out, const char *label, Str text) {
    buf_printf(out, "<div><dt>%s<dd>", label);
    html_add_escaped(out, text);
    buf_add_text(out, "</div>");
}

static void add_message(Buf *out, const RmMessage *message, Str text) {
    bool is_warning = message->level == RM_WARNING;
    buf_printf(out, "<li class=%s><b>%s", is_warning ? "warning" : "note", is_warning ? "Warning" : "Note");
    if (message->code)
        buf_printf(out, " <code>%s</code>", message->code);
    buf_add_text(out, "</b><p>");
    html_add_escaped(out, text);
    buf_add_text(out, "</li>\n");
}

static void add_findings(const Page *page, Buf *out) {
    buf_add_text(out, "<ul id=findings>\n");
    size_t messages = page_each_message(page, add_message, out);
    buf_add_text(out, "</ul><p class=caption>");
    page_add_after_messages(page, messages, out);
    buf_add_text(out, "</p>\n");
}

static void add_title(const Page *page, Buf *out) {
    Buf title = {0};
    page_add_title(page, &title);
    html_add_escaped(out, buf_str(&title));
    buf_free(&title);
}

static void add_header(const Page *page, Buf *out) {
    PageVerdict verdict = page_verdict(page);
    int direction = page->summaries->changes.direction;
    buf_add_text(out, "<header><h1><small>GPU profile</small> ");
    add_title(page, out);
    buf_add_text(out, "</h1><dl>");
    page_each_fact(page, add_fact, out);
    buf_add_text(out, "</dl>\n<div id=verdict>");
    add_paragraph(out,
                  direction > 0 ? "headline slower"
                  : direction   ? "headline faster"
                                : "headline",
                  buf_str(&verdict.headline));
    add_paragraph(out, "more", buf_str(&verdict.more));
    buf_add_text(out, "</div>");
    add_findings(page, out);
    buf_add_text(out, "</header>\n");
    buf_free(&verdict.headline);
    buf_free(&verdict.more);
}

typedef struct {
    const char *id, *title;
    const char *link;   /* its text in the list of contents, or NULL if it belongs to the section before it */
    const Sheet *sheet; /* whose table ends it, or NULL */
    const char *cost;
    bool is_of_ranks, has_table;
    Buf body;
} Section;
typedef VEC(Section) Sections;

static void add_chart(Sections *sections, const Page *page, Section section, void (*add)(const Page *, Buf *)) {
    add(page, &section.body);
    if (section.body.len)
        vec_push(sections, section);
}

static void add_sheet(Sections *sections, Section section) {
    VEC_EACH (note, section.sheet->notes.list)
        add_paragraph(&section.body, "caption", *note);
    vec_push(sections, section);
}

static void add_summary(Sections *sections, const Page *page, const Sheet *sheet, bool has_link) {
    SummaryKind kind = (SummaryKind)(sheet - page->summaries->sheets);
    Section section = {summary_kinds[kind]->name,        sheet->title,
                       has_link ? sheet->title : NULL,   sheet,
                       summary_kinds[kind]->cost_column, .is_of_ranks = kind == SUMMARY_RANKS};
    if (kind == SUMMARY_COLLECTIVES)
        html_add_bandwidth(sheet, &section.body);
    if (!sheet->rows.len)
        add_paragraph(&section.body, "caption", STR("There are none."));
    add_sheet(sections, section);
}

static void choose_sections(Sections *sections, const Page *page) {
    const Sheet *causes = &page->summaries->sheets[SUMMARY_CAUSES], *ranks = &page->summaries->changes.ranks;
    const Sheet *compared = page->plan->settings->options->baseline ? page_sheet(page, 0) : NULL, *sheet = NULL;
    add_chart(sections, page, (Section){"changes", "Against the baseline", .link = "Changes"}, html_add_changes);
    if (ranks->rows.len)
        add_sheet(sections, (Section){"rank-changes", ranks->title, NULL, ranks, "", .is_of_ranks = true});
    if (compared)
        add_summary(sections, page, compared, true);
    add_chart(sections, page, (Section){"split", "Where the GPU time went", .link = "GPU time"}, html_add_split);
    for (size_t place = compared != NULL; (sheet = page_sheet(page, place)); place++)
        if (sheet == causes)
            add_summary(sections, page, sheet, !page_tells_causes(page));
    add_chart(sections, page, (Section){"step-map", "Steps by rank", .link = "Step map"}, html_add_step_map);
    add_chart(sections, page, (Section){"timeline", "Timeline", .link = "Timeline"}, html_add_timeline);
    for (size_t place = compared != NULL; (sheet = page_sheet(page, place)); place++)
        if (sheet != causes)
            add_summary(sections, page, sheet, true);
}

static bool lacks_table(const Section *section) {
    return section->sheet && section->sheet->rows.len && !section->has_table;
}

static bool goes_before(const Section *a, const Section *b) {
    return a->is_of_ranks != b->is_of_ranks ? a->is_of_ranks : a->sheet->rows.len < b->sheet->rows.len;
}

/* The tables of ranks come first, and may take half of the room. The others get equal shares of the rest, from the
 * shortest on, so that what a short table leaves goes to the long ones. */
static void add_tables(Sections *sections, size_t room) {
    for (;;) {
        Section *next = NULL;
        size_t left = 0;
        VEC_EACH (section, *sections) {
            left += lacks_table(section);
            next = lacks_table(section) && (!next || goes_before(section, next)) ? section : next;
        }
        if (!next)
            return;
        size_t start = next->body.len;
        html_add_table(next->sheet, next->cost, room / (next->is_of_ranks ? MIN(left, 2) : left), &next->body);
        room -= MIN(next->body.len - start, room);
        next->has_table = true;
    }
}

static void add_body(const Page *page, Buf *out) {
    Sections sections = {0};
    add_header(page, out);
    choose_sections(&sections, page);
    size_t used = out->len + strlen((const char *)page_js);
    VEC_EACH (section, sections)
        used += section->body.len;
    add_tables(&sections, MOST_BYTES - MIN(used, MOST_BYTES));
    buf_add_text(out, "<nav aria-label=Contents>");
    VEC_EACH (section, sections)
        if (section->link)
            buf_printf(out, "<a href=#%s>%s</a> ", section->id, section->link);
    buf_add_text(out, "</nav>\n<main>\n");
    VEC_EACH (section, sections) {
        int level = section->link ? 2 : 3;
        buf_printf(out, "<section id=%s><h%d>%s</h%d>\n", section->id, level, section->title, level);
        buf_add_str(out, buf_str(&section->body));
        buf_add_text(out, "</section>\n");
        buf_free(&section->body);
    }
    buf_add_text(out, "</main>\n");
    vec_free(&sections);
}

void page_write_html(const Page *page, Buf *out) {
    Str rest = str_of((const char *)page_html);
    /* The template's places are named between dollar signs. */
    for (Str text, place; str_split(&rest, '$', &text);) {
        buf_add_str(out, text);
        if (!str_split(&rest, '$', &place))
            break;
        if (str_is(place, "title"))
            add_title(page, out);
        else if (str_is(place, "body"))
            add_body(page, out);
        else
            buf_add_text(out, (const char *)(str_is(place, "style") ? page_css : page_js));
    }
}
