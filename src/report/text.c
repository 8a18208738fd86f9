/* One summary as an aligned table, for a terminal. */
#include "report/excerpt.h"
#include "report/page.h"

#define USUAL_WIDTH 160
#define GAP 2
#define BAR_WIDTH 8
/* Optional columns are dropped to give names GOOD_NAME characters. Names get LEAST_NAME even if the line overflows. */
#define GOOD_NAME 56
#define LEAST_NAME 24

static void add_bar(Buf *out, double percent) {
    static const char *const eighths[] = {" ",      "\u258f", "\u258e", "\u258d", "\u258c",
                                          "\u258b", "\u258a", "\u2589", "\u2588"};
    int left = (int)(MIN(percent, 100) / 100 * 8 * BAR_WIDTH + 0.5);
    buf_add_char(out, ' ');
    for (int i = 0; i < BAR_WIDTH; i++, left -= 8)
        buf_add_text(out, eighths[left < 0 ? 0 : MIN(left, 8)]);
}

/* Spells a cell, or the heading if `row` is NULL. */
static Str spell(Excerpt *excerpt, const ShownColumn *shown, const SheetRow *row) {
    ColumnType type = shown->column->type;
    if (!row)
        return str_of(shown->column->heading);
    if (!excerpt_spell(excerpt, row->cells[shown->number], shown->column, shown->width).len && !row->is_rest &&
        !type_is_text(type))
        buf_add_char(&excerpt->text, '-');
    if (type == TYPE_PERCENT)
        add_bar(&excerpt->text, strtod(row->cells[shown->number].at, NULL));
    return buf_str(&excerpt->text);
}

static size_t line_width(const ShownColumns *columns) {
    size_t width = 0;
    VEC_EACH (shown, *columns)
        width += shown->width + (shown_index ? GAP : 0);
    return width;
}

/* The source columns lead, and the name comes last, where its length moves nothing else. */
static int position_of(const Column *column) {
    return column->type == TYPE_NAME ? 2 : column->role < ROLE_SOURCE_ID;
}

static int compare_positions(const void *a, const void *b) {
    const ShownColumn *x = a, *y = b;
    int order = position_of(x->column) - position_of(y->column);
    return order ? order : ORDER(x->number, y->number);
}

/* Orders the columns, gives them their widths, and drops optional ones until a line fits the room. */
static void arrange(Excerpt *excerpt, size_t room) {
    ShownColumns *columns = &excerpt->columns;
    vec_sort(columns, compare_positions);
    VEC_EACH (shown, *columns) {
        shown->width = shown->column->type == TYPE_NAME ? GOOD_NAME : strlen(shown->column->heading);
        for (size_t i = 0; shown->column->type != TYPE_NAME && i < excerpt->rows.len; i++) {
            size_t width = human_width(spell(excerpt, shown, &excerpt->rows.at[i]));
            shown->width = MAX(shown->width, width);
        }
    }
    for (size_t i = columns->len; i-- > 0 && line_width(columns) > room;)
        if (columns->at[i].column->optional)
            memmove(&columns->at[i], &columns->at[i + 1], (--columns->len - i) * sizeof *columns->at);
    if (columns->len && columns->at[columns->len - 1].column->type == TYPE_NAME) {
        size_t others = line_width(columns) - GOOD_NAME;
        columns->at[columns->len - 1].width = MAX(room, others + LEAST_NAME) - others;
    }
}

static void add_line(Excerpt *excerpt, const SheetRow *row, Buf *out) {
    size_t start = out->len;
    VEC_EACH (shown, excerpt->columns) {
        Str text = spell(excerpt, shown, row);
        int padding = (int)(shown->width - MIN(human_width(text), shown->width));
        bool is_left = type_is_text(shown->column->type) || (!row && shown->column->type == TYPE_PERCENT);
        buf_printf(out, "%*s%.*s%*s", is_left ? 0 : padding, "", STR_ARG(text), GAP + (is_left ? padding : 0), "");
    }
    while (out->len > start && out->at[out->len - 1] == ' ')
        out->len--;
    buf_add_char(out, '\n');
}

static void add_wrapped(Str note, size_t room, Buf *out) {
    size_t used = 0;
    for (Str word; str_split(&note, ' ', &word);) {
        if (used)
            buf_add_char(out, used + 1 + human_width(word) > room ? '\n' : ' ');
        used = used && out->at[out->len - 1] == ' ' ? used + 1 + human_width(word) : human_width(word);
        buf_add_str(out, word);
    }
    buf_add_char(out, '\n');
}

void page_write_text(const Page *page, Buf *out) {
    const Sheet *sheet = page_sheet(page, 0);
    size_t room = page->width ? page->width : USUAL_WIDTH;
    Excerpt excerpt = excerpt_of(sheet, SIZE_MAX);
    arrange(&excerpt, room);
    if (sheet->verdict.len) {
        for (Str rest = sheet->verdict, line; str_split(&rest, '\n', &line);)
            add_wrapped(line, room, out);
        buf_add(out, "\n", excerpt.rows.len > 0);
    }
    if (excerpt.rows.len)
        add_line(&excerpt, NULL, out);
    VEC_EACH (row, excerpt.rows)
        add_line(&excerpt, row, out);
    buf_add_text(out, excerpt.rows.len && names_count(&sheet->notes) ? "\n" : "");
    FOR_EACH (note, sheet->notes.list)
        add_wrapped(note, room, out);
    excerpt_free(&excerpt);
}
