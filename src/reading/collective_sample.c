#include "reading/collective_sample.h"

#include "activity/collectives.h"

/* Kernels run one at a time while counters are collected, so rows with counters do not show which rank waited. */
static bool may_be_sampled(const Batch *batch, size_t index) {
    if (batch->events.len)
        return may_be_collective(batch->events.at[index].kind, batch->events.at[index].name);
    const Row *row = &batch->rows.at[index];
    return !layout_has_counters(row->layout) && may_be_collective(row_kind(row), value_inside(row_name(row)));
}

void collective_sample_find(Batch *batch, size_t rows) {
    batch->collectives.len = 0;
    for (size_t i = 0; batch->most_collectives && i < rows + batch->events.len; i++)
        if (may_be_sampled(batch, i))
            vec_push(&batch->collectives, i);
}

static Record record_at(Batch *batch, size_t index) {
    Record record;
    if (batch->events.len)
        record_from_event(&record, &batch->events.at[index], 0);
    else
        record_from_row(&record, &batch->rows.at[index], 0, &batch->arena);
    return record;
}

/* Makes the last kernel from `first` to before `end` its part's `last_kernel`. */
static void note_last_kernel(Batch *batch, size_t first, size_t end) {
    while (end-- > first) {
        if ((batch->events.len ? batch->events.at[end].kind : row_kind(&batch->rows.at[end])) != RECORD_KERNEL)
            continue;
        Record kernel = record_at(batch, end);
        part_counting(kernel.part)->last_kernel =
            (LastKernel){record_stream(&kernel), kernel.span.start, kernel.recorded_end};
        return;
    }
}

/* A collective that was launched ahead would look like a wait. The kernel before it on its stream is taken to be the
 * one before it in the file. */
static void keep(const Record *record, size_t most) {
    RarePartTotals *totals = part_counting(record->part);
    LastKernel before = totals->last_kernel;
    Collective collective;
    if (!record_collective(record, &collective) || record_has_counter_args(record))
        return;
    if (!collective.is_on_host && before.stream && before.stream == record_stream(record) &&
        before.start <= collective.start && collective.start < before.end && before.end < collective.end)
        collective.start = before.end;
    totals->has_more_collectives = totals->collectives.len == most;
    if (!totals->has_more_collectives)
        vec_push(&totals->collectives, collective);
}

void collective_sample_keep(Batch *batch, size_t rows) {
    size_t done = 0;
    FOR_EACH (index, batch->collectives) {
        if (batch_origin(batch, index).part->totals.rare->has_more_collectives)
            continue;
        note_last_kernel(batch, done, index);
        Record record = record_at(batch, done = index);
        keep(&record, batch->most_collectives);
    }
    /* The next block may start with a collective, unless these are rows with counters. */
    if (batch->most_collectives && (!rows || !layout_has_counters(batch->rows.at[0].layout)))
        note_last_kernel(batch, done, rows + batch->events.len);
}
