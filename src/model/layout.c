#include "model/layout.h"

const char *role_column(Role role) {
    static const char *const names[ROLE_COUNT] = {
        [ROLE_START] = "Start_Timestamp",
        [ROLE_END] = "End_Timestamp",
        [ROLE_DURATION] = "DurationNs",
        [ROLE_PID] = "PID",
        [ROLE_TID] = "TID",
        [ROLE_GUID] = "Guid",
        [ROLE_GPU] = "GPU_ID",
        [ROLE_AGENT] = "Agent_Id",
        [ROLE_FROM_AGENT] = "Source_Agent_Id",
        [ROLE_TO_AGENT] = "Destination_Agent_Id",
        [ROLE_QUEUE] = "Queue_ID",
        [ROLE_STREAM] = "Stream_ID",
        [ROLE_CORRELATION] = "Correlation_ID",
        [ROLE_KERNEL_ID] = "Kernel_ID",
        [ROLE_GRID] = "Grid_Size",
        [ROLE_GRID_X] = "Grid_Size_X",
        [ROLE_GRID_Y] = "Grid_Size_Y",
        [ROLE_GRID_Z] = "Grid_Size_Z",
        [ROLE_WORKGROUP] = "Workgroup_Size",
        [ROLE_WORKGROUP_X] = "Workgroup_Size_X",
        [ROLE_WORKGROUP_Y] = "Workgroup_Size_Y",
        [ROLE_WORKGROUP_Z] = "Workgroup_Size_Z",
        [ROLE_COUNTER_NAME] = "Counter_Name",
        [ROLE_COUNTER_VALUE] = "Counter_Value",
        [ROLE_ARGS] = "Args",
        [ROLE_SOURCE_ID] = "Source_ID",
        [ROLE_SOURCE_HOST] = "Source_Host",
        [ROLE_SOURCE_RANK] = "Source_Rank",
        [ROLE_SOURCE_PID] = "Source_PID",
        [ROLE_SOURCE_FILE] = "Source_File",
        [ROLE_SOURCE_DISPATCH] = "Source_Dispatch_ID",
        [ROLE_SOURCE_PASS] = "Source_Pass",
    };
    return names[role];
}

uint32_t layout_find(const Layout *layout, const char *name) {
    for (uint32_t i = 0; i < layout->count; i++)
        if (str_is(layout->columns[i].name, name))
            return i;
    return NO_COLUMN;
}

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
        buf_add(&key, (char[]){0, (char)column->role, (char)column->numeric}, 3);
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

static Str key_for(ColumnSet *set, Str name, uint32_t occurrence) {
    set->key.len = 0;
    buf_add_str(&set->key, name);
    buf_add(&set->key, &occurrence, sizeof occurrence);
    return buf_str(&set->key);
}

uint32_t columns_claim(ColumnSet *set, Column column) {
    for (uint32_t occurrence = 0;; occurrence++) {
        uint32_t number = names_add(&set->keys, key_for(set, column.name, occurrence));
        if (number == set->list.len) {
            bool same = str_eq(column.native, column.name);
            column.name = str_head(names_get(&set->keys, number), column.name.len);
            column.native = same ? column.name : column.native;
            vec_push(&set->list, column);
            vec_push(&set->claimed_in, set->round);
            return number;
        }
        if (set->claimed_in.at[number] != set->round) {
            set->claimed_in.at[number] = set->round;
            return number;
        }
    }
}

uint32_t columns_find(ColumnSet *set, Str name) {
    return names_find(&set->keys, key_for(set, name, 0));
}

void columns_free(ColumnSet *set) {
    vec_free(&set->list);
    vec_free(&set->claimed_in);
    names_free(&set->keys);
    buf_free(&set->key);
}
