/* Arrays that may outgrow memory. They are cut into pages, and past a budget the pages that were used least lately go
 * to a spill file. Walking an array, or searching near the last place, stays fast.
 *
 * Code that uses these arrays needs no checks, if it asks pager_ok() before it believes its result. A page that cannot
 * be written stays in memory. One that cannot be read back is lost as memory would be, and ends the process. */
#pragma once

#include "base/arena.h"
#include "io/sorter.h"
#include "io/spill.h"

#define PAGE_ITEMS 256

typedef struct {
    char *bytes;     /* NULL while it is not in memory */
    uint64_t offset; /* in the spill file, if it `is_stored` */
    uint32_t size;
    bool is_stored, is_changed, is_used;
} ArrayPage;

/* Owns the pages of any number of arrays. All zeros but for `budget` is empty. */
typedef struct {
    size_t budget; /* for the pages and for sorting, together */
    size_t held;
    VEC(ArrayPage *) in_memory;
    size_t hand; /* the next of those to consider for the spill file */
    Arena arena;
    Buf scratch; /* for sorting */
    Spill spill;
    Error error;
} Pager;

bool pager_ok(const Pager *pager, Error *error);
void pager_free(Pager *pager);

typedef struct {
    Pager *pager;
    VEC(ArrayPage *) list;
} Pages;

/* All zeros but for `pages.pager` is empty. Setting `len` to 0 empties it, and keeps its pages for reuse. */
#define PAGED(type)                                                                                                    \
    struct {                                                                                                           \
        Pages pages;                                                                                                   \
        size_t len;                                                                                                    \
        type *item; /* only its type is used */                                                                        \
    }

void pages_add(Pages *pages, size_t item_size);
void page_load(Pager *pager, ArrayPage *page);
void pages_sort(Pages *pages, size_t count, size_t item_size, SortKey (*key_of)(const void *item));

static inline void *pages_item(const Pages *pages, size_t index, size_t item_size, bool changes) {
    ArrayPage *page = pages->list.at[index / PAGE_ITEMS];
    if (UNLIKELY(!page->bytes))
        page_load(pages->pager, page);
    page->is_used = true;
    page->is_changed |= changes;
    return page->bytes + index % PAGE_ITEMS * item_size;
}

static inline void pages_append(Pages *pages, size_t *count, const void *item, size_t item_size) {
    if (UNLIKELY(*count == pages->list.len * PAGE_ITEMS))
        pages_add(pages, item_size);
    memcpy(pages_item(pages, (*count)++, item_size, true), item, item_size);
}

/* These two give a pointer that lasts only until the next use of any array of the same pager. */
#define paged_at(array, index)                                                                                         \
    ((const __typeof__(*(array)->item) *)pages_item(&(array)->pages, index, sizeof *(array)->item, false))
#define paged_edit(array, index)                                                                                       \
    ((__typeof__((array)->item))pages_item(&(array)->pages, index, sizeof *(array)->item, true))
/* `from` points to the item to copy, which must not lie in a paged array. */
#define paged_push(array, from) pages_append(&(array)->pages, &(array)->len, 1 ? (from) : (array)->item, sizeof *(from))
/* A stable sort. It costs little if the items are in order already. */
#define paged_sort(array, key_of) pages_sort(&(array)->pages, (array)->len, sizeof *(array)->item, key_of)
#define paged_free(array) vec_free(&(array)->pages.list)

/* Sets `low`, a variable, to the first index from there to `high` whose `member` is over `value`, or else to `high`. */
#define PAGED_SEARCH(low, high, array, member, value)                                                                  \
    for (size_t search_end = (high); (low) < search_end;) {                                                            \
        size_t search_middle = (low) + (search_end - (low)) / 2;                                                       \
        if (paged_at(array, search_middle)->member > (value))                                                          \
            search_end = search_middle;                                                                                \
        else                                                                                                           \
            (low) = search_middle + 1;                                                                                 \
    }
