/* The long table has a row for each dispatch and counter. `analyze` puts a dispatch's rows together by their id, so
 * their order is free. */
#pragma once

#include "formats/rocprof_compute/parts.h"

/* One dispatch, spelled. All zeros is empty. */
typedef struct {
    Buf text; /* the cells that start each of its rows, then a value or none for each counter; all end in commas */
    size_t name_end; /* where more text could be added to the kernel's name */
    size_t values_at;
} Dispatch;

/* Fills in a value for each of `count` counters, from the text of a Dispatch's values. */
void values_split(Str text, Str *values, size_t count);
/* Appends the call's rows, with these values. `suffix` follows the kernel's name. */
void call_add_rows(const Dispatch *call, const Picks *counters, const Str *values, Str suffix, Buf *out);

typedef struct CallGroup CallGroup;

/* Fills the gaps of iteration multiplexing; see multiplexing.c. Set the first two members, and the rest to zeros. */
typedef struct {
    const ComputeColumns *columns;
    uint32_t sets;     /* of counters, as perfmon/ tells; or 0 */
    uint32_t source;   /* of the calls that are held */
    CallGroup *groups; /* by their number in the columns' `groups` */
    VEC(uint32_t) open;
    VEC(Str) values;
    Buf key;
    uint64_t renamed; /* calls */
} Filler;

/* Takes the call, which is left empty, and appends the rows of all calls whose values are known by now. */
void filler_add(Filler *filler, uint32_t source, const Str *cells, Dispatch *call, Buf *out);
/* Appends the rows of the calls that are still held. */
void filler_finish(Filler *filler, Buf *out);
void filler_free(Filler *filler);

typedef struct {
    Consumer consumer;
    const ComputeColumns *columns;
    const Machine *machine;
    MergedTable table;
    Filler filler;
} LongWriter;

/* For a Destination, whose context is a LongWriter with `columns` and `machine`. */
Consumer *long_writer_start(const Selection *selection, void *context);
void long_writer_free(LongWriter *writer);
