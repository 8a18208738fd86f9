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

static void add_table(Buf *out, const Sheet *sheet, size_t most) {
    Excerpt excerpt = excerpt_of(sheet, most);
    buf_add_text(out, "\n|");
    VEC_EACH (shown, excerpt.columns)
        buf_printf(out, " %s |", shown->column->heading);
    buf_add_text(out, "\n|");
    VEC_EACH (shown, excerpt.columns)
        buf_add_text(out, type_is_text(shown->column->type) ? "---|" : "--:|");
    VEC_EACH (row, excerpt.rows) {
        buf_add_text(out, "\n|");
        VEC_EACH (shown, excerpt.columns) {
            ColumnType type = shown->column->type;
            add_cell(out, row, excerpt_spell(&excerpt, row->cells[shown->number], type, NAME_WIDTH), type);
        }
    }
    buf_add_char(out, '\n');
    excerpt_free(&excerpt);
}

void page_write_markdown(const Page *page, Buf *out) {
    buf_add_text(out, "## GPU profile of ");
    buf_add_counted(out, page->sources, "source", "sources");
    buf_add_text(out, "\n\n### Findings\n\n");
    size_t messages = page_each_message(page, add_message, out);
    if (messages > MOST_MESSAGES)
        buf_printf(out, "- And %zu more, on standard error.\n", messages - MOST_MESSAGES);
    if (!page_count_warnings(page))
        buf_add_text(out, messages ? "\nNo warnings.\n" : "No warnings.\n");
    const Sheet *sheet = NULL;
    for (size_t place = 0; (sheet = page_sheet(page, place)); place++) {
        bool is_ranks = sheet == &page->summaries->sheets[SUMMARY_RANKS];
        buf_printf(out, "\n### %s\n", sheet->title);
        if (sheet->verdict.len) {
            buf_add_char(out, '\n');
            add_escaped(out, sheet->verdict);
            buf_add_char(out, '\n');
        }
        if (sheet->rows.len)
            add_table(out, sheet, !page->is_whole ? SIZE_MAX : is_ranks ? BRIEF_RANKS : BRIEF_ROWS);
        VEC_EACH (note, sheet->notes.list)
            buf_printf(out, "\n%s\n", note->at);
    }
}
