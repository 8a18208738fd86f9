/* Chooses the rows and columns of a sheet that people are shown, and spells each cell by its column's type. */
#include "report/excerpt.h"

#include <math.h>

#define MOST_TEXT 48
/* Alarms may add this many rows for each that was asked for. */
#define ALARMS_PER_ROW 4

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

/* A row's claim to be shown. */
typedef struct {
    const SheetRow *row;
    double weight;
    size_t turn; /* its place among its source's rows */
    bool is_shown;
} Claim;

static int by_row(const void *a, const void *b) {
    return ORDER(((const Claim *)a)->row, ((const Claim *)b)->row);
}

static int by_weight(const void *a, const void *b) {
    const Claim *x = a, *y = b;
    return x->weight != y->weight ? ORDER(y->weight, x->weight) : by_row(a, b);
}

static int by_source(const void *a, const void *b) {
    const Claim *x = a, *y = b;
    return x->row->source != y->row->source ? ORDER(x->row->source, y->row->source) : by_weight(a, b);
}

static int by_turn(const void *a, const void *b) {
    const Claim *x = a, *y = b;
    return x->turn != y->turn ? ORDER(x->turn, y->turn) : by_weight(a, b);
}

/* --top hides rows by their cost. Where gains decide, it only says how many rows to show. */
static void choose_rows(const Sheet *sheet, size_t most, SheetRows *shown, SheetRows *rest) {
    VEC(Claim) claims = {0};
    size_t unhidden = 0, count = 0, alarms = 0;
    VEC_EACH (row, sheet->rows) {
        vec_push(&claims, (Claim){row, sheet->is_by_gain ? fabs(row->gain) : (double)row->cost.total, .turn = 0});
        unhidden += !row->hidden;
    }
    if (most < claims.len || sheet->is_by_gain) {
        vec_sort(&claims, by_source);
        VEC_EACH (claim, claims)
            claim->turn = claim_index && claim->row->source == claim[-1].row->source ? claim[-1].turn + 1 : 0;
        vec_sort(&claims, by_turn);
    }
    VEC_EACH (claim, claims) {
        claim->is_shown = (sheet->is_by_gain || !claim->row->hidden) && count < MIN(most, unhidden);
        count += claim->is_shown;
        claim->is_shown |= claim->row->alarm && alarms++ / ALARMS_PER_ROW < most;
    }
    vec_sort(&claims, sheet->is_by_gain ? by_weight : by_row);
    VEC_EACH (claim, claims) {
        SheetRows *to = claim->is_shown ? shown : rest;
        vec_push(to, *claim->row);
    }
    vec_free(&claims);
}

Excerpt excerpt_of(const Sheet *sheet, size_t most) {
    Excerpt excerpt = {0};
    SheetRows rest = {0};
    VEC_EACH (column, sheet->columns)
        if (shows_column(sheet, column, column_index))
            vec_push(&excerpt.columns, (ShownColumn){column, column_index, 0});
    choose_rows(sheet, most, &excerpt.rows, &rest);
    excerpt.left_out = rest.len;
    if (rest.len)
        vec_push(&excerpt.rows, sum_of(sheet, &rest, &excerpt));
    vec_free(&rest);
    return excerpt;
}

static bool is_listed(const char *list, Str name) {
    for (Str rest = str_of(list), item; str_split(&rest, ' ', &item);)
        if (item.len && str_eq(item, name))
            return true;
    return false;
}

typedef enum { SOURCE_PLACE, KEY_PLACE, GAIN_PLACE, COST_PLACE, OTHER_PLACE, HOST_PLACE, PLACE_COUNT } ColumnPlace;

static ColumnPlace place_of(const Column *column, bool is_in_key, const char *cost) {
    if (column->role >= ROLE_SOURCE_ID)
        return column->role == ROLE_SOURCE_HOST ? HOST_PLACE : SOURCE_PLACE;
    if (is_in_key || !*cost)
        return KEY_PLACE;
    if (column->is_gain || str_is(column->name, "Status"))
        return GAIN_PLACE;
    return is_listed(cost, column->name) || column->type == TYPE_PERCENT ? COST_PLACE : OTHER_PLACE;
}

void excerpt_lead_with_cost(Excerpt *excerpt, const char *cost) {
    ShownColumns ordered = {0};
    for (ColumnPlace place = 0; place < PLACE_COUNT; place++) {
        bool is_in_key = true;
        FOR_EACH (shown, excerpt->columns) {
            is_in_key &= shown.column->type <= TYPE_ID || str_is(shown.column->name, "Bytes");
            if (place_of(shown.column, is_in_key, cost) == place)
                vec_push(&ordered, shown);
        }
    }
    vec_free(&excerpt->columns);
    excerpt->columns = ordered;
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

Str excerpt_spell(Excerpt *excerpt, Str cell, const Column *column, size_t name_width) {
    ColumnType type = column->type;
    Buf *out = &excerpt->text;
    double value = strtod(cell.at, NULL);
    out->len = 0;
    if (column->is_gain && value != 0)
        buf_add_char(out, value > 0 ? '+' : '-');
    if (type_is_text(type))
        human_add_name(out, cell, type == TYPE_NAME ? name_width : MOST_TEXT);
    else if (!cell.len || type == TYPE_ID)
        buf_add_str(out, str_starts(cell, "-") ? STR("") : cell);
    else if (type == TYPE_NANOSECONDS || type == TYPE_MEAN_NANOSECONDS)
        human_add_time(out, column->is_gain ? fabs(value) : value);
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
