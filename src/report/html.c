/* The HTML report. It is complete without its script, which only draws the timeline, sorts and searches. */
#include "report/excerpt.h"
#include "report/page.h"

/* Four tables of this size, the charts and the messages at their largest stay under 2 MB together. */
#define MOST_TABLE_BYTES 260000
#define MOST_ROWS 1024
#define NAME_WIDTH 100
#define MOST_NAME_BYTES 8000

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

static void add_message(Buf *out, const RmMessage *message, Str text) {
    const char *level = message->level == RM_WARNING ? "warning" : "note";
    buf_printf(out, "<li class=%s><b>%s</b> ", level, level);
    if (message->code)
        buf_printf(out, "<code>%s</code> ", message->code);
    html_add_escaped(out, text);
    buf_add_text(out, "</li>\n");
}

static void add_findings(const Page *page, Buf *out) {
    buf_add_text(out, "<section id=findings><h2>Findings</h2><ul>\n");
    if (!page_count_warnings(page))
        buf_add_text(out, "<li class=good><b>no warnings</b> Nothing was found that puts the profile in doubt.</li>\n");
    size_t messages = page_each_message(page, add_message, out);
    if (messages > MOST_MESSAGES)
        buf_printf(out, "<li class=note>And %zu more, on standard error.</li>\n", messages - MOST_MESSAGES);
    buf_add_text(out, "</ul></section>\n");
}

/* A name that was shortened shows in full when the pointer rests on it. */
static void add_title(Buf *out, Str name) {
    Buf whole = {0};
    buf_add_printable(&whole, str_head(name, MIN(name.len, MOST_NAME_BYTES)));
    buf_add_text(out, " title=\"");
    html_add_escaped(out, buf_str(&whole));
    buf_add_text(out, name.len > MOST_NAME_BYTES ? "\u2026\"" : "\"");
    buf_free(&whole);
}

static void add_cell(Buf *out, Excerpt *excerpt, Str cell, ColumnType type) {
    Str text = excerpt_spell(excerpt, cell, type, NAME_WIDTH);
    buf_add_text(out, type == TYPE_NAME ? "<td class=name" : type == TYPE_TEXT ? "<td class=text" : "<td");
    if (type == TYPE_NAME && !str_eq(cell, text))
        add_title(out, cell);
    if (!type_is_text(type) && text.len)
        buf_printf(out, " data-v=%s", cell.at);
    if (type == TYPE_PERCENT && text.len)
        buf_printf(out, " class=share style=--share:%.1f%%", strtod(cell.at, NULL));
    buf_add_char(out, '>');
    html_add_escaped(out, text);
    buf_add_text(out, "</td>");
}

static void add_table(Buf *out, const Sheet *sheet, size_t most) {
    Excerpt excerpt = excerpt_of(sheet, most);
    buf_add_text(out, "<div class=scroller><table><thead><tr>");
    VEC_EACH (shown, excerpt.columns)
        buf_printf(out, "<th scope=col%s>%s</th>", type_is_text(shown->column->type) ? " class=text" : "",
                   shown->column->heading);
    buf_add_text(out, "</tr></thead>\n<tbody>");
    VEC_EACH (row, excerpt.rows) {
        buf_add_text(out, row->is_rest ? "</tbody><tfoot><tr>" : row->alarm ? "<tr class=alarm>" : "<tr>");
        VEC_EACH (shown, excerpt.columns)
            add_cell(out, &excerpt, row->cells[shown->number], shown->column->type);
        buf_add_text(out, "</tr>\n");
    }
    buf_printf(out, "</%s></table></div>\n", excerpt.rows.at[excerpt.rows.len - 1].is_rest ? "tfoot" : "tbody");
    excerpt_free(&excerpt);
}

static void add_sheet(Buf *out, const Sheet *sheet) {
    buf_printf(out, "<section class=sheet id=%c%s><h2>%s <small>", to_lower(sheet->title[0]), sheet->title + 1,
               sheet->title);
    buf_add_counted(out, sheet->rows.len, "row", "rows");
    buf_add_text(out, "</small></h2>\n");
    if (sheet->verdict.len) {
        buf_add_text(out, "<p>");
        html_add_escaped(out, sheet->verdict);
        buf_add_text(out, "</p>\n");
    }
    VEC_EACH (note, sheet->notes.list)
        buf_printf(out, "<p class=caption>%s</p>\n", note->at);
    size_t start = out->len;
    for (size_t most = MOST_ROWS; sheet->rows.len; most = most * 3 / 4) {
        out->len = start;
        add_table(out, sheet, most);
        if (out->len - start <= MOST_TABLE_BYTES)
            break;
    }
    buf_add_text(out, "</section>\n");
}

static void add_body(const Page *page, Buf *out) {
    add_findings(page, out);
    html_add_charts(page->summaries, out);
    const Sheet *sheet = NULL;
    for (size_t place = 0; (sheet = page_sheet(page, place)); place++)
        add_sheet(out, sheet);
}

void page_write_html(const Page *page, Buf *out) {
    Str rest = str_of((const char *)page_html);
    /* The template's places are named between dollar signs. */
    for (Str text, place; str_split(&rest, '$', &text);) {
        buf_add_str(out, text);
        if (!str_split(&rest, '$', &place))
            break;
        if (str_is(place, "figures"))
            html_add_figures(page, out);
        else if (str_is(place, "body"))
            add_body(page, out);
        else
            buf_add_text(out, (const char *)(str_is(place, "style") ? page_css : page_js));
    }
}
