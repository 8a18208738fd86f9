/* An event while its members are being found. Only event_parse.c and event_templates.c use this. */
#pragma once

#include "model/batch.h"

/* The members that an Event has no Str for, as they are spelled. */
typedef struct {
    Str phase, binding, time, duration, device, hinted_gpu, hinted_work;
} DraftTexts;

typedef struct {
    bool from_rocprof, names_kernel, is_operation; /* rocprof's events have no category, but their args tell */
} DraftSigns;

/* Which members fill it depends only on their keys and on the first byte of their values. */
typedef struct {
    Event *event;
    Edit *edits;
    DraftTexts texts;
    DraftSigns signs;
} Draft;

/* Finds the members of the batch's last scan. The edits are reserved in the batch's arena, but not committed. */
void draft_from_scan(Draft *draft, Batch *batch, Event *event);
/* Works out all that depends on the members' values, but for the event's `members`. Returns NULL, or what is wrong. */
const char *draft_finish(Draft *draft, Batch *batch, int64_t base_ns);
/* Lists the event's `members`, from the batch's last scan. */
EventMember *event_keep_members(Batch *batch, Event *event);
/* Tells each member whether it is an id to scope. */
void event_note_ids(const Event *event, EventMember *members);
