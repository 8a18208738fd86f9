/* Makes typed rows of the records of rocpd and of rocprofv3's JSON, with the columns of rocprofv3's CSV files. */
#pragma once

#include "formats/registry.h"
#include "model/container.h"

typedef enum {
    V3_KERNELS,
    V3_COUNTERS,
    V3_CALLS,      /* API calls and markers */
    V3_RCCL_CALLS, /* the same, with what the arguments of RCCL's calls tell */
    V3_COPIES,
    V3_ALLOCATIONS,
    V3_SCRATCH,
    V3_SAMPLES,
    V3_METRICS, /* values over time; see v3_add_metric() */
    V3_KIND_COUNT,
} V3Kind;

/* A field of a record is either a Role or one of these. */
typedef unsigned Field;
enum {
    FIELD_SCRATCH = ROLE_COUNT,
    FIELD_LDS,
    FIELD_VGPRS,
    FIELD_ACCUM_VGPRS,
    FIELD_SGPRS,
    FIELD_SIZE,
    FIELD_ADDRESS,
    FIELD_FLAGS,
    FIELD_COMMENT,
    FIELD_COMMUNICATOR,
    FIELD_GROUP_SIZE,
    FIELD_GROUP_RANK,
    FIELD_PEER,
    FIELD_COUNT,
};

/* The texts of its values must last as long as the batch, since rows borrow them. */
typedef struct {
    Value at[FIELD_COUNT];
    uint64_t offset;
} V3Record;

/* A kernel symbol is this many values: its name, its static LDS in bytes, and its three counts of registers. */
#define SYMBOL_VALUES 5
/* Set FIELD_LDS first, to the dispatch's own or to nothing: that includes what the launch asked for. */
void v3_set_symbol(V3Record *record, const Value *symbol);

#define V3_MOST_COLUMNS 22
#define V3_MOST_EXTRAS 2

/* The fields of a record that make a row, under the names of a dialect's columns. */
typedef struct {
    NamedField columns[V3_MOST_COLUMNS + 1];
    NamedField extras[V3_MOST_EXTRAS + 1]; /* values that are no columns, for record_arg() */
} V3Shape;

/* `key` must be unique to the shape. */
const Layout *v3_layout(Layouts *layouts, const char *key, const V3Shape *shape);
/* Adds the record to the batch, whose input has the shape's layout. Returns what is wrong with it, or NULL. */
const char *v3_add_shaped_row(Batch *batch, const V3Shape *shape, Table table, V3Record *record);

/* Adds a member whose rows are of this kind, and returns a pointer that is valid until the next is added. */
ContainerMember *v3_add_member(Container *container, const ContainerProcess *process, V3Kind kind, Layouts *layouts);

/* Adds the record to the batch. Returns what is wrong with it, or NULL. */
const char *v3_add_row(Batch *batch, V3Kind kind, V3Record *record);

/* The product of three values; empty unless all are integers. */
Value v3_volume(const Value *sides);

/* Adds one point of a counter track, as a row of events_layout(). The texts are copied. */
const char *v3_add_metric(Batch *batch, uint64_t offset, Str name, Value time, Str value);

typedef struct {
    int64_t id;
    Str name;
    double value;
} V3Counter;

typedef VEC(V3Counter) V3Counters;

/* Adds one instance's value to the counters of a dispatch, which are sums, in order of id. */
void v3_count(V3Counters *counters, V3Counter instance);
/* Adds a row for each counter. Returns what is wrong with the dispatch, or NULL. */
const char *v3_add_counter_rows(Batch *batch, V3Record *dispatch, V3Counters *counters);
