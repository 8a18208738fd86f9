/* Makes an Event of a JSON object. */
#pragma once

#include "model/batch.h"

/* From the batch's last scan. Times count from `base_ns`. Returns NULL, or what is wrong with the event. */
const char *event_from_scan(Batch *batch, int64_t base_ns, Event *event);

/* From JSON text that rocmerge put together, in which `ts` is absolute. The text is copied. False if it is invalid. */
bool event_from_text(Batch *batch, Buf *text, Event *event);
