/* One process's time in a collective, and what it recorded of it. activity/collectives.h fills it in. */
#pragma once

#include "base/mem.h"

typedef enum {
    OPERATION_UNKNOWN,
    OPERATION_ALL_REDUCE,
    OPERATION_ALL_GATHER,
    OPERATION_REDUCE_SCATTER,
    OPERATION_ALL_TO_ALL,
    OPERATION_BROADCAST,
    OPERATION_REDUCE,
    OPERATION_BARRIER,
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_SEND_AND_RECEIVE, /* either, or several of both */
    OPERATION_OTHER_ROOTED,     /* a gather, a scatter or a scan, which some members leave early */
    OPERATION_COUNT,
} Operation;

typedef struct {
    int64_t start, end;
    uint64_t name;      /* a hash of its name */
    uint64_t group;     /* a hash of its process group or communicator, or 0 if none is recorded */
    int64_t bytes;      /* the larger of its input and its output, or -1 */
    int32_t size;       /* of its group, or 0 */
    uint32_t rank_list; /* 1 + the number of the text that lists its group's ranks, or 0 */
    int32_t peer;       /* of a send or a receive, or -1 */
    int32_t own_rank;   /* numbered as `peer` is; -1 if that is by the sources' ranks */
    uint8_t operation;  /* an Operation */
    bool is_on_host;
} Collective;
typedef VEC(Collective) Collectives;
