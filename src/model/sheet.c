#include "model/sheet.h"

#include <stdarg.h>
#include <stdio.h>

void sheet_add_columns(Sheet *sheet, const Column *columns, size_t count) {
    size_t before = sheet->columns.len;
    for (size_t i = 0; i < count; i++)
        vec_push(&sheet->columns, columns[i]);
    VEC_EACH (row, sheet->rows) {
        Str *cells = arena_new(&sheet->arena, sheet->columns.len, sizeof *cells);
        for (size_t i = 0; i < sheet->columns.len; i++)
            cells[i] = i < before ? row->cells[i] : STR("");
        row->cells = cells;
    }
}

void sheet_add_source_columns(Sheet *sheet) {
    for (Role role = ROLE_SOURCE_ID; role <= ROLE_SOURCE_FILE; role++)
        vec_push(&sheet->columns, column_for(role));
}

static Str *empty_cells(const Sheet *sheet, Arena *arena) {
    Str *cells = arena_new(arena, sheet->columns.len, sizeof *cells);
    for (size_t i = 0; i < sheet->columns.len; i++)
        cells[i] = STR("");
    return cells;
}

SheetRow *sheet_add_row(Sheet *sheet) {
    vec_push(&sheet->rows, (SheetRow){.cells = empty_cells(sheet, &sheet->arena)});
    sheet->filled = 0;
    return &sheet->rows.at[sheet->rows.len - 1];
}

void sheet_put(Sheet *sheet, Str text) {
    sheet->rows.at[sheet->rows.len - 1].cells[sheet->filled++] = arena_copy(&sheet->arena, text);
}

void sheet_put_printf(Sheet *sheet, const char *format, ...) {
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sheet_put(sheet, str_of(text));
}

void sheet_put_numbers(Sheet *sheet, Buf *numbers) {
    for (Str rest = buf_str(numbers), number; str_split(&rest, ',', &number);)
        sheet_put(sheet, number);
    numbers->len = 0;
}

void sheet_put_share(Sheet *sheet, double part, double whole) {
    if (whole > 0)
        sheet_put_printf(sheet, "%.4f", part / whole * 100);
    else
        sheet_put(sheet, STR(""));
}

static Str first_timed_file(const Source *source) {
    VEC_EACH (part, source->parts)
        if ((*part)->plan.gives & TIMED_TABLES)
            return (*part)->file;
    return source->path;
}

void sheet_put_source(Sheet *sheet, const Source *source) {
    sheet->rows.at[sheet->rows.len - 1].source = source->id;
    sheet_put_printf(sheet, "%u", source->id);
    sheet_put(sheet, host_or_unknown(source->who.host));
    sheet_put_printf(sheet, "%lld", (long long)source->who.rank);
    sheet_put_printf(sheet, "%lld", (long long)source->who.pid);
    sheet_put(sheet, first_timed_file(source));
}

static SheetRow sum_of(const Sheet *sheet, const SheetRows *rest, Arena *arena) {
    SheetRow sum = {.cells = empty_cells(sheet, arena)};
    Buf text = {0};
    bool labelled = false;
    VEC_EACH (column, sheet->columns) {
        long double total = 0;
        bool measured = false;
        for (size_t i = 0; column->adds && i < rest->len; i++) {
            total += strtold(rest->at[i].cells[column_index].at, NULL);
            measured |= rest->at[i].cells[column_index].len > 0;
        }
        text.len = 0;
        if (measured) {
            buf_printf(&text, column->type == TYPE_PERCENT ? "%.2Lf" : "%.0Lf", total);
        } else if (!labelled && column->heading && type_is_text(column->type)) {
            buf_add_char(&text, '(');
            buf_add_counted(&text, rest->len, "more row)", "more rows)");
            labelled = true;
        }
        sum.cells[column_index] = arena_copy(arena, buf_str(&text));
    }
    buf_free(&text);
    sum.is_rest = true;
    return sum;
}

SheetRows sheet_excerpt(const Sheet *sheet, size_t most, Arena *arena) {
    SheetRows shown = {0}, rest = {0};
    VEC_EACH (row, sheet->rows) {
        SheetRows *to = (!row->hidden && shown.len < most) || (row->alarm && most) ? &shown : &rest;
        vec_push(to, *row);
    }
    if (rest.len)
        vec_push(&shown, sum_of(sheet, &rest, arena));
    vec_free(&rest);
    return shown;
}

void sheet_free(Sheet *sheet) {
    vec_free(&sheet->columns);
    vec_free(&sheet->rows);
    names_free(&sheet->notes);
    arena_free(&sheet->arena);
    *sheet = (Sheet){0};
}
