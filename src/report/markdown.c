#include "report/human.h"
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

/* As code, where hosts such as GitHub find no links, mentions or emoji. A code span cannot escape anything. */
static void add_name(Buf *out, Buf *name) {
    bool is_plain = !strpbrk(buf_text(name), "<`|\\");
    if (!name->len)
        return;
    buf_add_text(out, is_plain ? "`" : "<code>");
    (is_plain ? buf_add_str : add_escaped)(out, buf_str(name));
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

static void add_cell(Buf *out, const SheetRow *row, Str cell, ColumnType type, Buf *text) {
    text->len = 0;
    if (type == TYPE_NAME)
        human_add_name(text, cell, NAME_WIDTH);
    else
        human_add_cell(text, cell, type);
    bool is_bold = row->alarm && text->len && (type == TYPE_CHANGE || type == TYPE_ID);
    buf_add_text(out, is_bold ? " **" : " ");
    if (type == TYPE_NAME && !row->is_rest)
        add_name(out, text);
    else
        add_escaped(out, buf_str(text));
    buf_add_text(out, is_bold ? "** |" : " |");
}

static void add_table(Buf *out, const Sheet *sheet, size_t most) {
    Arena arena = {0};
    Buf text = {0};
    VEC(size_t) shown = {0};
    SheetRows rows = sheet_excerpt(sheet, most, &arena);
    buf_add_text(out, "\n|");
    buf_add_text(&text, "\n|");
    VEC_EACH (column, sheet->columns) {
        if (!human_shows_column(sheet, column_index))
            continue;
        vec_push(&shown, column_index);
        buf_printf(out, " %s |", column->heading);
        buf_add_text(&text, type_is_text(column->type) ? "---|" : "--:|");
    }
    buf_add_str(out, buf_str(&text));
    VEC_EACH (row, rows) {
        buf_add_text(out, "\n|");
        VEC_EACH (number, shown)
            add_cell(out, row, row->cells[*number], sheet->columns.at[*number].type, &text);
    }
    buf_add_char(out, '\n');
    vec_free(&shown);
    vec_free(&rows);
    buf_free(&text);
    arena_free(&arena);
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
        if (sheet->rows.len)
            add_table(out, sheet, !page->is_whole ? SIZE_MAX : is_ranks ? BRIEF_RANKS : BRIEF_ROWS);
        VEC_EACH (note, sheet->notes.list)
            buf_printf(out, "\n%s\n", note->at);
    }
}
