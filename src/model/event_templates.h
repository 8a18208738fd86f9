/* Makes events from JSON without parsing it, where an earlier event had the same outline (syntax/json_outline.h). A
 * template says where an outline's members lie. */
#pragma once

#include "model/batch.h"

/* Starts on a block. The batch keeps its templates from block to block, and from file to file. */
void templates_begin(Batch *batch);

/* Adds the events from `at` on to the batch, each with the comma after it. Their texts go to `*copy`, which moves on.
 * Returns where it stopped, which is before any event that needs a full scan, as all do that have a fault. */
const char *events_from_templates(Batch *batch, const char *at, char **copy);
