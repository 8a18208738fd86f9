#include "formats/common/row_index.h"

void row_index_add(RowIndex *index, int64_t key, int64_t row) {
    if (key < 0 || row < 0)
        return;
    RowRun *last = index->len ? &index->at[index->len - 1] : NULL;
    if (last && key - last->key == last->length && row - last->row == last->length)
        last->length++;
    else
        vec_push(index, (RowRun){key, row, 1});
}

static int compare_runs(const void *a, const void *b) {
    const RowRun *x = a, *y = b;
    return x->key != y->key ? ORDER(x->key, y->key) : ORDER(x->row, y->row);
}

void row_index_sort(RowIndex *index) {
    vec_sort(index, compare_runs);
}

bool row_index_find(const RowIndex *index, int64_t key, int64_t *row) {
    size_t low = 0, high = index->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->at[middle].key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    const RowRun *run = low ? &index->at[low - 1] : NULL;
    if (!run || key - run->key >= run->length)
        return false;
    *row = run->row + (key - run->key);
    return true;
}
