#include "model/column.h"

Column column_for(Role role) {
    static const Column columns[ROLE_COUNT] = {
        [ROLE_COUNTER] = {.type = TYPE_NUMBER},
        [ROLE_ID] = {.type = TYPE_ID},
        [ROLE_NAME] = {.type = TYPE_NAME},
        [ROLE_START] = COLUMN("Start_Timestamp", TYPE_TIMESTAMP),
        [ROLE_END] = COLUMN("End_Timestamp", TYPE_TIMESTAMP),
        [ROLE_DURATION] = COLUMN("DurationNs", TYPE_NANOSECONDS),
        [ROLE_PID] = COLUMN("PID", TYPE_ID),
        [ROLE_TID] = COLUMN("TID", TYPE_ID),
        [ROLE_THREAD_NAME] = COLUMN("Thread_Name", TYPE_TEXT),
        [ROLE_GUID] = COLUMN("Guid", TYPE_TEXT),
        [ROLE_GPU] = COLUMN("GPU_ID", TYPE_ID),
        [ROLE_AGENT] = COLUMN("Agent_Id", TYPE_LABEL),
        [ROLE_FROM_AGENT] = COLUMN("Source_Agent_Id", TYPE_LABEL),
        [ROLE_TO_AGENT] = COLUMN("Destination_Agent_Id", TYPE_LABEL),
        [ROLE_QUEUE] = COLUMN("Queue_ID", TYPE_ID),
        [ROLE_STREAM] = COLUMN("Stream_ID", TYPE_ID),
        [ROLE_CORRELATION] = COLUMN("Correlation_ID", TYPE_ID),
        [ROLE_KERNEL_ID] = COLUMN("Kernel_ID", TYPE_ID),
        [ROLE_GRID] = COLUMN("Grid_Size", TYPE_COUNT),
        [ROLE_GRID_X] = COLUMN("Grid_Size_X", TYPE_COUNT),
        [ROLE_GRID_Y] = COLUMN("Grid_Size_Y", TYPE_COUNT),
        [ROLE_GRID_Z] = COLUMN("Grid_Size_Z", TYPE_COUNT),
        [ROLE_WORKGROUP] = COLUMN("Workgroup_Size", TYPE_COUNT),
        [ROLE_WORKGROUP_X] = COLUMN("Workgroup_Size_X", TYPE_COUNT),
        [ROLE_WORKGROUP_Y] = COLUMN("Workgroup_Size_Y", TYPE_COUNT),
        [ROLE_WORKGROUP_Z] = COLUMN("Workgroup_Size_Z", TYPE_COUNT),
        [ROLE_COUNTER_NAME] = COLUMN("Counter_Name", TYPE_TEXT),
        [ROLE_COUNTER_VALUE] = COLUMN("Counter_Value", TYPE_NUMBER),
        [ROLE_ARGS] = COLUMN("Args", TYPE_TEXT),
        [ROLE_SOURCE_ID] = COLUMN("Source_ID", TYPE_ID, "Source"),
        [ROLE_SOURCE_HOST] = COLUMN("Source_Host", TYPE_TEXT, "Host", .optional = true),
        [ROLE_SOURCE_RANK] = COLUMN("Source_Rank", TYPE_ID, "Rank"),
        [ROLE_SOURCE_PID] = COLUMN("Source_PID", TYPE_ID),
        [ROLE_SOURCE_FILE] = COLUMN("Source_File", TYPE_TEXT),
        [ROLE_SOURCE_DISPATCH] = COLUMN("Source_Dispatch_ID", TYPE_ID),
        [ROLE_SOURCE_PASS] = COLUMN("Source_Pass", TYPE_TEXT),
        [ROLE_SOURCE_CAPTURE] = COLUMN("Graph_Capture", TYPE_COUNT),
    };
    Column column = columns[role];
    column.role = role;
    column.native = column.name;
    return column;
}

uint32_t column_find(const Column *columns, size_t count, const char *name) {
    Str wanted = str_of(name);
    for (uint32_t i = 0; i < count; i++)
        if (str_eq(columns[i].name, wanted))
            return i;
    return NO_COLUMN;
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
