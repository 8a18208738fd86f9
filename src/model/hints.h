/* What a merged timeline adds to an event whose lane, category and args would not tell it to a later merge. In JSON,
 * each hint is a member of the event. */
#pragma once

#include "model/event.h"

#define HINT_GPU_KEY "gpu"
#define HINT_TID_KEY "recorded_tid"
#define HINT_WORK_KEY "gpu_work"

/* It is followed by PADDING. */
Str hint_key(Hint hint);
/* The JSON-escaped text of any hint but HINT_GPU, which is the event's `gpu`. */
Str hint_text(const Event *event, Hint hint);

/* Whether it has the category of one of the tables that are neither calls nor GPU work. */
bool event_is_of_minor_table(const Event *event);

/* The tid that a merged event without HINT_TID was recorded with, if it lies on a lane with the number `lane`. Its `at`
 * is NULL if it is that number. */
Str event_implied_tid(const Event *event, int64_t lane);
/* Gives the event HINT_TID if its `out_tid` calls for that. */
void event_hint_tid(Event *event);
