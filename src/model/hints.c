#include "model/hints.h"

#include "model/ids.h"

Str hint_key(Hint hint) {
    static const char keys[HINT_COUNT][16 + PADDING] = {HINT_GPU_KEY, HINT_TID_KEY, HINT_WORK_KEY};
    return str_of(keys[hint]);
}

Str hint_text(const Event *event, Hint hint) {
    return hint == HINT_TID             ? event_recorded_tid(event)
           : event->kind == RECORD_COPY ? STR("gpu_memcpy")
                                        : STR("kernel");
}

bool event_is_of_minor_table(const Event *event) {
    return str_is(event->category, "allocation") || str_is(event->category, "scratch") ||
           str_is(event->category, "sample");
}

/* An event that was made of a row has its thread in args. Any other may have a user's argument of that name. */
static bool may_be_of_a_row(const Event *event) {
    return !event->external_id.len && (event->kind == RECORD_API_CALL || event_is_gpu_time(event) ||
                                       str_is(event->category, "marker") || event_is_of_minor_table(event));
}

Str event_implied_tid(const Event *event, int64_t lane) {
    if (event->tid_arg.at && may_be_of_a_row(event))
        return event->tid_arg;
    return lane < FIRST_SPARE_TID ? (Str){0} : event->stream.len ? event->stream : STR("");
}

void event_hint_tid(Event *event) {
    /* A counter belongs to its process, and an end takes its thread from its begin. */
    if (!event_is_record(event) || event->phase == 'C' || event->phase == 'E')
        return;
    Str recorded = event_recorded_tid(event), implied = event_implied_tid(event, event->out_tid);
    if (implied.at ? !str_eq(implied, recorded) : lane_key(recorded) != event->out_tid)
        event->hints |= HINT_BIT(HINT_TID);
}
