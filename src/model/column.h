/* The one description of a column, for input files, merged tables and summaries. */
#pragma once

#include "base/buf.h"
#include "base/names.h"

#define MAX_COLUMNS 65536
#define NO_COLUMN UINT32_MAX

/* What a column's cells hold, and in which unit. An empty cell was not measured. A profiler's cells are copied as they
 * are, so a stray word such as rocprof's None can stand in a column of numbers. */
typedef enum {
    TYPE_TEXT,
    TYPE_NAME,        /* of a kernel, an operator or the like, so it may be long */
    TYPE_LABEL,       /* an id that some profilers write with words, as 2 or "Agent 2" */
    TYPE_ID,          /* an integer; -1 is unknown */
    TYPE_COUNT,       /* any other integer, such as a number of calls or of bytes */
    TYPE_TIMESTAMP,   /* whole nanoseconds on the source's clock */
    TYPE_NANOSECONDS, /* a duration in whole nanoseconds */
    /* The types from here on may have a fraction. */
    TYPE_MEAN_NANOSECONDS,
    TYPE_PERCENT, /* a share of some whole */
    TYPE_CHANGE,  /* in percent, with a sign */
    TYPE_NUMBER,
} ColumnType;

static inline bool type_is_text(ColumnType type) {
    return type <= TYPE_NAME;
}
static inline bool type_has_fraction(ColumnType type) {
    return type >= TYPE_MEAN_NANOSECONDS;
}

/* What a column means to the merge. */
typedef enum {
    ROLE_OTHER,   /* copied as it is */
    ROLE_COUNTER, /* the values of the counter that it is named after */
    ROLE_DROPPED, /* the index that pandas adds, which is left out */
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
    ROLE_THREAD_NAME, /* of a thread that has no number */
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
    ROLE_SOURCE_CAPTURE,
    ROLE_COUNT,
} Role;

typedef struct {
    Str name; /* in the output; empty if the column is only shown to people */
    ColumnType type;
    const char *heading; /* for people; NULL if they are not shown the column */
    bool adds;           /* its sum over rows means something */
    bool optional;       /* people are not shown it where room is short */
    bool is_gain;        /* it is how much longer something took than in a baseline, which may be negative */
    Role role;
    Str native; /* the name as the profiler spells it */
} Column;

typedef VEC(Column) Columns;

/* Initialises a Column from a string literal, a type and any further members. */
#define COLUMN(literal, ...)                                                                                           \
    { .name = {(literal), sizeof(literal) - 1}, .type = __VA_ARGS__ }

/* The usual column for a role. Its name is empty where that depends on the table. */
Column column_for(Role role);
static inline const char *role_column(Role role) {
    return column_for(role).name.at;
}
/* Returns the number of the first column with this name, or NO_COLUMN. */
uint32_t column_find(const Column *columns, size_t count, const char *name);
static inline uint32_t columns_index(const Columns *columns, const char *name) {
    return column_find(columns->at, columns->len, name);
}

/* The union of several headers, in order of first appearance. Columns match by name, and the second column of a name
 * matches the second in another header. All zeros is empty. */
typedef struct {
    Columns list;
    Names keys;
    VEC(uint32_t) claimed_in; /* for each column, the last round that claimed it */
    uint32_t round;           /* counts the headers */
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
