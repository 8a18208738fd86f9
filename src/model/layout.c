#include "model/layout.h"

const Layout *layouts_recall(Layouts *pool, Str key) {
    lock_take(&pool->lock);
    uint32_t number = names_find(&pool->keys, key);
    const Layout *layout = number == NOT_FOUND ? NULL : pool->by_key.at[number];
    lock_release(&pool->lock);
    return layout;
}

void layouts_remember(Layouts *pool, Str key, const Layout *layout) {
    lock_take(&pool->lock);
    if (names_add_new(&pool->keys, key))
        vec_push(&pool->by_key, layout);
    lock_release(&pool->lock);
}

static const Layout *keep(Layouts *pool, const Layout *draft) {
    Layout *layout = arena_alloc(&pool->arena, sizeof *layout);
    Column *columns = arena_alloc(&pool->arena, draft->count * sizeof *columns);
    *layout = (Layout){.dialect = draft->dialect,
                       .table = draft->table,
                       .route = draft->route,
                       .count = draft->count,
                       .columns = columns,
                       .number = pool->count++};
    memset(layout->at, 0xff, sizeof layout->at);
    for (uint32_t i = 0; i < draft->count; i++) {
        Column *column = &columns[i];
        *column = draft->columns[i];
        column->name = arena_copy(&pool->arena, column->name);
        column->native = str_eq(column->name, column->native) ? column->name : arena_copy(&pool->arena, column->native);
        if (column->role >= ROLE_ID && layout_has(layout, column->role))
            column->role = ROLE_OTHER;
        if (!layout_has(layout, column->role))
            layout->at[column->role] = i;
        layout->counters += column->role == ROLE_COUNTER;
        layout->counter_hash += column->role == ROLE_COUNTER ? str_hash(column->name, 0) : 0;
    }
    for (size_t i = 0; i < VITAL_COUNTERS; i++)
        layout->vital[i] = layout_find(layout, vital_counter(i));
    return layout;
}

const Layout *layouts_add(Layouts *pool, const Layout *draft) {
    /* The key starts with a NUL, which no remembered text does. */
    Buf key = {0};
    buf_printf(&key, "%c%s %d %d", 0, draft->dialect, draft->table, draft->route);
    for (const Column *column = draft->columns; column < draft->columns + draft->count; column++) {
        buf_add(&key, (char[]){0, (char)column->role, (char)column->type}, 3);
        buf_add_str(&key, column->name);
        buf_add_char(&key, 0);
        buf_add_str(&key, column->native);
    }
    lock_take(&pool->lock);
    uint32_t number = names_add(&pool->keys, buf_str(&key));
    if (number == pool->by_key.len)
        vec_push(&pool->by_key, keep(pool, draft));
    const Layout *layout = pool->by_key.at[number];
    lock_release(&pool->lock);
    buf_free(&key);
    return layout;
}

void layouts_free(Layouts *pool) {
    names_free(&pool->keys);
    vec_free(&pool->by_key);
    arena_free(&pool->arena);
}
