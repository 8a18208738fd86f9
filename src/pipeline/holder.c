#include "pipeline/holder.h"

#include "activity/launches.h"
#include "convert/kernel_rows.h"
#include "convert/shift.h"
#include "options/settings.h"

static void pack_by_time(const Consumer *consumer, View *view) {
    (void)consumer;
    view->scratch.len = 0;
    VEC_EACH (row, view->rows) {
        size_t begun = sorter_begin_record(&view->scratch, (SortKey){{row->start == NO_TIME, sort_signed(row->start)}});
        row_pack_tightly(row, &view->scratch);
        sorter_end_record(&view->scratch, begun);
    }
}

static bool hold_by_time(Consumer *consumer, View *view) {
    return sorter_add_packed(((Holder *)consumer)->held, buf_str(&view->scratch), &view->error);
}

static void unpack_rows(Str bytes, const Selection *selection, Batch *batch) {
    (void)selection;
    for (const char *cursor = bytes.at; cursor < bytes.at + bytes.len;)
        vec_push(&batch->rows, row_unpack_tight(&cursor, &batch->arena));
}

/* The size of the files whose every line is a row of the table. */
static uint64_t least_bytes(const Selection *selection) {
    uint64_t bytes = 0;
    FOR_EACH (part, selection->plan->parts)
        if (selection_use(selection, part)->streams && part->layout && !layout_is_long(part->layout) &&
            !part->plan.pass && !part->input->facts.member && part->input->parts.len == 1)
            bytes += part->input->location.size;
    return selection->plan->settings->criteria.first_option ? 0 : bytes;
}

Holder holder_for_sorting(const Selection *selection, size_t budget) {
    return (Holder){{.takes = TAKES_ROWS, .prepare = pack_by_time, .take = hold_by_time},
                    sorter_new(sorter_best_budget(budget, least_bytes(selection))),
                    unpack_rows};
}

/* Kernels that the filters dropped are packed too, since a table has the same columns under any filter. */
static void pack_kernels(const Consumer *consumer, View *view) {
    (void)consumer;
    view->scratch.len = 0;
    FOR_EACH (record, view->records)
        if (record->kind == RECORD_KERNEL)
            kernel_pack(record->event, &view->scan, &view->arena, &view->scratch);
}

/* The sorter is stable, so one key for all keeps the kernels in order. */
static bool hold_kernels(Consumer *consumer, View *view) {
    FOR_EACH (record, view->records)
        if (record->kind == RECORD_API_CALL)
            launch_ids_add_event(&part_counting(record->part)->launches, record->event);
    kernels_learn_columns(buf_str(&view->scratch), &part_counting(view->records.at[0]->part)->kernel_columns);
    return sorter_add(((Holder *)consumer)->held, (SortKey){{0}}, buf_str(&view->scratch), &view->error);
}

static void unpack_kernels(Str bytes, const Selection *selection, Batch *batch) {
    kernels_unpack(bytes, selection, &batch->arena, &batch->rows);
    drift_rows(&batch->rows, &batch->arena);
}

Holder holder_for_kernels(size_t budget) {
    return (Holder){{.takes = TAKES_RECORDS,
                     .fields = WITH_TEXT,
                     .idle_kinds = ~(KIND_BIT(RECORD_KERNEL) | KIND_BIT(RECORD_API_CALL)),
                     .prepare = pack_kernels,
                     .take = hold_kernels},
                    sorter_new(budget),
                    unpack_kernels};
}
