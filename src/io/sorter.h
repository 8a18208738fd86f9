/* A stable sort of records that spills sorted runs to disk past its memory budget. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef struct {
    uint64_t part[3];
} SortKey;

static inline bool sort_key_eq(SortKey a, SortKey b) {
    return !memcmp(&a, &b, sizeof a);
}

static inline bool sort_key_less(const SortKey *a, const SortKey *b) {
    if (a->part[0] != b->part[0])
        return a->part[0] < b->part[0];
    return a->part[1] != b->part[1] ? a->part[1] < b->part[1] : a->part[2] < b->part[2];
}

/* A key part that sorts as the signed value does. */
static inline uint64_t sort_signed(int64_t value) {
    return (uint64_t)value ^ (uint64_t)1 << 63;
}

typedef struct {
    SortKey key;
    Str bytes; /* aligned to 8, and valid until the sorter moves on */
} Sorted;

/* Sorts records that are in memory. `spare` must have room for half of them. */
void sort_records(Sorted *records, size_t count, Sorted *spare);

typedef struct Sorter Sorter;

Sorter *sorter_new(size_t budget);
/* The budget that is fastest where at least `bytes` will be added. If they must spill anyway, a small one is, since its
 * memory stays in the CPU's cache. */
size_t sorter_best_budget(size_t budget, uint64_t bytes);
bool sorter_add(Sorter *sorter, SortKey key, Str bytes, Error *error);
/* Records can also be packed on any thread, and then added at once: append a record's bytes to `packed` between the
 * calls of the first two functions. All records of one sorter must be added in the same way. */
size_t sorter_begin_record(Buf *packed, SortKey key);
void sorter_end_record(Buf *packed, size_t begun);
bool sorter_add_packed(Sorter *sorter, Str packed, Error *error);
/* Ends the adding and moves to the first record. May be called again to read once more. */
bool sorter_start(Sorter *sorter, Error *error);
/* The current record, or NULL after the last. */
const Sorted *sorter_peek(const Sorter *sorter);
bool sorter_next(Sorter *sorter, Error *error);
void sorter_free(Sorter *sorter);
