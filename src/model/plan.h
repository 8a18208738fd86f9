/* What a run has decided before it streams: the sources, in order, and what each gives. */
#pragma once

#include "model/findings.h"

typedef struct {
    const Inputs *inputs;
    Sources sources;
    Parts parts;                 /* by their `number` */
    Table table;                 /* of a CSV output */
    TableSet reads;              /* the tables whose records are streamed */
    VEC(const Layout *) layouts; /* of the rows that reach the writer, as first seen */
    const Layout *events_layout;
    const Source *clock_reference; /* what --align kept in place, once it has run */
    Findings findings;
    struct json_t *carried; /* the reports of --carry, or NULL */
    Arena arena;
} Plan;

static inline size_t plan_count_selected(const Plan *plan) {
    size_t count = 0;
    VEC_EACH (source, plan->sources)
        count += (*source)->selected;
    return count;
}
