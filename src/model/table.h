/* The tables that records are sorted into. */
#pragma once

#include "base/str.h"

typedef enum {
    TABLE_DISPATCHES,
    TABLE_EVENTS,
    TABLE_COUNTERS, /* no input has it: its rows are made from the dispatches' counters */
    TABLE_API,
    TABLE_MARKERS,
    TABLE_COPIES,
    TABLE_ALLOCATIONS,
    TABLE_SCRATCH,
    TABLE_SAMPLES,
    TABLE_AGENTS,
    TABLE_STATS,
    TABLE_COUNT,
} Table;

typedef uint32_t TableSet;
#define TABLE_BIT(table) ((TableSet)1 << (table))
#define ALL_TABLES (TABLE_BIT(TABLE_COUNT) - 1)
/* The tables whose records have a place on a timeline. */
#define TIMED_TABLES (ALL_TABLES & ~(TABLE_BIT(TABLE_COUNTERS) | TABLE_BIT(TABLE_AGENTS) | TABLE_BIT(TABLE_STATS)))

typedef struct {
    const char *name;       /* for --table */
    const char *one, *many; /* what its rows are called */
} TableInfo;

extern const TableInfo table_info[TABLE_COUNT];
