/* Makes an Event of a JSON object, or of the members that a binary format's reader found. */
#pragma once

#include "model/batch.h"

#define EVENT_TOO_DEEP "an event is nested over 256 deep, which is the limit"

/* Completes an event that has its text, members, phase, name, category, lane and times, and as its `kind`, that of its
 * category. Times count from the trace's base time. Returns NULL, or what is wrong with the event. */
const char *event_from_members(Batch *batch, Event *event, EventMember *members);

/* Whether an arg with this key can change anything of an Event but its `members`. */
bool event_heeds_arg(Str key);

/* From the batch's last scan. Times count from `base_ns`. Returns NULL, or what is wrong with the event. */
const char *event_from_scan(Batch *batch, int64_t base_ns, Event *event);

/* From JSON text that rocmerge put together, in which `ts` is absolute. The text is copied. False if it is invalid. */
bool event_from_text(Batch *batch, Buf *text, Event *event);
