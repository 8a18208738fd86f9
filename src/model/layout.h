/* The columns of a table's rows, and what each means. */
#pragma once

#include "base/buf.h"
#include "base/names.h"
#include "io/threads.h"
#include "model/table.h"

#define MAX_COLUMNS 65536
#define NO_COLUMN UINT32_MAX

/* Counters that cannot be zero for a kernel that ran. */
#define VITAL_COUNTERS 2
static inline const char *vital_counter(size_t number) {
    return number ? "GRBM_COUNT" : "SQ_WAVES";
}

typedef enum {
    ROLE_OTHER,   /* copied as it is */
    ROLE_COUNTER, /* a counter's value, in the wide layout */
    ROLE_DROPPED, /* pandas's index */
    ROLE_UNNAMED, /* has no name, and must have no values */
    /* A layout has at most one column for each of the roles from here on. */
    ROLE_ID,
    ROLE_NAME,
    ROLE_CATEGORY,
    ROLE_START,
    ROLE_END,
    ROLE_DURATION,
    ROLE_PID,
    ROLE_TID,
    ROLE_GUID,
    ROLE_GPU,
    ROLE_AGENT,
    ROLE_FROM_AGENT,
    ROLE_TO_AGENT,
    ROLE_QUEUE,
    ROLE_STREAM,
    ROLE_CORRELATION,
    ROLE_KERNEL_ID,
    ROLE_GRID,
    ROLE_GRID_X,
    ROLE_GRID_Y,
    ROLE_GRID_Z,
    ROLE_WORKGROUP,
    ROLE_WORKGROUP_X,
    ROLE_WORKGROUP_Y,
    ROLE_WORKGROUP_Z,
    ROLE_COUNTER_NAME,
    ROLE_COUNTER_VALUE,
    ROLE_ARGS,
    /* The source columns, in the order in which they are written. */
    ROLE_SOURCE_ID,
    ROLE_SOURCE_HOST,
    ROLE_SOURCE_RANK,
    ROLE_SOURCE_PID,
    ROLE_SOURCE_FILE,
    ROLE_SOURCE_DISPATCH,
    ROLE_SOURCE_PASS,
    ROLE_COUNT,
} Role;

/* The output's name for the column with this role, or NULL where that depends on the table. */
const char *role_column(Role role);

typedef struct {
    Str name;   /* in the output */
    Str native; /* as the producer spells it */
    Role role;
    bool numeric; /* holds numbers, however they are spelled */
} Column;

/* How to tell a row's table, in a file that mixes several. */
typedef enum { ROUTE_NONE, ROUTE_BY_DOMAIN, ROUTE_BY_OPERATION } Route;

typedef struct {
    const char *dialect;
    Table table;
    Route route;
    uint32_t count;
    const Column *columns;
    /* Filled in by layouts_add(). */
    uint32_t number; /* small, but it varies from run to run */
    uint32_t at[ROLE_COUNT], vital[VITAL_COUNTERS];
    uint32_t counters;     /* how many ROLE_COUNTER columns */
    uint64_t counter_hash; /* the sum of their names' hashes */
} Layout;

static inline bool layout_has(const Layout *layout, Role role) {
    return layout->at[role] != NO_COLUMN;
}
/* One row for each dispatch and counter. */
static inline bool layout_is_long(const Layout *layout) {
    return layout_has(layout, ROLE_COUNTER_NAME);
}
/* Written by rocmerge. */
static inline bool layout_is_merged(const Layout *layout) {
    return layout_has(layout, ROLE_SOURCE_ID);
}

/* The column with this output name, or NO_COLUMN. */
uint32_t layout_find(const Layout *layout, const char *name);

/* Every distinct layout of a run, once. Safe from many threads. */
typedef struct {
    Lock lock;
    Names keys;
    VEC(const Layout *) by_key;
    uint32_t count;
    Arena arena;
} Layouts;

/* The pool's copy of `draft`. */
const Layout *layouts_add(Layouts *pool, const Layout *draft);
/* A memo from any text, such as a header line, to its layout, or NULL. */
const Layout *layouts_recall(Layouts *pool, Str key);
void layouts_remember(Layouts *pool, Str key, const Layout *layout);
void layouts_free(Layouts *pool);

/* Columns matched by name and occurrence, in order of first appearance. All zeros is empty. */
typedef struct {
    VEC(Column) list;
    Names keys;
    VEC(uint32_t) claimed_in; /* the round in which each was last claimed */
    uint32_t round;
    Buf key;
} ColumnSet;

/* Starts on another header: each column can be claimed once more. */
static inline void columns_next_header(ColumnSet *set) {
    set->round++;
}
/* The first column of this name that this header has not claimed yet, added if there is none. */
uint32_t columns_claim(ColumnSet *set, Column column);
/* The first column of this name, or NO_COLUMN. */
uint32_t columns_find(ColumnSet *set, Str name);
void columns_free(ColumnSet *set);
