#include "formats/csv/summary_writer.h"

uint32_t sheet_write_csv(const Sheet *sheet, bool guard, Buf *out) {
    uint32_t count = 0;
    VEC_EACH (column, sheet->columns)
        if (column->name)
            buf_printf(out, "%s%s", count++ ? "," : "", column->name);
    buf_add_char(out, '\n');
    VEC_EACH (row, sheet->rows) {
        if (!sheet_row_shows(row))
            continue;
        VEC_EACH (column, sheet->columns) {
            if (column->name) {
                buf_add_cell(out, row->cells[column_index], guard);
                buf_add_char(out, ',');
            }
        }
        out->at[out->len - 1] = '\n';
    }
    return count;
}
