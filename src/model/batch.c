#include "model/batch.h"

#include <stdarg.h>
#include <stdio.h>

void batch_clear(Batch *batch) {
    arena_reset(&batch->arena);
    batch->rows.len = batch->consumed = batch->fragments.len = batch->out.text.len = 0;
    incident_clear(&batch->repaired);
    incident_clear(&batch->dropped);
    incident_clear(&batch->fault);
    batch->tally = (Tally){0};
    batch->surprised = batch->abandons = false;
    batch->events.len = batch->steps.len = batch->collectives.len = batch->trailer.len = batch->untimed = 0;
}

void batch_free(Batch *batch) {
    batch_clear(batch);
    if (batch->connection)
        batch->free_connection(batch->connection);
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
    piece_free(&batch->out);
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
