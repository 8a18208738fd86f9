#include "summaries/summariser.h"

#define AS_POINTER(constant, definition) &definition,
const SummaryDefinition *const summary_kinds[SUMMARY_COUNT] = {EACH_SUMMARY(AS_POINTER)};

void *groups_find(Groups *groups, const SummaryContext *context, const Source *source, uint32_t name) {
    uint64_t key = (context->by_source ? (uint64_t)source->id << 32 : 0) | name;
    uint64_t known = intmap_get(&groups->numbers, key);
    if (known)
        return groups_at(groups, known - 1);
    Group *group = memset(buf_reserve(&groups->totals, groups->size), 0, groups->size);
    *group = (Group){context->by_source ? source : NULL, name, context->labels.list.at[name].text};
    groups->totals.len += groups->size;
    intmap_put(&groups->numbers, key, ++groups->count);
    return group;
}

int groups_order(const Group *a, const Group *b, int order) {
    return a->source != b->source ? ORDER(a->source->id, b->source->id)
           : order                ? order
                                  : str_compare_natural(a->text, b->text);
}

void groups_sort(Groups *groups, int (*compare)(const void *, const void *)) {
    if (groups->count)
        qsort(groups->totals.at, groups->count, groups->size, compare);
}

size_t groups_run_end(const Groups *groups, size_t first) {
    const Source *source = ((const Group *)groups_at(groups, first))->source;
    while (first < groups->count && ((const Group *)groups_at(groups, first))->source == source)
        first++;
    return first;
}

void groups_free(Groups *groups) {
    buf_free(&groups->totals);
    intmap_free(&groups->numbers);
}

void context_begin_sheet(const SummaryContext *context, Sheet *sheet, const char *title, const Column *columns,
                         size_t count) {
    sheet->title = title;
    sheet_add_columns(sheet, columns, count);
    if (!context->by_source)
        return;
    VEC_EACH (column, sheet->columns)
        column->adds &= column->type != TYPE_PERCENT;
    sheet_add_source_columns(sheet);
}

SheetRow *context_begin_row(const SummaryContext *context, Sheet *sheet, const Group *group, size_t place) {
    SheetRow *row = sheet_add_row(sheet);
    row->hidden = place >= context->top;
    sheet_put(sheet, group->text);
    return row;
}
