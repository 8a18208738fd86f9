#include "io/paged.h"

/* However small the budget is. */
#define FEWEST_IN_MEMORY 16
/* Sorting and the pages each get one part in this many of the budget. The rest covers what the allocator holds back. */
#define SORTING_SHARE 4
#define PAGES_SHARE 2

static bool store(Pager *pager, ArrayPage *page) {
    if (!page->is_stored)
        page->offset = pager->spill.size;
    page->is_stored = true;
    page->is_changed = !spill_write_at(&pager->spill, page->offset, (Str){page->bytes, page->size}, &pager->error);
    return !page->is_changed;
}

/* The hand goes round, and spares a page once if it was used since the hand last passed. */
static void make_room(Pager *pager) {
    size_t most = pager->budget / PAGES_SHARE;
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
        end_process(pager->error.text);
    pager->held += page->size;
    vec_push(&pager->in_memory, page);
}

void pages_add(Pages *pages, size_t item_size) {
    ArrayPage *page = arena_new(&pages->pager->arena, 1, sizeof *page);
    page->size = (uint32_t)(item_size * PAGE_ITEMS);
    vec_push(&pages->list, page);
}

static size_t sorting_bytes(size_t item_size) {
    return item_size + sizeof(Sorted) * 3 / 2;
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

/* Its scratch space is kept, since fresh memory costs more than the sorting does. */
static void sort_in_memory(Pages *pages, size_t count, size_t item_size, SortKey (*key_of)(const void *item)) {
    Buf *scratch = &pages->pager->scratch;
    if (scratch->cap < count * sorting_bytes(item_size))
        buf_free(scratch);
    Sorted *records = (void *)buf_reserve(scratch, count * sorting_bytes(item_size)), *spare = records + count;
    char *copy = (char *)(spare + count / 2);
    for (size_t first = 0; first < count; first += PAGE_ITEMS)
        memcpy(copy + first * item_size, pages_item(pages, first, item_size, false),
               MIN(count - first, PAGE_ITEMS) * item_size);
    for (size_t i = 0; i < count; i++)
        records[i] = (Sorted){key_of(copy + i * item_size), {copy + i * item_size, item_size}};
    sort_records(records, count, spare);
    for (size_t i = 0; i < count; i++)
        if (records[i].bytes.at != copy + i * item_size)
            memcpy(pages_item(pages, i, item_size, true), records[i].bytes.at, item_size);
}

void pages_sort(Pages *pages, size_t count, size_t item_size, SortKey (*key_of)(const void *item)) {
    Error *error = &pages->pager->error;
    if (error->kind || is_sorted(pages, count, item_size, key_of))
        return;
    size_t budget = pages->pager->budget / SORTING_SHARE;
    if (count <= budget / sorting_bytes(item_size)) {
        sort_in_memory(pages, count, item_size, key_of);
        return;
    }
    buf_free(&pages->pager->scratch);
    Sorter *sorter = sorter_new(budget);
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
    buf_free(&pager->scratch);
    spill_free(&pager->spill);
}
