/* What the probe and the reader of rocpd databases share. Each run of the profiler has a set of tables whose names end
 * in one suffix, which '$' stands for in SQL here. We read those tables and not rocpd's views, because a view is code
 * that the file supplies, and its joins silently drop rows. */
#pragma once

#include "formats/common/v3_process.h"
#include "formats/common/v3_rows.h"
#include "io/database.h"

typedef enum {
    ROCPD_KERNELS,
    ROCPD_COUNTERS,
    ROCPD_REGIONS,
    ROCPD_INSTANTS,
    ROCPD_COPIES,
    ROCPD_ALLOCATIONS,
    ROCPD_SCRATCH,
    ROCPD_QUERY_COUNT,
} RocpdQuery;

/* Where a kind of record is, in SQL that calls its table `r`. */
typedef struct {
    V3Kind kind;
    const char *table;
    const char *joins;     /* the tables that it needs besides that of events, which is `e` */
    const char *condition; /* picks these records from their table; NULL for all rows */
    const char *process;   /* gives the id of a record's process; NULL if the table does not tell */
    const char *label;     /* the value of the column Kind; NULL if a record has its own */
} RocpdPlace;

extern const RocpdPlace rocpd_places[ROCPD_QUERY_COUNT];

/* The table of names that a column's ids lead to. */
typedef enum { AS_IS, IN_STRINGS, IN_THREADS, IN_AGENTS, IN_SYMBOLS, IN_COUNTERS, LOOKUP_COUNT } Lookup;

/* For each Lookup, the query for the values of one id. */
extern const char *const rocpd_lookups[LOOKUP_COUNT];

typedef struct {
    const char *sql; /* NULL ends a list */
    Field field;
    Lookup lookup;
} RocpdColumn;

#define ROCPD_MOST_COLUMNS 19
/* What each query selects. Counters have no list, since their rows take the columns of their kernels. */
extern const RocpdColumn rocpd_columns[ROCPD_QUERY_COUNT][ROCPD_MOST_COLUMNS];

/* A run of dispatches whose row ids and event ids both count up by one. */
typedef struct {
    int64_t event, row, length;
} DispatchRun;

typedef struct {
    V3Process base;
    const char *suffix;
    int64_t id;
    bool shares_tables;       /* with other processes */
    bool renames;             /* kernels take the names of the ranges around their launches */
    bool has_stray_counts;    /* some counter values belong to none of its dispatches */
    bool has_streamed_counts; /* the schema has `sample_id`, which marks values that are not a whole dispatch's */
    bool is_cut_off;          /* the file is shorter than its header says */
    VEC(DispatchRun) runs;    /* sorted by event; the database has no index from a counter to its dispatch */
} RocpdProcess;

/* Appends " FROM ... WHERE ..." for the process's records. */
void rocpd_add_source(Buf *sql, const RocpdProcess *process, RocpdQuery query);

Verdict rocpd_probe(Input *input, Head *head, Error *error);
