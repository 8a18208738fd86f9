#include "options/settings.h"
#include "report/excerpt.h"
#include "report/page.h"

#define BRIEF_ROWS 10
#define BRIEF_RANKS 16
#define NAME_WIDTH 80

static bool is_alphanumeric(char c) {
    return is_letter(c) || is_digit(c);
}

/* An underscore within a word starts no emphasis. */
static void add_escaped(Buf *out, Str text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i];
        bool in_word = i && i + 1 < text.len && is_alphanumeric(text.at[i - 1]) && is_alphanumeric(text.at[i + 1]);
        if (c == '<' || c == '>' || c == '&')
            buf_add_text(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        else
            buf_printf(out, "%s%c", strchr("\\`*[]|~$", c) || (c == '_' && !in_word) ? "\\" : "", c);
    }
}

/* A name is set as code, in which sites such as GitHub look for no links, mentions or emoji. Nothing can be escaped
 * between backticks, so a name that needs escapes gets a <code> element. */
static void add_name(Buf *out, Str name) {
    bool is_plain = !strpbrk(name.at, "<`|\\");
    buf_add_text(out, is_plain ? "`" : "<code>");
    (is_plain ? buf_add_str : add_escaped)(out, name);
    buf_add_text(out, is_plain ? "`" : "</code>");
}

static void add_message(Buf *out, const RmMessage *message, Str text) {
    buf_printf(out, "- **%s**", message->level == RM_WARNING ? "Warning" : "Note");
    if (message->code)
        buf_printf(out, " `%s`", message->code);
    buf_add_text(out, ": ");
    add_escaped(out, text);
    buf_add_char(out, '\n');
}

static void add_cell(Buf *out, const SheetRow *row, Str text, ColumnType type) {
    bool is_bold = row->alarm && text.len && (type == TYPE_CHANGE || type == TYPE_ID);
    buf_add_text(out, is_bold ? " **" : " ");
    (type == TYPE_NAME && !row->is_rest && text.len ? add_name : add_escaped)(out, text);
    buf_add_text(out, is_bold ? "** |" : " |");
}

static void add_table(Buf *out, const Sheet *sheet, size_t most, const char *cost) {
    Excerpt excerpt = excerpt_of(sheet, most);
    if (sheet->is_by_gain)
        excerpt_lead_with_cost(&excerpt, cost);
    buf_add_text(out, "\n|");
    VEC_EACH (shown, excerpt.columns)
        buf_printf(out, " %s |", shown->column->heading);
    buf_add_text(out, "\n|");
    VEC_EACH (shown, excerpt.columns)
        buf_add_text(out, type_is_text(shown->column->type) ? "---|" : "--:|");
    VEC_EACH (row, excerpt.rows) {
        buf_add_text(out, "\n|");
        VEC_EACH (shown, excerpt.columns) {
            Str text = excerpt_spell(&excerpt, row->cells[shown->number], shown->column, NAME_WIDTH);
            add_cell(out, row, text, shown->column->type);
        }
    }
    buf_add_char(out, '\n');
    excerpt_free(&excerpt);
}

static void add_paragraph(Buf *out, const char *emphasis, Str text) {
    if (!text.len)
        return;
    buf_printf(out, "\n%s", emphasis);
    add_escaped(out, text);
    buf_printf(out, "%s\n", emphasis);
}

static void add_fact(Buf *out, const char *label, Str text) {
    buf_printf(out, "- %s: ", label);
    (strcmp(label, "Filters") != 0 ? add_escaped : add_name)(out, text);
    buf_add_char(out, '\n');
}

static void add_top(const Page *page, Buf *out) {
    Buf title = {0};
    page_add_title(page, &title);
    buf_add_text(out, "## GPU profile of ");
    add_name(out, str_of(buf_text(&title)));
    buf_add_char(out, '\n');
    buf_free(&title);
    if (page->is_whole) {
        PageVerdict verdict = page_verdict(page);
        add_paragraph(out, "**", buf_str(&verdict.headline));
        add_paragraph(out, "", buf_str(&verdict.more));
        buf_free(&verdict.headline);
        buf_free(&verdict.more);
    }
    buf_add_char(out, '\n');
    page_each_fact(page, add_fact, out);
}

static void add_findings(const Page *page, Buf *out) {
    Buf after = {0};
    buf_add_text(out, "\n### Findings\n\n");
    size_t messages = page_each_message(page, add_message, out);
    page_add_after_messages(page, messages, &after);
    if (after.len)
        buf_printf(out, "%s%s\n", messages ? "\n" : "", buf_text(&after));
    buf_free(&after);
}

static void add_sheet(const Page *page, const Sheet *sheet, size_t most, const char *cost, Buf *out) {
    buf_printf(out, "\n### %s\n", sheet->title);
    if (!page->is_whole)
        add_paragraph(out, "", sheet->verdict);
    if (sheet->rows.len)
        add_table(out, sheet, page->is_whole ? most : SIZE_MAX, cost);
    VEC_EACH (note, sheet->notes.list)
        buf_printf(out, "\n%s\n", note->at);
}

void page_write_markdown(const Page *page, Buf *out) {
    const Changes *changes = &page->summaries->changes;
    const Sheet *changed[] = {&changes->pace, &changes->causes, &changes->ranks}, *sheet = NULL;
    add_top(page, out);
    add_findings(page, out);
    for (size_t i = 0; page->is_whole && i < COUNT_OF(changed); i++)
        if (changed[i]->rows.len)
            add_sheet(page, changed[i], BRIEF_ROWS, "", out);
    for (size_t place = 0; (sheet = page_sheet(page, place)); place++) {
        const SummaryDefinition *definition = summary_kinds[sheet - page->summaries->sheets];
        bool is_by_source = definition->is_by_source || page->plan->settings->options->by;
        add_sheet(page, sheet, is_by_source ? BRIEF_RANKS : BRIEF_ROWS, definition->cost_column, out);
    }
}
