/* The SQLite files of the RPD tracer (ROCm/rocmProfileData). All processes of a job write to one file. Each takes a
 * session number, which makes the upper half of its row ids. */
#pragma once

#include "formats/common/db_connection.h"

typedef enum { RPD_KERNELS, RPD_COPIES, RPD_FILLS, RPD_CALLS, RPD_METRICS, RPD_KIND_COUNT } RpdKind;

#define RPD_SESSION_BITS 32
/* In the place of a pid: the session has calls of several. */
#define RPD_SEVERAL_PIDS INT64_MIN

/* What the probe learns of the whole file. The first process owns it. */
typedef struct {
    RowIndex links;         /* from an operation to its row of rocpd_api_ops, which names its call */
    IntMap session_numbers; /* to 1 + a session's index in `session_pids` */
    VEC(int64_t) session_pids;
    bool has_own_arguments;        /* they are in rocpd_ustring, as from schema 3 on */
    bool has_launches, has_copies; /* the tables rocpd_kernelapi and rocpd_copyapi */
    bool from_sdk;                 /* it was recorded through rocprofiler-sdk, and not roctracer or CUPTI */
} RpdFile;

typedef struct {
    DbProcess db;
    RpdFile *file;
    int64_t pid;  /* negative for a session that has operations but no calls */
    int64_t base; /* what its first session adds to ids */
} RpdProcess;

extern const char *const rpd_tables[RPD_KIND_COUNT];
/* Metrics have none. */
extern const V3Shape rpd_shapes[RPD_KIND_COUNT];

/* The kind of an operation with this type and description; RPD_KIND_COUNT if it is none that is read. */
RpdKind rpd_operation_kind(Str type, Str description);

/* The pid of all calls in this operation's session, or RPD_SEVERAL_PIDS. Only then does its own call decide. */
int64_t rpd_session_pid(const RpdFile *file, int64_t operation);
/* What stands for the pid of an operation whose process no call tells. */
static inline int64_t rpd_unknown_pid(int64_t operation) {
    return -1 - (int64_t)((uint64_t)operation >> RPD_SESSION_BITS);
}

Verdict rpd_probe(Input *input, Head *head, Error *error);
