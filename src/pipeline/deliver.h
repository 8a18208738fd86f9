/* Plans and streams until one output is written. */
#pragma once

#include "model/consumer.h"
#include "report/json_report.h"
#include "run/run.h"

typedef struct {
    const char *path; /* NULL for standard output */
    bool gzip;
    /* Makes the writer for the present plan. Called anew each time that the plan changes. */
    Consumer *(*new_consumer)(const Run *run, void *context);
    void *context;
} Delivery;

/* Plans for this goal, and reads whatever the plan needs to know in full, until it needs no more. A new plan has no
 * findings, and other Sources. */
bool aim_plan(Run *run, Goal goal, Table table);

/* Leaves `output` finished but not published, and the counts in `facts`. With no `output`, the consumer sees every
 * record in its `order` step, and nothing is written. */
bool deliver(Run *run, const Delivery *delivery, Output *output, OutputFacts *facts);
