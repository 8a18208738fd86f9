/* The columns of a merged table, and for each input layout, the steps that turn one of its rows into an output row. */
#pragma once

#include "model/plan.h"

typedef enum {
    OP_COPY,  /* `count` adjacent cells */
    OP_EMPTY, /* `count` empty cells */
    OP_ID,
    OP_SCOPE,  /* a linking id */
    OP_LINK,   /* the same, where 0 means none */
    OP_GPU,    /* these three copy the cell if there is one, and else work it out */
    OP_VOLUME, /* from the three roles that start at `count` */
    OP_DURATION,
    OP_ADDRESS, /* of the row's GPU */
} OpKind;

typedef struct {
    OpKind kind;
    uint32_t column; /* of the input, or NO_COLUMN */
    uint32_t count;
} Op;

typedef VEC(Op) Ops;

typedef struct {
    bool native;       /* the producers' names, and no derived columns */
    bool unpivots;     /* counters become rows, so they have no columns */
    ColumnSet columns; /* without the source columns */
    bool has_recorded_id, has_pass, knows_addresses;
    Ops *ops; /* by layout number */
    size_t ops_count;
} CsvColumns;

void csv_columns_build(CsvColumns *table, const Selection *selection, bool native);
void csv_columns_free(CsvColumns *table);
