#include "model/batch.h"

#include <stdarg.h>
#include <stdio.h>

void batch_clear(Batch *batch) {
    arena_reset(&batch->arena);
    batch->rows.len = batch->consumed = batch->fragments.len = 0;
    incident_clear(&batch->repaired);
    incident_clear(&batch->dropped);
    incident_clear(&batch->fault);
    batch->tally = (Tally){0};
    batch->checked_rows = batch->window_ends = 0;
    batch->has_host_copies = batch->has_begins = false;
    batch->surprised = batch->abandons = batch->has_unpaired = false;
    batch->events.len = batch->steps.len = batch->collectives.len = batch->trailer.len = 0;
}

void batch_clear_views(Batch *batch, size_t count) {
    while (batch->views.len < count)
        vec_push(&batch->views, (View){0});
    for (View *view = batch->views.at; view < batch->views.at + count; view++) {
        view->rows.len = view->events.len = view->converted.len = view->records.len = 0;
        view->out.text.len = view->untimed = 0;
        arena_reset(&view->arena);
    }
}

void view_free(View *view) {
    vec_free(&view->rows);
    vec_free(&view->records);
    vec_free(&view->converted);
    vec_free(&view->scan.members);
    piece_free(&view->out);
    arena_free(&view->arena);
    buf_free(&view->scratch);
}

void batch_free(Batch *batch) {
    batch_clear(batch);
    if (batch->connection)
        batch->free_connection(batch->connection);
    templates_free(batch->templates);
    buf_free(&batch->in);
    buf_free(&batch->fragments);
    buf_free(&batch->repeats);
    buf_free(&batch->scratch);
    arena_free(&batch->arena);
    vec_free(&batch->rows);
    vec_free(&batch->events);
    vec_free(&batch->steps);
    vec_free(&batch->collectives);
    vec_free(&batch->scan.members);
    intmap_free(&batch->matches);
    vec_free(&batch->fields);
    vec_free(&batch->records);
    vec_free(&batch->unpaired);
    VEC_EACH (view, batch->views)
        view_free(view);
    vec_free(&batch->views);
}

PRINTF_LIKE(3, 0) static void note(Incident *incident, uint64_t offset, const char *format, va_list arguments) {
    char what[512] = "";
    if (!incident->count)
        vsnprintf(what, sizeof what, format, arguments);
    incident_note(incident, offset, what);
}

bool batch_damage(Batch *batch, const char *where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(batch->salvage ? &batch->dropped : &batch->fault, batch_offset(batch, where), format, arguments);
    va_end(arguments);
    batch->salvageable = true;
    return batch->salvage;
}

void batch_refuse(Batch *batch, const char *where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(&batch->fault, batch_offset(batch, where), format, arguments);
    va_end(arguments);
    batch->salvageable = false;
}
