#include "convert/shift.h"

#include "model/clock.h"

static bool shift_time(int64_t *time, int64_t offset) {
    return *time == NO_TIME || !__builtin_add_overflow(*time, offset, time);
}

/* A typed row is changed in place, whereas a spelled one gets new text. */
static bool shift_row(Row *row, int64_t offset, Arena *arena) {
    const Row old = *row;
    const bool is_spelled = old.text;
    RowBuilder builder = {0};
    if (is_spelled)
        builder = row_build(row, old.layout, arena, row_text(&old).len + (size_t)old.layout->count * INT_CHARS);
    bool ok = shift_time(&row->start, offset) && shift_time(&row->end, offset);
    for (uint32_t i = 0; i < old.layout->count; i++) {
        int64_t time = old.layout->columns[i].type == TYPE_TIMESTAMP ? value_or(row_column_value(&old, i), 0) : 0;
        /* A timestamp of 0 is a fault, and must go on looking like one. */
        bool moves = time != 0;
        ok &= !moves || shift_time(&time, offset);
        if (moves && is_spelled)
            row_add_int(&builder, time);
        else if (moves)
            row->values->at[i] = value_int(time);
        else if (is_spelled)
            row_add_cell(&builder, row_column(&old, i));
    }
    if (is_spelled)
        row_finish(&builder);
    return ok;
}

static bool shift_events(const Events *events, Error *error) {
    int64_t offset = events->len ? events->at[0].part->plan.source->offset_ns : 0;
    for (size_t i = 0; offset && i < events->len; i++) {
        Event *event = &events->at[i];
        if (event->time == NO_TIME)
            continue;
        TimeSpan span = event_span(event);
        if (!shift_time(&span.start, offset) || !shift_time(&span.end, offset))
            return fail(error, "%s: offset_ns moves its times out of range", event->part->file.at);
        event->time = span.start;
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

/* `time` has its offset already. */
static int64_t drifted(const Source *source, int64_t time) {
    return time == NO_TIME ? time : source_written_time(source, time_difference(time, source->offset_ns));
}

/* One of the times of a row that is not moved yet. */
static int64_t drifted_in_row(const Row *row, bool as_a_whole, int64_t time) {
    const Source *source = row->part->plan.source;
    if (!as_a_whole || time == NO_TIME)
        return drifted(source, time);
    return time_difference(time, time_difference(row->start, drifted(source, row->start)));
}

static void drift_row(Row *row, Arena *arena) {
    const Row old = *row;
    bool as_a_whole = old.start != NO_TIME && row_kind(&old) >= RECORD_KERNEL;
    RowBuilder builder = row_build(row, old.layout, arena, row_text(&old).len + (size_t)old.layout->count * INT_CHARS);
    row->start = drifted_in_row(&old, as_a_whole, old.start);
    row->end = drifted_in_row(&old, as_a_whole, old.end);
    for (uint32_t i = 0; i < old.layout->count; i++) {
        const Column *column = &old.layout->columns[i];
        int64_t time = column->type == TYPE_TIMESTAMP ? int_or(row_column(&old, i), 0) : 0;
        if (time)
            row_add_int(&builder, drifted_in_row(&old, as_a_whole, time));
        else if (column->role == ROLE_DURATION && !as_a_whole && old.start != NO_TIME && old.end != NO_TIME)
            row_add_empty(&builder); /* the writer works it out anew */
        else
            row_add_cell(&builder, row_column(&old, i));
    }
    row_finish(&builder);
}

void drift_rows(Rows *rows, Arena *arena) {
    VEC_EACH (row, *rows)
        if (row->part->plan.source->drift != 0)
            drift_row(row, arena);
}

void drift_events(View *view) {
    const Source *source = view->events.len ? view->events.at[0].part->plan.source : NULL;
    if (!source || source->drift == 0)
        return;
    if (view->events.at != view->converted.at)
        FOR_EACH (event, view->events)
            vec_push(&view->converted, event);
    view->events = view->converted;
    VEC_EACH (event, view->events) {
        int64_t start = drifted(source, event->time), duration = event->duration;
        if (duration > 0 && start != NO_TIME)
            event->duration = time_difference(drifted(source, event_end(event)), start);
        event->time = start;
    }
}
