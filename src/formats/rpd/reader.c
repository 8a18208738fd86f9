/* Decodes the operations, calls and metrics of an RPD file. */
#include "activity/launches.h"
#include "formats/rpd/rpd.h"

/* The numbers of a connection's statements. */
enum { READ_ROWS, READ_STRING, READ_ARGUMENTS, READ_CALL, READ_DETAILS, READ_LINK };

#define UNLISTED_NAME "has a name that the database does not list"

const char *const rpd_tables[RPD_KIND_COUNT] = {"rocpd_op", "rocpd_op", "rocpd_op", "rocpd_api", "rocpd_monitor"};

/* clang-format off */
#define LINK_AND_TIMES {"Correlation_ID", ROLE_CORRELATION}, {"Start_Timestamp", ROLE_START}, {"End_Timestamp", ROLE_END}
#define TRANSFER {"Kind", ROLE_CATEGORY}, {"Direction", ROLE_NAME}, {"GPU_ID", ROLE_GPU}, LINK_AND_TIMES

const V3Shape rpd_shapes[RPD_KIND_COUNT] = {
    [RPD_KERNELS] = {.columns = {
        {"Dispatch_ID", ROLE_ID}, {"GPU_ID", ROLE_GPU}, {"Queue_ID", ROLE_QUEUE}, {"PID", ROLE_PID}, {"TID", ROLE_TID},
        {"Kernel_Name", ROLE_NAME}, LINK_AND_TIMES, {"LDS_Per_Workgroup", FIELD_LDS},
        {"Scratch_Per_Workitem", FIELD_SCRATCH}, {"Workgroup_Size_X", ROLE_WORKGROUP_X},
        {"Workgroup_Size_Y", ROLE_WORKGROUP_Y}, {"Workgroup_Size_Z", ROLE_WORKGROUP_Z}, {"Grid_Size_X", ROLE_GRID_X},
        {"Grid_Size_Y", ROLE_GRID_Y}, {"Grid_Size_Z", ROLE_GRID_Z}}},
    [RPD_COPIES] = {.columns = {TRANSFER, {"Bytes", FIELD_SIZE}}, .extras = {{"TID", ROLE_TID}}},
    [RPD_FILLS] = {.columns = {TRANSFER}, .extras = {{"TID", ROLE_TID}}},
    [RPD_CALLS] = {.columns = {
        {"Domain", ROLE_CATEGORY}, {"Function", ROLE_NAME}, {"PID", ROLE_PID}, {"TID", ROLE_TID}, LINK_AND_TIMES}},
};
/* clang-format on */

/* Only kernels have a description. Their type varies: a graph's are a "Task". */
RpdKind rpd_operation_kind(Str type, Str description) {
    if (str_starts(type, "Copy") || str_starts(type, "MEMORY_COPY") || str_is(type, "Memcpy"))
        return RPD_COPIES;
    if (str_starts(type, "Fill") || str_is(type, "Memset"))
        return RPD_FILLS;
    return description.len || str_contains(type, "Kernel") || str_is(type, "Task") ? RPD_KERNELS : RPD_KIND_COUNT;
}

static const RpdProcess *process_of(const DbBlock *block) {
    return (const RpdProcess *)block->connection->member->process;
}

/* Its `at` is NULL if the file lacks it. */
static Str string_of(DbBlock *block, unsigned statement, Value id) {
    const Value *found =
        connection_look_up(block->connection, statement,
                           statement == READ_STRING ? "SELECT CAST(string AS TEXT) FROM rocpd_string WHERE id = ?"
                                                    : "SELECT CAST(string AS TEXT) FROM rocpd_ustring WHERE id = ?",
                           id);
    return found ? value_str(*found) : (Str){0};
}

/* An id without what the session added, so that it fits a source's range. */
static Value own_id(const RpdProcess *process, int64_t id) {
    return id >= process->base ? value_int(id - process->base) : (Value){0};
}

/* The tracer writes an empty text for a number that it lacks. */
static Value number_in(sqlite3_stmt *row, int column) {
    Value value = read_value(row, column);
    return value.form == VALUE_INT ? value : (Value){0};
}

/* A statement that is on the row for these ids, or NULL. */
static sqlite3_stmt *find_row(DbBlock *block, unsigned statement, const char *sql, int64_t id) {
    sqlite3_stmt *row = connection_bind(block->connection, statement, sql, id, 0);
    return database_step(&block->connection->database, row) ? row : NULL;
}

/* The call that launched an operation. The file may have its id and nothing else, if it was made before the trace
 * began. */
typedef struct {
    bool is_linked;
    int64_t link, id;
    Value pid, tid;
    Str name;
} Call;

static Call call_of(DbBlock *block) {
    Call call = {.name = STR("")};
    sqlite3_stmt *row =
        row_index_find(&process_of(block)->file->links, block->id, &call.link)
            ? find_row(block, READ_CALL,
                       "SELECT l.api_id, CAST(coalesce(a.pid, a.id * 0) AS INTEGER), a.tid, a.apiName_id "
                       "FROM rocpd_api_ops l "
                       "LEFT JOIN rocpd_api a ON a.id = l.api_id WHERE l.id = ?",
                       call.link)
            : NULL;
    if (!row)
        return call;
    Str name = string_of(block, READ_STRING, read_value(row, 3));
    return (Call){
        true, call.link, sqlite3_column_int64(row, 0), number_in(row, 1), number_in(row, 2), name.at ? name : STR("")};
}

/* roctracer gives a launch's own arguments. Its grid mostly counts blocks, and its LDS leaves out the kernel's own. */
static void describe_kernel(DbBlock *block, const Call *call, Value *values) {
    bool from_sdk = process_of(block)->file->from_sdk;
    sqlite3_stmt *row = find_row(block, READ_DETAILS,
                                 "SELECT gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ, groupSegmentSize, "
                                 "privateSegmentSize, kernelName_id FROM rocpd_kernelapi WHERE api_ptr_id = ?",
                                 call->id);
    if (!row)
        return;
    bool counts_items = from_sdk || call_counts_work_items(call->name);
    for (int side = 0; side < 3; side++) {
        int64_t grid = value_or(number_in(row, side), 0), workgroup = value_or(number_in(row, 3 + side), 0);
        if (grid <= 0 || workgroup <= 0 || __builtin_mul_overflow(grid, counts_items ? 1 : workgroup, &grid))
            continue;
        values[ROLE_GRID_X + side] = value_int(grid);
        values[ROLE_WORKGROUP_X + side] = value_int(workgroup);
    }
    if (from_sdk) {
        values[FIELD_LDS] = number_in(row, 6);
        values[FIELD_SCRATCH] = number_in(row, 7);
    }
    if (!values[ROLE_NAME].len)
        values[ROLE_NAME] = value_text(string_of(block, READ_STRING, read_value(row, 8)));
}

/* The size is the call's. Where a call led to several copies, the first gets it, so that it counts once. */
static void describe_copy(DbBlock *block, const Call *call, Value *values) {
    sqlite3_stmt *row = find_row(block, READ_LINK, "SELECT api_id FROM rocpd_api_ops WHERE id = ?", call->link - 1);
    if (row && sqlite3_column_int64(row, 0) == call->id)
        return;
    row =
        find_row(block, READ_DETAILS, "SELECT size, width * height FROM rocpd_copyapi WHERE api_ptr_id = ?", call->id);
    int64_t bytes = row ? value_or(number_in(row, 0), value_or(number_in(row, 1), 0)) : 0;
    if (bytes > 0)
        values[FIELD_SIZE] = value_int(bytes);
}

/* `rows` gives id, start, end, opType_id, description_id, gpuId and queueId. */
static const char *add_operation(DbBlock *block, sqlite3_stmt *rows, RpdKind kind, V3Record *record) {
    const RpdProcess *process = process_of(block);
    int64_t pid = rpd_session_pid(process->file, block->id);
    if (pid != process->pid && pid != RPD_SEVERAL_PIDS)
        return NULL;
    Str type = string_of(block, READ_STRING, read_value(rows, 3)),
        description = string_of(block, READ_STRING, read_value(rows, 4));
    if ((type.at && description.at ? rpd_operation_kind(type, description) : RPD_KERNELS) != kind)
        return NULL;
    Call call = call_of(block);
    if (pid == RPD_SEVERAL_PIDS &&
        process->pid != (call.pid.form == VALUE_INT ? MAX(call.pid.number, 0) : rpd_unknown_pid(block->id)))
        return NULL;
    if (!type.at || !description.at)
        return UNLISTED_NAME;
    Value *values = record->at;
    values[ROLE_ID] = own_id(process, block->id);
    values[ROLE_CATEGORY] = value_text(kind == RPD_FILLS ? STR("gpu_memset") : STR("MEMORY_COPY"));
    values[ROLE_NAME] = value_text(kind == RPD_KERNELS ? description : type);
    /* Through rocprofiler-sdk, the tracer writes 0 for the GPU of every copy. */
    values[ROLE_GPU] = str_starts(type, "MEMORY_COPY") ? (Value){0} : number_in(rows, 5);
    values[ROLE_QUEUE] = number_in(rows, 6);
    values[ROLE_TID] = call.tid;
    values[ROLE_CORRELATION] = call.is_linked ? own_id(process, call.id) : (Value){0};
    /* The file has one row of details for a call, which cannot describe all the work of a graph. */
    bool is_described = call.name.len && !call_launches_graph(call.name);
    if (is_described && kind == RPD_KERNELS && process->file->has_launches)
        describe_kernel(block, &call, values);
    else if (is_described && kind == RPD_COPIES && process->file->has_copies)
        describe_copy(block, &call, values);
    values[ROLE_NAME] = values[ROLE_NAME].len ? values[ROLE_NAME] : value_text(type);
    Table table = kind == RPD_KERNELS ? TABLE_DISPATCHES : kind == RPD_COPIES ? TABLE_COPIES : TABLE_EVENTS;
    return v3_add_shaped_row(block->batch, &rpd_shapes[kind], table, record);
}

/* Ranges, and the tracer's records of its own work, have the upper half of a session's ids. */
static const char *domain_of(Str name, int64_t id) {
    if (str_is(name, "UserMarker"))
        return "MARKER";
    if (!(id >> (RPD_SESSION_BITS - 1) & 1))
        return str_starts(name, "cu") ? "CUDA_API" : str_starts(name, "hsa_") ? "HSA_API" : "HIP_API";
    bool is_overhead = str_contains(name, "Table::") || str_contains(name, "DataSource::") ||
                       str_contains(name, "_activity_callback") || str_is(name, "BLOCKING") || str_is(name, "rpdflush");
    return is_overhead ? "RPD_TRACER" : "MARKER";
}

/* `rows` gives id, start, end, apiName_id, args_id, pid and tid. */
static const char *add_call(DbBlock *block, sqlite3_stmt *rows, V3Record *record) {
    const RpdProcess *process = process_of(block);
    if (MAX(sqlite3_column_int64(rows, 5), 0) != process->pid)
        return NULL;
    Str name = string_of(block, READ_STRING, read_value(rows, 3));
    if (!name.at)
        return UNLISTED_NAME;
    Str domain = str_of(domain_of(name, block->id));
    if (str_is(name, "UserMarker"))
        name = string_of(block, process->file->has_own_arguments ? READ_ARGUMENTS : READ_STRING, read_value(rows, 4));
    if (!name.at)
        return UNLISTED_NAME;
    record->at[ROLE_CATEGORY] = value_text(domain);
    record->at[ROLE_NAME] = value_text(name);
    record->at[ROLE_TID] = number_in(rows, 6);
    record->at[ROLE_CORRELATION] = own_id(process, block->id);
    return v3_add_shaped_row(block->batch, &rpd_shapes[RPD_CALLS], str_is(domain, "MARKER") ? TABLE_MARKERS : TABLE_API,
                             record);
}

static const char *add_record(DbBlock *block, sqlite3_stmt *rows, RpdKind kind) {
    if (kind == RPD_METRICS)
        return v3_add_metric(block->batch, (uint64_t)block->id, database_text(rows, 2), read_value(rows, 1),
                             database_text(rows, 3));
    V3Record record = {.offset = (uint64_t)block->id};
    int64_t pid = process_of(block)->pid;
    record.at[ROLE_PID] = pid >= 0 ? value_int(pid) : (Value){0};
    record.at[ROLE_START] = keep_value(read_value(rows, 1), &block->batch->arena);
    record.at[ROLE_END] = keep_value(read_value(rows, 2), &block->batch->arena);
    return kind == RPD_CALLS ? add_call(block, rows, &record) : add_operation(block, rows, kind, &record);
}

#define IN_BLOCK " NOT INDEXED WHERE id BETWEEN ?1 AND ?2 ORDER BY id"

static void rpd_decode(Batch *batch) {
    RpdKind kind = batch->input->facts.member->kind;
    const char *sql =
        kind == RPD_CALLS ? "SELECT id, start, \"end\", apiName_id, args_id, pid, tid FROM rocpd_api" IN_BLOCK
        : kind == RPD_METRICS
            ? "SELECT id, start, monitorType || ' (' || upper(deviceType) || ' ' || deviceId || ')', value "
              "FROM rocpd_monitor" IN_BLOCK
            : "SELECT id, start, \"end\", opType_id, description_id, gpuId, queueId FROM rocpd_op" IN_BLOCK;
    DbBlock block = db_begin(batch, rpd_tables[kind]);
    sqlite3_stmt *rows = connection_bind(block.connection, READ_ROWS, sql, block.first, block.last);
    while (db_next(&block, rows) && db_go_on(&block, add_record(&block, rows, kind))) {
    }
    db_end(&block);
}

static void rpd_cut(Batch *batch, Cursor *cursor, size_t block_size) {
    db_cut(batch, cursor, block_size, rpd_tables[batch->input->facts.member->kind], NULL);
}

static bool parse_name(Str base, FileName *name) {
    bool is_rpd = str_strip_suffix(&base, ".rpd");
    name->stem = base;
    name->may_be_profile |= is_rpd;
    return is_rpd;
}

const Reader rpd_reader = {.parse_name = parse_name, .probe = rpd_probe, .cut = rpd_cut, .decode = rpd_decode};
