#include "io/paged.h"

/* However small the budget is. */
#define FEWEST_IN_MEMORY 16
/* Sorting gets one part in this many of the budget. */
#define SORTING_SHARE 3

static bool store(Pager *pager, ArrayPage *page) {
    if (!page->is_stored)
        page->offset = pager->spill.size;
    page->is_stored = true;
    page->is_changed = !spill_write_at(&pager->spill, page->offset, (Str){page->bytes, page->size}, &pager->error);
    return !page->is_changed;
}

/* The hand goes round, and spares a page once if it was used since the hand last passed. */
static void make_room(Pager *pager) {
    size_t most = pager->budget - pager->budget / SORTING_SHARE;
    while (pager->held > most && pager->in_memory.len > FEWEST_IN_MEMORY && !pager->error.kind) {
        pager->hand = (pager->hand + 1) % pager->in_memory.len;
        ArrayPage *page = pager->in_memory.at[pager->hand];
        if (page->is_used) {
            page->is_used = false;
        } else if (!page->is_changed || store(pager, page)) {
            free(page->bytes);
            page->bytes = NULL;
            pager->held -= page->size;
            pager->in_memory.at[pager->hand] = pager->in_memory.at[--pager->in_memory.len];
        }
    }
}

void page_load(Pager *pager, ArrayPage *page) {
    make_room(pager);
    page->bytes = mem_resize(NULL, page->size);
    if (page->is_stored && !spill_read_at(&pager->spill, page->offset, page->bytes, page->size, &pager->error))
        memset(page->bytes, 0, page->size);
    pager->held += page->size;
    vec_push(&pager->in_memory, page);
}

void pages_add(Pages *pages, size_t item_size) {
    ArrayPage *page = arena_new(&pages->pager->arena, 1, sizeof *page);
    page->size = (uint32_t)(item_size * PAGE_ITEMS);
    vec_push(&pages->list, page);
}

static bool is_sorted(const Pages *pages, size_t count, size_t item_size, SortKey (*key_of)(const void *item)) {
    SortKey last = {{0}};
    for (size_t i = 0; i < count; i++) {
        SortKey key = key_of(pages_item(pages, i, item_size, false));
        if (sort_key_less(&key, &last))
            return false;
        last = key;
    }
    return true;
}

void pages_sort(Pages *pages, size_t count, size_t item_size, SortKey (*key_of)(const void *item)) {
    Error *error = &pages->pager->error;
    if (error->kind || is_sorted(pages, count, item_size, key_of))
        return;
    Sorter *sorter = sorter_new(pages->pager->budget / SORTING_SHARE);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *item = pages_item(pages, i, item_size, false);
        ok = sorter_add(sorter, key_of(item), (Str){item, item_size}, error);
    }
    ok = ok && sorter_start(sorter, error);
    for (size_t i = 0; ok && i < count; i++) {
        memcpy(pages_item(pages, i, item_size, true), sorter_peek(sorter)->bytes.at, item_size);
        ok = sorter_next(sorter, error);
    }
    sorter_free(sorter);
}

bool pager_ok(const Pager *pager, Error *error) {
    if (pager->error.kind)
        *error = pager->error;
    return !pager->error.kind;
}

void pager_free(Pager *pager) {
    FOR_EACH (page, pager->in_memory)
        free(page->bytes);
    vec_free(&pager->in_memory);
    arena_free(&pager->arena);
    spill_free(&pager->spill);
}
