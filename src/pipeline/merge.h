/* Plans, looks ahead and streams, as often as it takes for the outputs to be right. */
#pragma once

#include "model/division.h"
#include "model/output_format.h"
#include "options/divider.h"
#include "pipeline/filter.h"

/* One profile on its way to the outputs. A baseline is a second Merge. */
typedef struct Merge {
    Run run;
    Profile profile;
    Plan plan;
    Filter filter;
    bool looked_ahead;     /* the present plan is aligned, and `filter` is ready for it */
    bool joins_by_sorting; /* a streaming join has failed */
    bool found_nothing;    /* the error is only that there is nothing to write */
    uint64_t untimed;      /* rows that the timeline has no place for */
    Names notes;           /* what writers have to tell the user */
} Merge;

/* A timeline, every table, and two kinds of summary. */
#define MOST_DESTINATIONS (TABLE_COUNT + 3)

/* One thing to make from a reading. */
typedef struct Destination {
    const Selection *selection; /* one of the plan's; the destination is passed over while that is not in use */
    /* Makes the consumer, anew for each attempt. If this is NULL, `format` makes its writer. */
    Consumer *(*new_consumer)(const Selection *selection, void *context);
    void *context;
    const OutputFormat *format;
    /* Returns how tasks can share the work of `new_consumer`, or NULL. May be NULL itself. */
    const Division *(*divide)(const Plan *plan, unsigned variant);
    unsigned variant;

    Compression compression;
    Output *output;   /* NULL if the consumer writes nothing */
    const char *path; /* NULL for standard output */
    bool is_optional; /* that it gets no records is no failure */
    bool is_pending;  /* merge_deliver()'s own: it needs another attempt */

    /* What the consumer took. */
    uint32_t columns;
    uint64_t records;

    Buf lesson; /* merge_deliver()'s own; see Consumer */
} Destination;

/* How tasks can share the work for it under the present plan, or NULL. */
const Division *destination_division(const Merge *merge, const Destination *destination);

/* Makes the plan for this request, and fully scans whatever files it needs to know, until it needs no more. A new plan
 * has new Sources and no findings. */
bool merge_plan(Merge *merge, Request request);

/* Serves all destinations from one reading. Leaves their outputs finished, but not published. */
bool merge_deliver(Merge *merge, Destination *destinations, size_t count);

/* Fails, saying what the input has instead, if the selection streams nothing. */
bool merge_require_data(Merge *merge, const Selection *selection);
/* The tables that the selected sources have records of, and those as "--table api, --table copies". */
TableSet selection_tables_present(const Selection *selection);
void add_table_options(Buf *out, TableSet tables);
