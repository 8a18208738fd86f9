#include "model/sheet.h"

#include "syntax/json_tree.h"

#include <stdarg.h>
#include <stdio.h>

static Str *empty_cells(Sheet *sheet) {
    Str *cells = arena_new(&sheet->arena, sheet->columns.len, sizeof *cells);
    for (size_t i = 0; i < sheet->columns.len; i++)
        cells[i] = STR("");
    return cells;
}

void sheet_add_columns(Sheet *sheet, const Column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        vec_push(&sheet->columns, columns[i]);
    VEC_EACH (row, sheet->rows)
        row->cells = memcpy(empty_cells(sheet), row->cells, (sheet->columns.len - count) * sizeof *row->cells);
}

void sheet_add_source_columns(Sheet *sheet) {
    for (Role role = ROLE_SOURCE_ID; role <= ROLE_SOURCE_FILE; role++)
        vec_push(&sheet->columns, column_for(role));
}

uint32_t sheet_width(const Sheet *sheet) {
    uint32_t width = 0;
    VEC_EACH (column, sheet->columns)
        width += column->name.len > 0;
    return width;
}

SheetRow *sheet_add_row(Sheet *sheet) {
    sheet->next = empty_cells(sheet);
    vec_push(&sheet->rows, (SheetRow){.cells = sheet->next});
    return &sheet->rows.at[sheet->rows.len - 1];
}

void sheet_put(Sheet *sheet, Str text) {
    *sheet->next++ = arena_copy(&sheet->arena, text);
}

void sheet_put_shared(Sheet *sheet, Str text) {
    uint32_t number = names_add(&sheet->shared, text);
    *sheet->next++ = names_get(&sheet->shared, number);
}

void sheet_put_printf(Sheet *sheet, const char *format, ...) {
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sheet_put(sheet, str_of(text));
}

void sheet_put_integer(Sheet *sheet, Wide value, bool is_measured) {
    char digits[48], *end = digits + sizeof digits, *first = end;
    for (Wide rest = value < 0 ? -value : value; rest || first == end; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (value < 0)
        *--first = '-';
    sheet_put(sheet, str_between(is_measured ? first : end, end));
}

void sheet_put_share(Sheet *sheet, double part, double whole) {
    if (whole > 0)
        sheet_put_printf(sheet, "%.4f", part / whole * 100);
    else
        sheet_put(sheet, STR(""));
}

void sheet_put_identity(Sheet *sheet, int64_t id, Identity who, Str file) {
    sheet_put_integer(sheet, id, true);
    sheet_put(sheet, host_or_unknown(who.host));
    sheet_put_integer(sheet, who.rank, true);
    sheet_put_integer(sheet, who.pid, true);
    sheet_put(sheet, file);
}

Str first_timed_file(const Source *source) {
    Str recorded = tree_text_at(source->parts.at[0]->facts.rare->merged_entry, "path");
    if (recorded.len)
        return recorded;
    FOR_EACH (part, source->parts)
        if ((part->plan.gives & TIMED_TABLES) && !part->plan.is_set_aside)
            return part->file;
    return source->path;
}

void sheet_put_source(Sheet *sheet, const Source *source) {
    sheet->rows.at[sheet->rows.len - 1].source = source->id;
    sheet_put_identity(sheet, source->id, source->who, first_timed_file(source));
}

Str sheet_cell(const Sheet *sheet, const SheetRow *row, Str column) {
    VEC_EACH (each, sheet->columns)
        if (str_eq(each->name, column))
            return row->cells[each_index];
    return STR("");
}

void sheet_free(Sheet *sheet) {
    vec_free(&sheet->columns);
    vec_free(&sheet->rows);
    names_free(&sheet->notes);
    names_free(&sheet->shared);
    arena_free(&sheet->arena);
    *sheet = (Sheet){0};
}
