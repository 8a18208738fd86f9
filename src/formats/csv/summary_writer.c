/* Writes one summary as CSV. */
#include "formats/registry.h"
#include "report/page.h"

void csv_write_summary(const Page *page, Buf *out) {
    const Sheet *sheet = page_sheet(page, 0);
    uint32_t count = 0;
    VEC_EACH (column, sheet->columns)
        if (column->name.len)
            buf_printf(out, "%s%s", count++ ? "," : "", column->name.at);
    buf_add_char(out, '\n');
    VEC_EACH (row, sheet->rows) {
        if (!sheet_row_shows(row))
            continue;
        VEC_EACH (column, sheet->columns) {
            if (column->name.len) {
                buf_add_cell(out, row->cells[column_index], page->guards_text);
                buf_add_char(out, ',');
            }
        }
        out->at[out->len - 1] = '\n';
    }
}
