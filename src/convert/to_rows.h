/* Turns calls, markers and copies into rows of their own tables, and any record into a row of `events`. */
#pragma once

#include "model/batch.h"

const Layout *events_layout(Layouts *layouts);
const Layout *calls_layout(Layouts *layouts, Table table);

/* `layout` is from calls_layout(). */
Row call_to_row(const Event *event, const Layout *layout, Arena *arena);
/* Turns `rows` into rows of `events`, and appends one for each of the batch's events. Fails with the batch's error. */
bool rows_to_event_rows(const Layout *layout, Batch *batch, Rows *rows);
