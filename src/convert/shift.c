#include "convert/shift.h"

static bool shift_time(int64_t *time, int64_t offset) {
    return *time == NO_TIME || !__builtin_add_overflow(*time, offset, time);
}

/* A typed row is changed in place, whereas a spelled one gets new text. */
static bool shift_row(Row *row, int64_t offset, Arena *arena) {
    const Row old = *row;
    RowBuilder builder = {0};
    if (old.text)
        builder = row_build(row, old.layout, arena, row_text(&old).len + (size_t)old.layout->count * INT_CHARS);
    bool ok = shift_time(&row->start, offset) && shift_time(&row->end, offset);
    for (uint32_t i = 0; i < old.layout->count; i++) {
        int64_t time = old.layout->columns[i].type == TYPE_TIMESTAMP ? value_or(row_column_value(&old, i), 0) : 0;
        /* A timestamp of 0 is a fault, and must go on looking like one. */
        bool moves = time != 0;
        ok &= !moves || shift_time(&time, offset);
        if (moves && old.text)
            row_add_int(&builder, time);
        else if (moves)
            row->values->at[i] = value_int(time);
        else if (old.text)
            row_add_cell(&builder, row_column(&old, i));
    }
    if (old.text)
        row_finish(&builder);
    return ok;
}

static bool shift_events(const Events *events, Error *error) {
    int64_t offset = events->len ? events->at[0].part->plan.source->offset_ns : 0;
    for (size_t i = 0; offset && i < events->len; i++) {
        Event *event = &events->at[i];
        int64_t end = event_end(event);
        if (!shift_time(&end, offset) || !shift_time(&event->time, offset))
            return fail(error, "%s: offset_ns moves its times out of range", event->part->file.at);
    }
    return true;
}

bool shift_batch(Batch *batch) {
    VEC_EACH (row, batch->rows) {
        int64_t offset = row->part->plan.source->offset_ns;
        if (offset && !shift_row(row, offset, &batch->arena))
            return fail(&batch->error, "%s: offset_ns moves its times out of range", row->part->file.at);
    }
    return shift_events(&batch->events, &batch->error) &&
           (!batch->has_unpaired || shift_events(&batch->unpaired, &batch->error));
}
