/* A sheet as a table. */
#include "report/html/html.h"

#include <math.h>

/* A browser is slow with more. */
#define MOST_ROWS 12000
#define NAME_WIDTH 80
#define MOST_NAME_BYTES 8000

typedef struct {
    Excerpt excerpt;
    Names whole;           /* the names that have been written in full, by their number on the page */
    size_t room_for_whole; /* bytes */
    size_t only_short;     /* how many names found no room */
    double most_gained, least_coloured;
    Buf *out;
} TableWriter;

static void add_whole(Buf *out, Str name) {
    Buf whole = {0};
    buf_add_printable(&whole, str_head(name, MIN(name.len, MOST_NAME_BYTES)));
    html_add_escaped(out, buf_str(&whole));
    buf_add_text(out, name.len > MOST_NAME_BYTES ? "\u2026" : "");
    buf_free(&whole);
}

/* A name that was shortened opens. The whole of it is written once, and the script copies it to the other rows. */
static void add_long_text(TableWriter *self, Str cell, Str text) {
    Buf *out = self->out;
    uint32_t known = names_find(&self->whole, cell);
    if (known != NOT_FOUND)
        buf_printf(out, " data-as=%u", known);
    buf_add_char(out, '>');
    if (known != NOT_FOUND || !self->room_for_whole) {
        self->only_short += known == NOT_FOUND;
        html_add_escaped(out, text);
        return;
    }
    size_t start = out->len;
    names_add(&self->whole, cell);
    buf_add_text(out, "<details><summary><span>");
    html_add_escaped(out, text);
    buf_add_text(out, "</span></summary><p>");
    add_whole(out, cell);
    buf_add_text(out, "</details>");
    self->room_for_whole -= MIN(out->len - start, self->room_for_whole);
}

static void add_cell(TableWriter *self, const SheetRow *row, const ShownColumn *shown) {
    const Column *column = shown->column;
    Str cell = row->cells[shown->number], text = excerpt_spell(&self->excerpt, cell, column, NAME_WIDTH);
    const CauseLook *look = str_is(column->name, "Cause") ? cause_look_named(cell) : NULL;
    double value = strtod(cell.at, NULL);
    Buf *out = self->out;
    buf_add_text(out, column->type == TYPE_NAME   ? "<td class=name"
                      : column->type == TYPE_TEXT ? "<td class=text"
                                                  : "<td");
    if (type_is_text(column->type) && !str_eq(cell, text)) {
        add_long_text(self, cell, text);
        return;
    }
    if (column->type == TYPE_PERCENT && text.len)
        buf_printf(out, " class=share style=--share:%.0f%%", value);
    else if (column->is_gain && fabs(value) > self->least_coloured && !row->is_rest)
        buf_printf(out, " class=%s style=--share:%.0f%%", value > 0 ? "slower" : "faster",
                   100 * fabs(value) / self->most_gained);
    buf_add_char(out, '>');
    if (look)
        buf_printf(out, "<i class=%s></i>", look->style);
    html_add_escaped(out, text);
}

static double most_gained(const Excerpt *excerpt) {
    double most = 1;
    VEC_EACH (shown, excerpt->columns)
        for (size_t i = 0; shown->column->is_gain && i < excerpt->rows.len; i++)
            most = fmax(most, fabs(strtod(excerpt->rows.at[i].cells[shown->number].at, NULL)));
    return most;
}

static void add_rows(TableWriter *self, const char *title) {
    const Excerpt *excerpt = &self->excerpt;
    Buf *out = self->out;
    size_t figures = 0;
    VEC_EACH (shown, excerpt->columns)
        figures += shown->column->type != TYPE_NAME;
    buf_printf(out, "<div class=scroller tabindex=0 role=group aria-label=\"%s\">", title);
    buf_printf(out, "<table data-left-out=%zu style=--figures:%zu><thead><tr>", excerpt->left_out, figures);
    VEC_EACH (shown, excerpt->columns) {
        ColumnType type = shown->column->type;
        buf_printf(out, "<th%s>%s",
                   type == TYPE_NAME   ? " class=name"
                   : type == TYPE_TEXT ? " class=text"
                                       : "",
                   shown->column->heading);
    }
    buf_add_text(out, "<tbody>");
    VEC_EACH (row, excerpt->rows) {
        buf_add_text(out, row->is_rest ? "<tfoot><tr>" : row->alarm ? "\n<tr class=alarm>" : "\n<tr>");
        VEC_EACH (shown, excerpt->columns)
            add_cell(self, row, shown);
    }
    buf_add_text(out, "</table></div>\n");
    if (self->only_short)
        buf_printf(out, "<p class=caption>The page has no room for the whole names of %zu rows.</p>", self->only_short);
}

void html_add_table(const Sheet *sheet, const char *cost, size_t budget, Buf *out) {
    size_t start = out->len;
    for (size_t most = MIN(sheet->rows.len, MOST_ROWS);;) {
        TableWriter self = {excerpt_of(sheet, most), .room_for_whole = budget / 2, .out = out};
        excerpt_lead_with_cost(&self.excerpt, cost);
        self.most_gained = most_gained(&self.excerpt);
        /* Where several columns split one change, the slight parts stay plain. */
        self.least_coloured = *cost ? 0 : self.most_gained / 100;
        out->len = start;
        add_rows(&self, sheet->title);
        excerpt_free(&self.excerpt);
        names_free(&self.whole);
        size_t size = out->len - start;
        if (size <= budget || !most)
            return;
        most = (size_t)(0.95 * (double)most * (double)budget / (double)size);
    }
}
