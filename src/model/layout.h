/* A layout is the list of columns that the rows of an input have. */
#pragma once

#include "io/threads.h"
#include "model/column.h"
#include "model/table.h"

/* Counters that cannot be zero for a kernel that ran. */
#define VITAL_COUNTERS 2
static inline const char *vital_counter(size_t number) {
    return number ? "GRBM_COUNT" : "SQ_WAVES";
}

/* How to tell a row's table, in a file that mixes several. */
typedef enum { ROUTE_NONE, ROUTE_BY_DOMAIN, ROUTE_BY_OPERATION } Route;

typedef struct {
    const char *dialect;
    Table table;
    Route route;
    uint32_t count;
    const Column *columns;
    /* Filled in by layouts_add(). */
    uint32_t number;                                /* its place in the pool, which varies from run to run */
    uint32_t at[ROLE_COUNT], vital[VITAL_COUNTERS]; /* the column of each, or NO_COLUMN */
    uint32_t counters;                              /* how many ROLE_COUNTER columns */
    uint64_t counter_hash;                          /* the sum of their names' hashes */
} Layout;

static inline bool layout_has(const Layout *layout, Role role) {
    return layout->at[role] != NO_COLUMN;
}
/* Whether there is one row for each dispatch and counter, rather than a column for each counter. */
static inline bool layout_is_long(const Layout *layout) {
    return layout_has(layout, ROLE_COUNTER_NAME);
}
static inline bool layout_has_counters(const Layout *layout) {
    return layout->counters || layout_is_long(layout);
}
/* Whether it gives counters by dispatch id alone, so that another file must name their kernels. */
static inline bool layout_is_nameless(const Layout *layout) {
    return layout_is_long(layout) && !layout_has(layout, ROLE_NAME);
}
/* Whether it is the layout of a table that rocmerge wrote. */
static inline bool layout_is_merged(const Layout *layout) {
    return layout_has(layout, ROLE_SOURCE_ID);
}

static inline uint32_t layout_find(const Layout *layout, const char *name) {
    return column_find(layout->columns, layout->count, name);
}

/* Every distinct layout of a run, once. Safe from many threads. */
typedef struct {
    Lock lock;
    Names keys;
    VEC(const Layout *) by_key;
    uint32_t count;
    Arena arena;
} Layouts;

/* Returns the pool's copy of `draft`. Equal drafts get the same copy. */
const Layout *layouts_add(Layouts *pool, const Layout *draft);
/* Returns the layout that was remembered under a text, such as a header line, or NULL. */
const Layout *layouts_recall(Layouts *pool, Str key);
void layouts_remember(Layouts *pool, Str key, const Layout *layout);
void layouts_free(Layouts *pool);
