/* Maps keys to row ids, in place of an index that a database lacks. Where both count up by one, as they mostly do, a
 * whole run takes one entry. All zeros is empty. */
#pragma once

#include "base/mem.h"

typedef struct {
    int64_t key, row, length;
} RowRun;

typedef VEC(RowRun) RowIndex;

/* A negative key or row is left out. */
void row_index_add(RowIndex *index, int64_t key, int64_t row);
/* Call it after the last row_index_add(), and before the first row_index_find(). */
void row_index_sort(RowIndex *index);
bool row_index_find(const RowIndex *index, int64_t key, int64_t *row);

/* The ids of some rows' first and last, and how many they are. All zeros is none. */
typedef struct {
    int64_t first, last;
    uint64_t count;
} RowRange;

/* Ids must come in rising order. */
static inline void row_range_add(RowRange *range, int64_t id) {
    range->first = range->count++ ? range->first : id;
    range->last = id;
}
