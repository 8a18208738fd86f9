#include "summaries/summariser.h"

#include "syntax/json_text.h"

uint32_t context_name(Context *context, Str name) {
    /* As in PyTorch's own tables; otherwise no step would match a baseline's. */
    name = str_starts(name, "ProfilerStep#") ? STR("ProfilerStep*") : name;
    uint32_t number = names_add(&context->stems, kernel_stem(name));
    if (number == context->labels.len)
        vec_push(&context->labels, (Label){arena_copy(&context->stems.text, name), kernel_is_collective(name),
                                           str_contains(name, "GraphLaunch")});
    return number;
}

uint32_t context_name_of(Context *context, const Work *work) {
    bool is_cell = work->row != NULL;
    Str spelled = is_cell ? row_name(work->row) : work->event->name;
    uint32_t number = names_add(&context->spellings[is_cell], spelled);
    if (number == context->by_spelling[is_cell].len)
        vec_push(&context->by_spelling[is_cell],
                 context_name(context, (is_cell ? cell_value : json_unescape)(spelled, context->scratch)));
    return context->by_spelling[is_cell].at[number];
}

void context_free(Context *context) {
    for (int i = 0; i < 2; i++) {
        names_free(&context->spellings[i]);
        vec_free(&context->by_spelling[i]);
    }
    names_free(&context->stems);
    vec_free(&context->labels);
}

void *groups_find(Groups *groups, const Context *context, const Source *source, uint32_t name) {
    uint64_t key = (context->by_source ? (uint64_t)source->id << 32 : 0) | name;
    uint64_t known = intmap_get(&groups->numbers, key);
    if (known)
        return groups_at(groups, known - 1);
    Group *group = memset(buf_reserve(&groups->totals, groups->size), 0, groups->size);
    *group = (Group){context->by_source ? source : NULL, name, context_label(context, name)->text};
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

void context_begin_sheet(const Context *context, Sheet *sheet, const char *title, const SheetColumn *columns,
                         size_t count) {
    sheet->title = title;
    sheet_add_columns(sheet, columns, count);
    if (!context->by_source)
        return;
    VEC_EACH (column, sheet->columns)
        column->adds &= column->show != SHOW_SHARE;
    sheet_add_source_columns(sheet);
}

SheetRow *context_begin_row(const Context *context, Sheet *sheet, const Group *group, size_t place) {
    SheetRow *row = sheet_add_row(sheet);
    row->hidden = place >= context->top;
    sheet_put(sheet, group->text);
    return row;
}
