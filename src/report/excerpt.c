/* Chooses the rows and columns of a sheet that people are shown, and spells each cell by its column's type. */
#include "report/excerpt.h"

#include <math.h>

#define MOST_TEXT 48

/* People are shown a column if it has a heading and some known value. A Source_ID that equals the rank tells nothing.
 */
static bool shows_column(const Sheet *sheet, const Column *column, size_t number) {
    uint32_t rank = columns_index(&sheet->columns, role_column(ROLE_SOURCE_RANK));
    for (size_t i = 0; column->heading && i < sheet->rows.len; i++) {
        Str *cells = sheet->rows.at[i].cells, cell = cells[number];
        bool is_unknown = !cell.len || (column->type == TYPE_ID && cell.at[0] == '-') ||
                          (column->role == ROLE_SOURCE_HOST && str_eq(cell, host_or_unknown(STR(""))));
        if (column->role == ROLE_SOURCE_ID ? !str_eq(cell, cells[rank]) : !is_unknown)
            return true;
    }
    return column->heading && column->type == TYPE_NAME;
}

/* Makes the row that stands for the rows that are left out. Its first text says how many they are. */
static SheetRow sum_of(const Sheet *sheet, const SheetRows *rest, Excerpt *excerpt) {
    SheetRow sum = {.cells = arena_new(&excerpt->arena, sheet->columns.len, sizeof *sum.cells)};
    Buf *text = &excerpt->text;
    bool labelled = false;
    VEC_EACH (column, sheet->columns) {
        long double total = 0;
        bool measured = false;
        for (size_t i = 0; column->adds && i < rest->len; i++) {
            total += strtold(rest->at[i].cells[column_index].at, NULL);
            measured |= rest->at[i].cells[column_index].len > 0;
        }
        text->len = 0;
        if (measured) {
            buf_printf(text, type_has_fraction(column->type) ? "%.2Lf" : "%.0Lf", total);
        } else if (!labelled && column->heading && type_is_text(column->type)) {
            buf_add_char(text, '(');
            buf_add_counted(text, rest->len, "more row)", "more rows)");
            labelled = true;
        }
        sum.cells[column_index] = arena_copy(&excerpt->arena, buf_str(text));
    }
    sum.is_rest = true;
    return sum;
}

Excerpt excerpt_of(const Sheet *sheet, size_t most) {
    Excerpt excerpt = {0};
    SheetRows rest = {0};
    VEC_EACH (column, sheet->columns)
        if (shows_column(sheet, column, column_index))
            vec_push(&excerpt.columns, (ShownColumn){column, column_index, 0});
    VEC_EACH (row, sheet->rows) {
        SheetRows *to = (!row->hidden && excerpt.rows.len < most) || (row->alarm && most) ? &excerpt.rows : &rest;
        vec_push(to, *row);
    }
    if (rest.len)
        vec_push(&excerpt.rows, sum_of(sheet, &rest, &excerpt));
    vec_free(&rest);
    return excerpt;
}

static void add_number(Buf *out, double value) {
    double size = fabs(value);
    if (size >= 1e15 || (size < 999.5 && value != floor(value))) {
        buf_printf(out, "%.4g", value);
        return;
    }
    buf_add_text(out, value < 0 ? "-" : "");
    buf_add_count(out, (uint64_t)llround(size));
}

Str excerpt_spell(Excerpt *excerpt, Str cell, ColumnType type, size_t name_width) {
    Buf *out = &excerpt->text;
    double value = strtod(cell.at, NULL);
    out->len = 0;
    if (type_is_text(type))
        human_add_name(out, cell, type == TYPE_NAME ? name_width : MOST_TEXT);
    else if (!cell.len || type == TYPE_ID)
        buf_add_str(out, str_starts(cell, "-") ? STR("") : cell);
    else if (type == TYPE_NANOSECONDS || type == TYPE_MEAN_NANOSECONDS)
        human_add_time(out, value);
    else if (type == TYPE_PERCENT || type == TYPE_CHANGE)
        buf_printf(out, type == TYPE_CHANGE && fabs(value) >= 0.05 ? "%+.1f%%" : "%.1f%%",
                   fabs(value) < 0.05 ? 0 : value);
    else
        add_number(out, value);
    return str_of(buf_text(out));
}

void excerpt_free(Excerpt *excerpt) {
    vec_free(&excerpt->columns);
    vec_free(&excerpt->rows);
    buf_free(&excerpt->text);
    arena_free(&excerpt->arena);
}
