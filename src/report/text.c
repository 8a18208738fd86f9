/* One summary as an aligned table, for a terminal. */
#include "report/human.h"
#include "report/page.h"

#define USUAL_WIDTH 160
#define GAP 2
#define BAR_WIDTH 8
/* Optional columns give way to a name of the first width. The line is too long rather than a name below the second. */
#define GOOD_NAME 56
#define LEAST_NAME 24

typedef struct {
    const Column *column;
    size_t number, width;
} Place;

typedef VEC(Place) Places;

static void add_bar(Buf *out, double percent) {
    static const char *const eighths[] = {" ",      "\u258f", "\u258e", "\u258d", "\u258c",
                                          "\u258b", "\u258a", "\u2589", "\u2588"};
    int left = (int)(MIN(percent, 100) / 100 * 8 * BAR_WIDTH + 0.5);
    buf_add_char(out, ' ');
    for (int i = 0; i < BAR_WIDTH; i++, left -= 8)
        buf_add_text(out, eighths[left < 0 ? 0 : MIN(left, 8)]);
}

/* `row` is NULL for the heading. */
static void spell(const Place *place, const SheetRow *row, Buf *out) {
    Str cell = row ? row->cells[place->number] : str_of(place->column->heading);
    out->len = 0;
    if (!row)
        buf_add_str(out, cell);
    else if (place->column->type == TYPE_NAME)
        human_add_name(out, cell, place->width);
    else
        human_add_cell(out, cell, place->column->type);
    if (row && !out->len && !row->is_rest && !type_is_text(place->column->type))
        buf_add_char(out, '-');
    if (place->column->type == TYPE_PERCENT && row)
        add_bar(out, strtod(cell.at, NULL));
}

static size_t line_width(const Places *places) {
    size_t width = 0;
    VEC_EACH (place, *places)
        width += place->width + (place_index ? GAP : 0);
    return width;
}

/* Sources lead, and the name comes last, where its length moves nothing else. */
static int position_of(const Column *column) {
    return column->type == TYPE_NAME ? 2 : column->role < ROLE_SOURCE_ID;
}

static Places arrange(const Sheet *sheet, const SheetRows *rows, size_t room, Buf *text) {
    Places places = {0};
    for (int position = 0; position < 3; position++) {
        VEC_EACH (column, sheet->columns) {
            if (position_of(column) != position || !human_shows_column(sheet, column_index))
                continue;
            Place place = {column, column_index, column->type == TYPE_NAME ? GOOD_NAME : strlen(column->heading)};
            for (size_t i = 0; column->type != TYPE_NAME && i < rows->len; i++) {
                spell(&place, &rows->at[i], text);
                place.width = MAX(place.width, human_width(buf_str(text)));
            }
            vec_push(&places, place);
        }
    }
    for (size_t i = places.len; i-- > 0 && line_width(&places) > room;)
        if (places.at[i].column->optional)
            memmove(&places.at[i], &places.at[i + 1], (--places.len - i) * sizeof *places.at);
    if (places.len && places.at[places.len - 1].column->type == TYPE_NAME) {
        size_t others = line_width(&places) - GOOD_NAME;
        places.at[places.len - 1].width = MAX(room, others + LEAST_NAME) - others;
    }
    return places;
}

static void add_line(const Places *places, const SheetRow *row, Buf *text, Buf *out) {
    size_t start = out->len;
    VEC_EACH (place, *places) {
        spell(place, row, text);
        int padding = (int)(place->width - MIN(human_width(buf_str(text)), place->width));
        bool is_left = type_is_text(place->column->type) || (!row && place->column->type == TYPE_PERCENT);
        buf_printf(out, "%*s%s%*s", is_left ? 0 : padding, "", buf_text(text), GAP + (is_left ? padding : 0), "");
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
    Arena arena = {0};
    Buf text = {0};
    size_t room = page->width ? page->width : USUAL_WIDTH;
    SheetRows rows = sheet_excerpt(sheet, SIZE_MAX, &arena);
    Places places = arrange(sheet, &rows, room, &text);
    if (rows.len)
        add_line(&places, NULL, &text, out);
    VEC_EACH (row, rows)
        add_line(&places, row, &text, out);
    buf_add_text(out, rows.len && names_count(&sheet->notes) ? "\n" : "");
    VEC_EACH (note, sheet->notes.list)
        add_wrapped(*note, room, out);
    vec_free(&places);
    vec_free(&rows);
    buf_free(&text);
    arena_free(&arena);
}
