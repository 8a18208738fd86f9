/* Makes typed rows of the records of rocpd and of rocprofv3's JSON, with the columns of rocprofv3's CSV files. */
#pragma once

#include "formats/registry.h"
#include "model/container.h"

typedef enum {
    V3_KERNELS,
    V3_COUNTERS,
    V3_CALLS, /* API calls and markers */
    V3_COPIES,
    V3_ALLOCATIONS,
    V3_SCRATCH,
    V3_SAMPLES,
    V3_KIND_COUNT,
} V3Kind;

typedef enum {
    FIELD_KIND,
    FIELD_NAME,
    FIELD_START,
    FIELD_END,
    FIELD_PID,
    FIELD_TID,
    FIELD_CORRELATION,
    FIELD_AGENT,
    FIELD_TO_AGENT,
    FIELD_QUEUE,
    FIELD_STREAM,
    FIELD_DISPATCH,
    FIELD_KERNEL,
    FIELD_SCRATCH,
    FIELD_LDS,
    FIELD_VGPRS,
    FIELD_ACCUM_VGPRS,
    FIELD_SGPRS,
    FIELD_WORKGROUP_X,
    FIELD_WORKGROUP_Y,
    FIELD_WORKGROUP_Z,
    FIELD_GRID_X,
    FIELD_GRID_Y,
    FIELD_GRID_Z,
    FIELD_WORKGROUP,
    FIELD_GRID,
    FIELD_COUNTER_NAME,
    FIELD_COUNTER_VALUE,
    FIELD_SIZE,
    FIELD_ADDRESS,
    FIELD_FLAGS,
    FIELD_COMMENT,
    FIELD_COUNT,
} Field;

/* The texts of its values must last as long as the batch, since rows borrow them. */
typedef struct {
    Value at[FIELD_COUNT];
    uint64_t offset;
} V3Record;

/* A kernel symbol is this many values: its name, its static LDS in bytes, and its three counts of registers. */
#define SYMBOL_VALUES 5
void v3_set_symbol(V3Record *record, const Value *symbol);

/* Adds a member whose rows are of this kind, and returns it until the next is added. */
ContainerMember *v3_add_member(Container *container, const ContainerProcess *process, V3Kind kind, Layouts *layouts);

/* Adds the record to the batch. Returns what is wrong with it, or NULL. */
const char *v3_add_row(Batch *batch, V3Kind kind, V3Record *record);

/* One dispatch's counters, each summed over its instances. */
typedef struct {
    int64_t id;
    Str name;
    double value;
} V3Counter;

typedef VEC(V3Counter) V3Counters;

void v3_count(V3Counters *counters, V3Counter instance);
/* Adds a row for each counter. Returns what is wrong with the dispatch, or NULL. */
const char *v3_add_counter_rows(Batch *batch, V3Record *dispatch, V3Counters *counters);
