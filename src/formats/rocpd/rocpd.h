/* What the probe and the reader of rocpd databases share. Each run of the profiler has a set of tables whose names end
 * in one suffix, which '$' stands for in SQL here. We read those tables and not rocpd's views, because a view is code
 * that the file supplies, and its joins silently drop rows. */
#pragma once

#include "formats/common/db_connection.h"

typedef enum {
    ROCPD_KERNELS,
    ROCPD_COUNTERS, /* the values that belong to dispatches */
    ROCPD_REGIONS,
    ROCPD_INSTANTS,
    ROCPD_COPIES,
    ROCPD_ALLOCATIONS,
    ROCPD_SCRATCH,
    ROCPD_METRICS, /* the values that belong to samples and regions */
    ROCPD_QUERY_COUNT,
} RocpdQuery;

/* Where a kind of record is, in SQL that calls its table `r`. */
typedef struct {
    V3Kind kind;
    const char *table;
    const char *joins;     /* the tables that it needs besides that of events, which is `e`; NULL for values */
    const char *condition; /* picks these records from their table; NULL for all rows */
    const char *process;   /* gives the id of a record's process; NULL if the table does not tell */
    const char *label;     /* the value of the column Kind; NULL if a record has its own */
} RocpdPlace;

extern const RocpdPlace rocpd_places[ROCPD_QUERY_COUNT];

/* The table of names that a column's ids lead to. These also number a connection's statements. */
typedef enum {
    AS_IS,
    IN_STRINGS,
    IN_THREADS,
    IN_AGENTS,
    IN_SYMBOLS,
    IN_COUNTERS,
    IN_METRICS,
    IN_QUEUES,
    IN_STREAMS,
    LOOKUP_COUNT,
} Lookup;

/* The other statements. */
enum { READ_RECORDS = LOOKUP_COUNT, READ_VALUES, READ_SAMPLE, READ_REGION, READ_ARGUMENTS };

/* For each Lookup, the query for the values of one id. */
extern const char *const rocpd_lookups[LOOKUP_COUNT];

static inline const Value *rocpd_look_up(Connection *connection, Lookup lookup, Value id) {
    return connection_look_up(connection, lookup, rocpd_lookups[lookup], id);
}

typedef struct {
    const char *sql; /* NULL ends a list */
    Field field;
    Lookup lookup;
} RocpdColumn;

#define ROCPD_MOST_COLUMNS 20
/* What each query selects. Counters and metrics have no list. */
extern const RocpdColumn rocpd_columns[ROCPD_QUERY_COUNT][ROCPD_MOST_COLUMNS];

typedef struct Rccl Rccl;
typedef struct MergedPart MergedPart;

typedef struct {
    DbProcess db;
    int64_t id;
    bool shares_tables;       /* with other processes */
    bool renames;             /* kernels take the names of the ranges around their launches */
    bool has_stray_counts;    /* some values belong to none of its dispatches */
    bool has_streamed_counts; /* the schema has `sample_id`, which marks values of parts of a GPU over time */
    bool names_lanes;         /* the numbers of queues and streams are in their names, as rocprof-sys has them */
    /* From an event to its rows, for the events that have values. */
    RowIndex dispatches, samples, regions;
    Rccl *rccl; /* NULL unless calls of RCCL have arguments */
    /* Only if rocmerge wrote the database; see merged.h. */
    struct json_t *description;
    MergedPart *merged_parts;
} RocpdProcess;

/* Appends " FROM ... WHERE ..." for the process's records. */
void rocpd_add_source(Buf *sql, const RocpdProcess *process, RocpdQuery query);
/* Prepares a query for these columns of the process's records, in this order of id. */
sqlite3_stmt *rocpd_select(DbProbe *probe, const RocpdProcess *process, RocpdQuery query, const char *columns,
                           const char *order);

typedef enum { HAS_ROW, NO_ROW, ASK_SQLITE } PageRow;
/* Reads the block's first record from this id on straight from the database's pages. It sets the block's `id`, and the
 * values of the query's columns, whose texts are valid until the next call. */
PageRow rocpd_read_pages(DbBlock *block, RocpdQuery query, int64_t id, Value *cells);

Verdict rocpd_probe(Input *input, Head *head, Error *error);
Verdict rocpd_list_files(const Input *input, Names *files, Error *error);

/* Which rows of rocpd_pmc_event are a process's. If all are its counters, their count is UINT64_MAX. */
typedef struct {
    RowRange counters, metrics;
} RocpdValues;

/* Also fills in the process's indexes, and adds the events of its metrics to `shown`. */
RocpdValues rocpd_find_values(DbProbe *probe, RocpdProcess *process, IntSet *shown);
/* Notes the samples that are not read. `shown` holds the events that are, and this may add to it. */
void rocpd_note_unread_samples(DbProbe *probe, IntSet *shown);
void rocpd_decode_metrics(DbBlock *block, sqlite3_stmt *values);

/* Finds the arguments of the process's RCCL calls, and its communicators. NULL if there are none. */
Rccl *rccl_find(DbProbe *probe, const RocpdProcess *process);
void rccl_free(Rccl *rccl);
/* Fills in what the arguments tell of the region at hand, if it is a call of RCCL. */
void rccl_describe(DbBlock *block, const Rccl *rccl, V3Record *record);
