#include "summaries/summariser.h"

#include "options/settings.h"

#define AS_POINTER(constant, definition) &definition,
const SummaryDefinition *const summary_kinds[SUMMARY_COUNT] = {EACH_SUMMARY(AS_POINTER)};

static SummaryGroup *group_at(const Summariser *summariser, size_t number) {
    return (SummaryGroup *)(void *)(summariser->groups.at + number * summariser->definition->group_size);
}

void *summariser_group(Summariser *summariser, const Source *source, uint32_t label) {
    return summariser_group_as(summariser, source, label, label);
}

void *summariser_group_as(Summariser *summariser, const Source *source, uint32_t number, uint32_t label) {
    const SummaryContext *context = summariser->context;
    uint64_t key = (context->by_source ? (uint64_t)source->id << 32 : 0) | number;
    uint64_t known = intmap_get(&summariser->group_numbers, key);
    if (known)
        return group_at(summariser, known - 1);
    size_t size = summariser->definition->group_size;
    SummaryGroup *group = memset(buf_reserve(&summariser->groups, size), 0, size);
    group->cost.name = context->labels.list.at[label].text;
    group->cost.is_waiting = context->labels.list.at[label].is_collective;
    group->number = number;
    group->label = label;
    group->source = context->by_source ? source : NULL;
    summariser->groups.len += size;
    intmap_put(&summariser->group_numbers, key, ++summariser->group_count);
    return group;
}

void group_add_row(const SummaryGroup *group, Sheet *sheet) {
    SheetRow *row = sheet_add_row(sheet);
    Str *name = sheet->next = &row->cells[columns_index(&sheet->columns, "Name")];
    (group->source ? sheet_put_shared : sheet_put)(sheet, group->cost.name);
    row->hidden = group->hidden;
    row->cost = group->cost;
    row->cost.name = *name;
    if (!group->source)
        return;
    uint32_t first = columns_index(&sheet->columns, role_column(ROLE_SOURCE_ID));
    sheet->next = &row->cells[first];
    row->source = group->source->id;
    if (sheet->rows.len > 1 && row[-1].source == row->source && row[-1].cells[first].len)
        memcpy(sheet->next, &row[-1].cells[first], (ROLE_SOURCE_FILE - ROLE_SOURCE_ID + 1) * sizeof(Str));
    else
        sheet_put_source(sheet, group->source);
    sheet->next = name + 1;
}

static int compare_groups(const void *a, const void *b, void *summariser) {
    const SummaryDefinition *definition = ((const Summariser *)summariser)->definition;
    const SummaryGroup *x = a, *y = b;
    int order = x->source != y->source ? ORDER(x->source->id, y->source->id) : ORDER(y->cost.total, x->cost.total);
    order = !order && definition->break_tie ? definition->break_tie(a, b) : order;
    return order ? order : str_compare_natural(x->cost.name, y->cost.name);
}

static void add_groups(Summariser *summariser, Sheet *sheet) {
    size_t count = summariser->group_count;
    if (count)
        qsort_r(summariser->groups.at, count, summariser->definition->group_size, compare_groups, summariser);
    for (size_t first = 0, end = 0; first < count; first = end) {
        Wide whole = 0;
        while (end < count && group_at(summariser, end)->source == group_at(summariser, first)->source)
            whole += group_at(summariser, end++)->cost.total;
        for (size_t i = first; i < end; i++) {
            SummaryGroup *group = group_at(summariser, i);
            group->whole = whole;
            group->hidden = i - first >= summariser->context->top;
            summariser->definition->add_rows(summariser, group, sheet);
        }
    }
}

static int compare_costs(const void *a, const void *b, void *by_source) {
    const SheetRow *x = *(SheetRow *const *)a, *y = *(SheetRow *const *)b;
    if (*(const bool *)by_source && x->source != y->source)
        return ORDER(x->source, y->source);
    return x->cost.total != y->cost.total ? ORDER(y->cost.total, x->cost.total) : ORDER(x, y);
}

void summariser_hide_past_top(const Summariser *summariser, Sheet *sheet) {
    bool by_source = summariser->context->by_source;
    if (sheet->rows.len <= summariser->context->top)
        return;
    SheetRow **rows = mem_new(sheet->rows.len, sizeof(SheetRow *));
    VEC_EACH (row, sheet->rows)
        rows[row_index] = row;
    qsort_r((void *)rows, sheet->rows.len, sizeof(SheetRow *), compare_costs, &by_source);
    for (size_t i = 0, first = 0; i < sheet->rows.len; i++) {
        first = by_source && rows[i]->source != rows[first]->source ? i : first;
        rows[i]->hidden = i - first >= summariser->context->top;
    }
    free((void *)rows);
}

bool summariser_finish(Summariser *summariser, Summaries *summaries) {
    const SummaryDefinition *definition = summariser->definition;
    Sheet *sheet = &summaries->sheets[summariser->kind];
    sheet->title = definition->title;
    if (definition->is_by_source)
        sheet_add_source_columns(sheet);
    sheet_add_columns(sheet, definition->columns, definition->column_count);
    if (summariser->context->by_source && !definition->is_by_source) {
        /* Shares of different sources do not add up to anything. */
        VEC_EACH (column, sheet->columns)
            column->adds &= column->type != TYPE_PERCENT;
        sheet_add_source_columns(sheet);
    }
    if (definition->settle)
        definition->settle(summariser);
    add_groups(summariser, sheet);
    bool has_cost = !definition->no_cost_note;
    for (size_t i = 0; !has_cost && i < sheet->rows.len; i++)
        has_cost = sheet->rows.at[i].cells[columns_index(&sheet->columns, definition->cost_column)].len > 0;
    if (!has_cost)
        names_add(&sheet->notes, str_of(definition->no_cost_note));
    /* A page of the profiler's stats has only the summaries that they give. */
    if (!sheet->rows.len && summariser->context->plan->settings->is_page &&
        plan_sums_up_stats(summariser->context->plan))
        sheet->title = NULL;
    return !definition->finish || definition->finish(summariser, sheet, summaries);
}

void summariser_free(Summariser *summariser) {
    if (summariser->definition->free)
        summariser->definition->free(summariser);
    buf_free(&summariser->groups);
    intmap_free(&summariser->group_numbers);
    free(summariser);
}
