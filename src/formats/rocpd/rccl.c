/* What the arguments of RCCL's calls, in rocpd_arg, tell: sizes, peers and communicators. */
#include "formats/rocpd/rocpd.h"

#include <stdio.h>

/* A call's arguments are neighbours, and no function has this many. */
#define ARGUMENTS_FROM "SELECT event_id, name, value FROM \"rocpd_arg$\" WHERE id >= ?1 ORDER BY id LIMIT 32"
#define UNKNOWN INT64_MIN

/* A handle may be used again, so a communicator holds it only from the start of the call that made it. */
typedef struct {
    int64_t since;
    uint64_t identity; /* equal in all its ranks; 0 if unknown */
    int64_t size, rank;
    uint64_t splits; /* how often it was split so far, which all its ranks do together */
    size_t earlier;  /* 1 + the number of the one that had the handle before, or 0 */
} Communicator;

struct Rccl {
    RowIndex arguments; /* from a region to its first argument */
    VEC(Communicator) communicators;
    IntMap latest; /* from a handle to 1 + the number of its last communicator */
};

/* Each number is UNKNOWN, and each handle 0, unless it was recorded. */
typedef struct {
    uint64_t handle, new_handle, identity;
    int64_t count, item_bytes, peer, size, rank, color;
} Arguments;

static bool is_any(Str name, const char *first, const char *second) {
    return str_is_nocase(name, first) || str_is_nocase(name, second);
}

/* The type is written as its name, or as its number. */
static int64_t bytes_of_type(Str type) {
    static const struct {
        const char *name, *other_name;
        int64_t bytes;
    } types[] = {{"Int8", "Char", 1},         {"Uint8", "Uint8", 1},        {"Int32", "Int", 4},
                 {"Uint32", "Uint32", 4},     {"Int64", "Int64", 8},        {"Uint64", "Uint64", 8},
                 {"Float16", "Half", 2},      {"Float32", "Float", 4},      {"Float64", "Double", 8},
                 {"Bfloat16", "Bfloat16", 2}, {"Float8e4m3", "Fp8E4M3", 1}, {"Float8e5m2", "Fp8E5M2", 1}};
    int64_t number = int_or(type, -1);
    str_strip_prefix(&type, "nccl");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (number == (int64_t)i || is_any(type, types[i].name, types[i].other_name))
            return types[i].bytes;
    return UNKNOWN;
}

static uint64_t parse_handle(Str text) {
    return str_starts(text, "0x") ? strtoull(text.at, NULL, 16) : 0;
}

/* An id is 128 bytes. Anything short is a placeholder or an address, which would make all communicators one. This hash
 * reaches the output, so it goes byte by byte, the same on any machine. */
static uint64_t identity_of(Str id) {
    uint64_t hash = 0;
    bool is_set = false;
    for (size_t i = 0; i < id.len; i++) {
        hash = hash_mix(hash, (unsigned char)id.at[i]);
        is_set |= id.at[i] > '0' && id.at[i] <= '9';
    }
    return id.len > 32 && is_set ? hash | 1 : 0;
}

static void take_argument(Arguments *arguments, Str name, Str value) {
    if (str_is(name, "comm"))
        arguments->handle = parse_handle(value);
    else if (str_is(name, "newcomm"))
        arguments->new_handle = parse_handle(value);
    else if (str_is(name, "commId"))
        arguments->identity = identity_of(value);
    else if (str_is(name, "count") || is_any(name, "sendcount", "recvcount"))
        arguments->count = int_or(value, UNKNOWN);
    else if (str_is_nocase(name, "datatype"))
        arguments->item_bytes = bytes_of_type(value);
    else if (str_is(name, "peer"))
        arguments->peer = int_or(value, UNKNOWN);
    else if (str_is(name, "nranks"))
        arguments->size = int_or(value, UNKNOWN);
    else if (is_any(name, "myrank", "rank"))
        arguments->rank = int_or(value, UNKNOWN);
    else if (str_is(name, "color"))
        arguments->color = int_or(value, UNKNOWN);
}

/* `rows` is ARGUMENTS_FROM, bound to a call's first argument. */
static Arguments read_arguments(Database *database, sqlite3_stmt *rows) {
    Arguments arguments = {0, 0, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    bool more = database_step(database, rows);
    for (int64_t event = more ? sqlite3_column_int64(rows, 0) : 0; more && sqlite3_column_int64(rows, 0) == event;
         more = database_step(database, rows))
        take_argument(&arguments, database_text(rows, 1), database_text(rows, 2));
    return arguments;
}

static bool is_init(Str function) {
    return str_starts(function, "ncclCommInitRank");
}

static Communicator *add_communicator(Rccl *rccl, uint64_t handle, Communicator communicator) {
    communicator.earlier = intmap_get(&rccl->latest, handle);
    vec_push(&rccl->communicators, communicator);
    intmap_put(&rccl->latest, handle, rccl->communicators.len);
    return &rccl->communicators.at[rccl->communicators.len - 1];
}

/* Calls must come in order of time. */
static void learn_call(Rccl *rccl, Str function, int64_t start, const Arguments *arguments) {
    Communicator made = {.since = start, .size = UNKNOWN, .rank = UNKNOWN};
    if (is_init(function)) {
        uint64_t handle = arguments->new_handle ? arguments->new_handle : arguments->handle;
        if (handle)
            add_communicator(rccl, handle,
                             (Communicator){start, arguments->identity, arguments->size, arguments->rank, 0, 0});
        return;
    }
    if (!arguments->handle)
        return;
    uint64_t number = intmap_get(&rccl->latest, arguments->handle);
    Communicator *used = number ? &rccl->communicators.at[number - 1]
                                : add_communicator(rccl, arguments->handle,
                                                   (Communicator){.since = UNKNOWN, .size = UNKNOWN, .rank = UNKNOWN});
    if (str_is(function, "ncclCommCount") && arguments->count > 0) {
        used->size = arguments->count;
    } else if (str_is(function, "ncclCommUserRank") && arguments->rank >= 0) {
        used->rank = arguments->rank;
    } else if (str_is(function, "ncclCommSplit")) {
        used->splits++;
        if (used->identity && arguments->color >= 0)
            made.identity = hash_mix(hash_mix(used->identity, used->splits), (uint64_t)arguments->color) | 1;
        if (arguments->new_handle)
            add_communicator(rccl, arguments->new_handle, made);
    } else if (is_any(function, "ncclCommDestroy", "ncclCommAbort") && start < INT64_MAX) {
        made.since++;
        add_communicator(rccl, arguments->handle, made);
    }
}

static sqlite3_stmt *select_calls(DbProbe *probe, const RocpdProcess *process, const char *columns, const char *names,
                                  const char *order) {
    return probe_prepare(probe,
                         "SELECT %s FROM \"rocpd_region$\" r NOT INDEXED WHERE (%d OR +pid = %lld) AND name_id IN "
                         "(SELECT id FROM \"rocpd_string$\" WHERE string GLOB '%s') ORDER BY %s",
                         columns, !process->shares_tables, (long long)process->id, names, order);
}

static void index_arguments(DbProbe *probe, const RocpdProcess *process, RowIndex *arguments) {
    RowIndex regions = {0};
    sqlite3_stmt *rows = select_calls(probe, process, "id, event_id", "nccl*", "id");
    while (database_step(&probe->database, rows))
        row_index_add(&regions, value_or(read_value(rows, 1), -1), sqlite3_column_int64(rows, 0));
    sqlite3_finalize(rows);
    row_index_sort(&regions);
    rows = regions.len ? probe_prepare(probe, "SELECT id, event_id FROM \"rocpd_arg$\" ORDER BY id") : NULL;
    for (int64_t before = -1, region = 0; database_step(&probe->database, rows);) {
        int64_t event = value_or(read_value(rows, 1), -1);
        if (event != before && row_index_find(&regions, event, &region))
            row_index_add(arguments, region, sqlite3_column_int64(rows, 0));
        before = event;
    }
    sqlite3_finalize(rows);
    row_index_sort(arguments);
    vec_free(&regions);
}

Rccl *rccl_find(DbProbe *probe, const RocpdProcess *process) {
    Rccl found = {0};
    if (probe_has_rows(probe, "rocpd_arg") && probe_has_rows(probe, "rocpd_region"))
        index_arguments(probe, process, &found.arguments);
    if (!found.arguments.len)
        return NULL;
    /* The initials are those of the functions that learn_call() knows. They leave out the polling for errors. */
    sqlite3_stmt *calls = select_calls(probe, process,
                                       "id, start, (SELECT string FROM \"rocpd_string$\" WHERE id = r.name_id)",
                                       "ncclComm[ACDISU]*", "start, id"),
                 *rows = probe_prepare(probe, ARGUMENTS_FROM);
    for (int64_t first = 0; rows && database_step(&probe->database, calls);) {
        if (!row_index_find(&found.arguments, sqlite3_column_int64(calls, 0), &first))
            continue;
        sqlite3_reset(rows);
        sqlite3_bind_int64(rows, 1, first);
        Arguments arguments = read_arguments(&probe->database, rows);
        learn_call(&found, database_text(calls, 2), sqlite3_column_int64(calls, 1), &arguments);
    }
    sqlite3_finalize(calls);
    sqlite3_finalize(rows);
    return memcpy(mem_new(1, sizeof found), &found, sizeof found);
}

void rccl_free(Rccl *rccl) {
    if (!rccl)
        return;
    vec_free(&rccl->arguments);
    vec_free(&rccl->communicators);
    intmap_free(&rccl->latest);
    free(rccl);
}

/* A handle is seldom reused, so one that was reused very often is given up rather than searched for each call. */
static Communicator communicator_at(const Rccl *rccl, uint64_t handle, int64_t time) {
    uint64_t number = intmap_get(&rccl->latest, handle);
    for (int tried = 0; number && tried < 1024; tried++, number = rccl->communicators.at[number - 1].earlier)
        if (rccl->communicators.at[number - 1].since <= time)
            return rccl->communicators.at[number - 1];
    return (Communicator){.size = UNKNOWN, .rank = UNKNOWN};
}

/* Whether the function's count is that of one rank's share of its larger buffer. */
static bool counts_a_share(Str function) {
    return is_any(function, "ncclAllGather", "ncclReduceScatter") || is_any(function, "ncclGather", "ncclScatter") ||
           str_is_nocase(function, "ncclAllToAll");
}

static Value known(int64_t number) {
    return number >= 0 ? value_int(number) : (Value){0};
}

void rccl_describe(DbBlock *block, const Rccl *rccl, V3Record *record) {
    Value *values = record->at;
    Str function = value_str(values[ROLE_NAME]);
    int64_t first = 0, bytes = UNKNOWN;
    values[FIELD_SIZE] = values[FIELD_COMMUNICATOR] = values[FIELD_GROUP_SIZE] = values[FIELD_GROUP_RANK] =
        values[FIELD_PEER] = (Value){0};
    if (!str_starts(function, "nccl") || !row_index_find(&rccl->arguments, block->id, &first))
        return;
    Connection *connection = block->connection;
    Arguments arguments =
        read_arguments(&connection->database, connection_bind(connection, READ_ARGUMENTS, ARGUMENTS_FROM, first, 0));
    uint64_t handle = is_init(function) && arguments.new_handle ? arguments.new_handle : arguments.handle;
    Communicator communicator = communicator_at(rccl, handle, value_or(values[ROLE_START], 0));
    int64_t shares = counts_a_share(function) ? communicator.size : 1;
    if (arguments.count >= 0 && arguments.item_bytes > 0 && shares > 0 &&
        !__builtin_mul_overflow(arguments.count, arguments.item_bytes, &bytes) &&
        !__builtin_mul_overflow(bytes, shares, &bytes))
        values[FIELD_SIZE] = value_int(bytes);
    values[FIELD_GROUP_SIZE] = known(communicator.size);
    values[FIELD_GROUP_RANK] = known(communicator.rank);
    values[FIELD_PEER] = known(arguments.peer);
    char name[32];
    snprintf(name, sizeof name, communicator.identity ? "comm-%016llx" : "0x%llx",
             (unsigned long long)(communicator.identity ? communicator.identity : handle));
    if (handle)
        values[FIELD_COMMUNICATOR] = value_text(arena_copy(&block->batch->arena, str_of(name)));
}
