/* What the orders that read sources have in common. */
#pragma once

#include "tasks/tasks.h"

/* A task's way through its own sources in one reading. */
typedef struct {
    SourceTurns turns;
    Task *task;
    size_t place; /* the Source_ID in hand, or after it one past all */
    Wire news;    /* what each source's reading has counted */
    Shipment shipment;
} Turns;

/* Starts an order to read, with what the tasks must know first. Only `is_fresh`, they get the totals of the readings
 * before. */
Wire reading_order_new(Leader *leader, Order *order, const Plan *plan, bool is_fresh);
/* Takes those details, and makes the task's readings keep to its sources. It must not move afterwards. */
void turns_open(Turns *self, Task *task, Wire *order);
/* The plain `begin` and `end`, which others must call. */
bool turns_begin(SourceTurns *turns, const Source *source);
bool turns_end(SourceTurns *turns, const Source *source, Error *error);
/* Starts the answer. */
void turns_close(Turns *self, bool ok, Wire *answer);
/* Takes that much of the answers, and gives the leader's inputs their totals. */
bool answers_take_news(Leader *leader, Run *run, const Plan *plan, bool *joins_by_sorting);
