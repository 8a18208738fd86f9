/* Turns calls, markers and copies into rows of their own tables, and any record into a row of `events`. */
#pragma once

#include "model/batch.h"

const Layout *events_layout(Layouts *layouts);
const Layout *calls_layout(Layouts *layouts, Table table);

/* Each replaces the batch's events with rows. */
void events_to_calls(Batch *batch, Table table);
bool records_to_event_rows(Batch *batch, const Layout *layout);
