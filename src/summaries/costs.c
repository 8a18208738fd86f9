#include "summaries/costs.h"

#include "model/human.h"
#include "table/stats.h"

size_t rows_with_cell(const Sheet *sheet, const char *column) {
    size_t count = 0;
    VEC_EACH (row, sheet->rows)
        count += sheet_cell(sheet, row, str_of(column)).len > 0;
    return count;
}

Str cost_cell(const Sheet *sheet, const SheetRow *row, SummaryKind kind) {
    Str largest = STR("");
    for (Str rest = str_of(summary_kinds[kind]->cost_column), column; str_split(&rest, ' ', &column);) {
        Str cell = sheet_cell(sheet, row, column);
        largest = !largest.len || strtold(cell.at, NULL) > strtold(largest.at, NULL) ? cell : largest;
    }
    return largest;
}

static bool is_listed(Str list, Str column) {
    for (Str rest = list, choices; str_split(&rest, ' ', &choices);)
        for (Str name; str_split(&choices, '|', &name);)
            if (name.len && str_eq(name, column))
                return true;
    return false;
}

bool is_key_column(SummaryKind kind, Str column) {
    return is_listed(key_columns_of(kind), column);
}

bool is_cost_column(SummaryKind kind, Str column) {
    return is_listed(str_of(summary_kinds[kind]->cost_column), column);
}

uint32_t sources_add(Names *sources, int64_t rank, int64_t id) {
    Buf name = {0};
    buf_printf(&name, "%s %lld", rank < 0 ? "source" : "rank", (long long)(rank < 0 ? id : rank));
    size_t length = name.len;
    for (unsigned times = 2; !names_add_new(sources, buf_str(&name)); times++) {
        name.len = length;
        buf_printf(&name, " (#%u)", times);
    }
    buf_free(&name);
    return names_count(sources) - 1;
}

/* An editor may have padded a saved name, or made its spaces unbreakable. A profiler's ending, such as .kd, is left
 * off. */
static void add_to_key(Buf *key, Str name) {
    size_t start = key->len;
    while (name.len) {
        bool is_blank = str_strip_prefix(&name, "\u00a0") || str_strip_prefix(&name, " ");
        if (!is_blank || key->len > start)
            buf_add(key, is_blank ? " " : name.at, 1);
        name = str_from(name, !is_blank);
    }
    key->len = start + kernel_stem(str_from(buf_str(key), start)).len;
    buf_add_char(key, 0);
}

static void spell_key(const Sheet *sheet, const SheetRow *row, SummaryKind kind, Buf *key) {
    for (Str rest = key_columns_of(kind), choices; str_split(&rest, ' ', &choices);) {
        Str cell = STR("-1");
        for (Str name; str_is(cell, "-1") && str_split(&choices, '|', &name);)
            cell = name.len ? sheet_cell(sheet, row, name) : STR("");
        add_to_key(key, cell);
    }
}

static uint32_t source_of(Costs *costs, IntMap *known, const Sheet *sheet, const SheetRow *row) {
    int64_t id = int_or(sheet_cell(sheet, row, column_for(ROLE_SOURCE_ID).name), -1),
            rank = int_or(sheet_cell(sheet, row, column_for(ROLE_SOURCE_RANK).name), -1);
    if (!intmap_get(known, (uint64_t)id))
        intmap_put(known, (uint64_t)id, 1 + sources_add(&costs->sources, rank, id));
    return (uint32_t)intmap_get(known, (uint64_t)id) - 1;
}

static void add_row(Costs *costs, KeyedCost *entry, const Sheet *sheet, const SheetRow *row, SummaryKind kind) {
    Str cell = cost_cell(sheet, row, kind);
    Wide calls = 1, total = 0;
    if (summary_has_column(kind, "Calls"))
        parse_wide(sheet_cell(sheet, row, STR("Calls")), &calls);
    long double sum = summary_kinds[kind]->cost_is_mean ? strtold(cell.at, NULL) * (long double)calls
                      : parse_wide(cell, &total)        ? (long double)total
                                                        : 0;
    entry->is_measured |= cell.len > 0;
    entry->cost.is_waiting |= row->cost.is_waiting;
    entry->cost.calls += calls;
    entry->cost.total += total;
    entry->cost.ahead += MIN(row->cost.ahead, total);
    entry->sum += sum;
    costs->calls += calls;
    costs->sum += sum;
}

void costs_of_sheet(Costs *costs, const Sheet *sheet, SummaryKind kind, bool by_source) {
    IntMap known = {0};
    Buf key = {0};
    VEC_EACH (row, sheet->rows) {
        if (str_is(sheet_cell(sheet, row, STR("Status")), "vanished") ||
            str_is(sheet_cell(sheet, row, STR("Calls")), "0")) {
            vec_push(&costs->of_rows, NOT_FOUND);
            continue;
        }
        uint32_t source = by_source ? source_of(costs, &known, sheet, row) : NOT_FOUND;
        key.len = 0;
        spell_key(sheet, row, kind, &key);
        buf_add_str(&key, by_source ? names_get(&costs->sources, source) : STR(""));
        uint32_t number = names_add(&costs->keys, buf_str(&key));
        if (number == costs->list.len)
            vec_push(&costs->list,
                     (KeyedCost){.cost.name = sheet_cell(sheet, row, STR("Name")), .row = row_index, .source = source});
        vec_push(&costs->of_rows, number);
        add_row(costs, &costs->list.at[number], sheet, row, kind);
    }
    intmap_free(&known);
    buf_free(&key);
}

const KeyedCost *costs_find(const Costs *costs, const Costs *other, const KeyedCost *entry) {
    uint32_t number = names_find(&costs->keys, names_get(&other->keys, (uint32_t)(entry - other->list.at)));
    return number == NOT_FOUND ? NULL : &costs->list.at[number];
}

void costs_free(Costs *costs) {
    names_free(&costs->keys);
    names_free(&costs->sources);
    vec_free(&costs->list);
    vec_free(&costs->of_rows);
}

void add_growth(Buf *out, double now, double before) {
    human_add_time(out, now);
    if (before > 0 && now != before)
        buf_printf(out, ", %s %.1f%% from ", now > before ? "up" : "down",
                   100 * (now > before ? now - before : before - now) / before);
    else
        buf_add_text(out, ", against ");
    human_add_time(out, before);
}
