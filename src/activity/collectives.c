#include "activity/collectives.h"

/* This much of a name is searched for its operation. */
#define MOST_NAME_CHARS 160

/* Not as the end of a longer word, as in small_reduce. */
static bool has_word(Str name, const char *word) {
    for (const char *at = name.at; name.len && (at = memmem(at, (size_t)(name.at + name.len - at), word, strlen(word)));
         at++)
        if (at == name.at || !is_letter(at[-1]))
            return true;
    return false;
}

/* The name of a function, without its template arguments and parameters, which may name anything. */
static Str function_of(Str name) {
    size_t length = 0;
    while (length < name.len && name.at[length] != '<' && (name.at[length] != '(' || !length))
        length++;
    return str_head(name, length);
}

/* DeepEP's and MoRI's. DeepEP's get_dispatch_layout and MoRI's copies to staging run on one GPU alone. */
static bool is_expert_parallel(Str name) {
    if (!str_contains(name, "p_ep") && !str_contains(name, "psk") && !str_contains(name, "Ep"))
        return false;
    name = function_of(name);
    if (str_contains(name, "EpDispatchInt") || str_contains(name, "EpCombineInt") ||
        str_contains(name, "EpDispatchLowLatency") || str_contains(name, "EpCombineLowLatency"))
        return true;
    bool is_theirs = str_contains(name, "deep_ep") || str_contains(name, "dpsk::ep") || str_contains(name, "4dpsk2ep");
    return is_theirs && !str_contains(name, "layout") &&
           (str_contains(name, "dispatch") || str_contains(name, "combine") || str_contains(name, "notify"));
}

bool kernel_is_collective(Str name) {
    str_strip_prefix(&name, "void ");
    /* A mangled name starts with its length. */
    if (str_starts(name, "_Z"))
        for (name = str_from(name, 2); name.len && is_digit(name.at[0]);)
            name = str_from(name, 1);
    if (str_starts(name, "nccl") || str_starts(name, "rccl") || str_starts(name, "msccl") ||
        is_expert_parallel(str_head(name, MIN(name.len, MOST_NAME_CHARS))))
        return true;
    /* Inductor names a kernel after all that it fused, and after a collective beside it too. */
    if (!str_contains(name, "educe") || str_starts(name, "triton_"))
        return false;
    return has_word(name, "all_reduce") || has_word(name, "allreduce") || str_contains(name, "AllReduce") ||
           str_contains(name, "cross_device_reduce");
}

bool name_is_host_collective(Str name) {
    /* The non-blocking ones, such as MPI_Iallreduce, return at once. */
    static const char *const mpi[] = {"Allreduce",
                                      "Allgather",
                                      "Allgatherv",
                                      "Alltoall",
                                      "Alltoallv",
                                      "Alltoallw",
                                      "Barrier",
                                      "Bcast",
                                      "Gather",
                                      "Gatherv",
                                      "Scatter",
                                      "Scatterv",
                                      "Reduce",
                                      "Scan",
                                      "Exscan",
                                      "Reduce_scatter",
                                      "Reduce_scatter_block"};
    if (!str_starts(name, "MPI_"))
        return str_starts(name, "gloo:");
    name = str_trim(function_of(str_from(name, strlen("MPI_"))));
    for (size_t i = 0; i < COUNT_OF(mpi); i++)
        if (str_is(name, mpi[i]))
            return true;
    return false;
}

bool name_is_communication(Str name) {
    return kernel_is_collective(name) || str_starts(name, "gloo:") || str_starts(name, "c10d::") ||
           str_is(name, "record_param_comms");
}

/* Every library spells the operations in its own way, so case and punctuation are ignored. */
static Operation operation_in(Str name) {
    static const struct {
        const char *word;
        Operation operation;
    } words[] = {{"allreduce", OPERATION_ALL_REDUCE},
                 {"crossdevicereduce", OPERATION_ALL_REDUCE},
                 {"allgather", OPERATION_ALL_GATHER},
                 {"reducescatter", OPERATION_REDUCE_SCATTER},
                 {"alltoall", OPERATION_ALL_TO_ALL},
                 {"broadcast", OPERATION_BROADCAST},
                 {"bcast", OPERATION_BROADCAST},
                 {"barrier", OPERATION_BARRIER},
                 {"reduce", OPERATION_REDUCE},
                 {"sendrecv", OPERATION_SEND_AND_RECEIVE},
                 {"send", OPERATION_SEND},
                 {"recv", OPERATION_RECEIVE},
                 {"gather", OPERATION_OTHER_ROOTED},
                 {"scatter", OPERATION_OTHER_ROOTED},
                 {"scan", OPERATION_OTHER_ROOTED}};
    char letters[MOST_NAME_CHARS + 1];
    size_t count = 0;
    name = function_of(name);
    for (size_t i = 0; i < name.len && count < MOST_NAME_CHARS; i++)
        if (is_letter(name.at[i]))
            letters[count++] = to_lower(name.at[i]);
    letters[count] = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(letters, words[i].word))
            return words[i].operation;
    return OPERATION_UNKNOWN;
}

bool name_describes_collective(Str name) {
    bool is_call = str_starts(name, "nccl") && !str_starts(name, "ncclComm") && !str_starts(name, "ncclRedOp");
    return str_is(name, "record_param_comms") || str_is(name, "ncclGroupStart") || str_is(name, "ncclGroupEnd") ||
           (is_call && operation_in(name));
}

/* The size of one element of a type as PyTorch names it, or 0. */
static int64_t element_bytes(Str type) {
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"Float", 4},  {"BFloat16", 2},    {"Half", 2},         {"Long", 8},
                 {"Int", 4},    {"Byte", 1},        {"Char", 1},         {"Bool", 1},
                 {"Double", 8}, {"Short", 2},       {"UInt16", 2},       {"UInt32", 4},
                 {"UInt64", 8}, {"ComplexHalf", 4}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_is(type, types[i].name))
            return types[i].bytes;
    return str_starts(type, "Float8_") || str_starts(type, "Float4_");
}

static int32_t small_number(Str text) {
    int64_t number = int_or(text, -1);
    return number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

static void read_pytorch_args(Collective *collective, const Record *record, Names *rank_lists, Arena *arena) {
    Str group = record_arg(record, "Process Group Name", arena), name = record_arg(record, "Collective name", arena);
    if (!group.len && !name.len)
        return;
    Str ranks = record_arg(record, "Process Group Ranks", arena);
    int64_t in = int_or(record_arg(record, "In msg nelems", arena), -1),
            out = int_or(record_arg(record, "Out msg nelems", arena), -1),
            element = element_bytes(record_arg(record, "dtype", arena));
    if (!element || MAX(in, out) < 0 || __builtin_mul_overflow(MAX(in, out), element, &collective->bytes))
        collective->bytes = -1;
    collective->operation = (uint8_t)(operation_in(name) ? operation_in(name) : collective->operation);
    collective->group = group.len ? str_hash(group, str_hash(ranks, 0)) | 1 : 0;
    collective->size = MAX(small_number(record_arg(record, "Group size", arena)), 0);
    collective->rank_list = ranks.len && rank_lists ? names_add(rank_lists, ranks) + 1 : 0;
    if (operation_is_pairwise(collective->operation))
        collective->peer =
            small_number(record_arg(record, collective->operation == OPERATION_SEND ? "Dst Rank" : "Src Rank", arena));
}

/* Only a communicator whose making was recorded has a name that all its ranks share, and then its ranks are known. */
static void read_rccl_args(Collective *collective, const Record *record, Arena *arena) {
    Str communicator = record_arg(record, "Communicator", arena);
    collective->bytes = MAX(int_or(record_arg(record, "Bytes", arena), -1), -1);
    collective->size = MAX(small_number(record_arg(record, "Group_Size", arena)), 0);
    collective->own_rank = small_number(record_arg(record, "Group_Rank", arena));
    if (communicator.len && collective->own_rank >= 0) {
        collective->group = str_hash(communicator, 0) | 1;
        collective->peer = small_number(record_arg(record, "Peer", arena));
    }
}

Collective collective_of(const Record *record, Names *rank_lists) {
    Arena arena = {0};
    Str name = kernel_stem(record_name_inside(record));
    Collective collective = {.start = record->span.start,
                             .end = record->recorded_end,
                             .name = str_hash(name, 0),
                             .bytes = -1,
                             .peer = -1,
                             .own_rank = -1,
                             .operation = (uint8_t)operation_in(name),
                             .is_on_host = record->kind != RECORD_KERNEL};
    /* MoRI's low-latency kernels end in Send and Recv. */
    if (record->kind == RECORD_KERNEL && is_expert_parallel(name))
        collective.operation = OPERATION_UNKNOWN;
    if (record->kind == RECORD_API_CALL)
        read_rccl_args(&collective, record, &arena);
    else
        read_pytorch_args(&collective, record, rank_lists, &arena);
    arena_free(&arena);
    return collective;
}

void collective_complete(Collective *collective, const Collective *description) {
    /* One kernel serves several operations, whatever it is named. */
    if (description->operation && !collective->group)
        collective->operation = description->operation;
    collective->bytes = collective->bytes < 0 ? description->bytes : collective->bytes;
    collective->size = collective->size ? collective->size : description->size;
    if (collective->group)
        return;
    collective->group = description->group;
    collective->rank_list = description->rank_list;
    collective->peer = description->peer;
    collective->own_rank = description->own_rank;
}

bool record_collective(const Record *record, Collective *collective) {
    if (!record->is_slice || !may_be_collective(record->kind, record_name_inside(record)) ||
        !span_is_sound((TimeSpan){record->span.start, record->recorded_end}))
        return false;
    *collective = collective_of(record, NULL);
    return true;
}

const char *operation_name(Operation operation) {
    static const char *const names[OPERATION_COUNT] = {[OPERATION_ALL_REDUCE] = "all_reduce",
                                                       [OPERATION_ALL_GATHER] = "all_gather",
                                                       [OPERATION_REDUCE_SCATTER] = "reduce_scatter",
                                                       [OPERATION_ALL_TO_ALL] = "all_to_all",
                                                       [OPERATION_BROADCAST] = "broadcast",
                                                       [OPERATION_REDUCE] = "reduce",
                                                       [OPERATION_BARRIER] = "barrier",
                                                       [OPERATION_SEND] = "send_recv",
                                                       [OPERATION_RECEIVE] = "send_recv",
                                                       [OPERATION_SEND_AND_RECEIVE] = "send_recv"};
    return names[operation];
}

double operation_bus_factor(Operation operation, size_t ranks) {
    double share = (double)(ranks - 1) / (double)ranks;
    switch (operation) {
    case OPERATION_ALL_REDUCE: return 2 * share;
    case OPERATION_ALL_GATHER:
    case OPERATION_REDUCE_SCATTER:
    case OPERATION_ALL_TO_ALL: return share;
    default: return 1;
    }
}
