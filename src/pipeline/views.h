/* The shape stage of the pipeline: it turns a decoded batch into what each consumer asked for. */
#pragma once

#include "pipeline/pipeline.h"

/* Whether a consumer of this reading, or its filter, needs begin and end events joined into slices. */
bool reading_needs_slices(const Reading *reading);
/* Whether the timeline of this reading takes begin and end events as they are. */
bool reading_keeps_pairs(const Reading *reading);

/* Fills in the batch's views. The batch holds one part's records, or, if `join` is not NULL, the rows of that join. */
bool views_build(const Reading *reading, const Part *part, const JoinPlan *join, Batch *batch);
