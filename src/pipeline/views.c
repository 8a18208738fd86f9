#include "pipeline/views.h"

#include "convert/kernel_rows.h"
#include "convert/shift.h"
#include "convert/to_events.h"
#include "convert/to_rows.h"
#include "plan/joins.h"

bool reading_needs_slices(const Reading *reading) {
    return reading->filter || reading->outlet_count > 1 || reading->outlets[0].consumer->takes != TAKES_EVENTS;
}

bool reading_keeps_pairs(const Reading *reading) {
    for (size_t i = 0; i < reading->outlet_count; i++)
        if (reading->outlets[i].consumer->takes == TAKES_EVENTS)
            return !reading->filter;
    return false;
}

/* The tables whose records this outlet takes from the batch. */
static TableSet wanted_tables(const Outlet *outlet, const Part *part, const JoinPlan *join) {
    const Selection *selection = outlet->selection;
    if (!outlet->consumer->take)
        return 0;
    if (join)
        return joins_are_alike(selection->joins[join->inputs[0].part->plan.source->id], join) ? ALL_TABLES : 0;
    return unjoined_tables(selection, part);
}

/* Builds a Record for each row, and for each event of the wanted `kinds`, and lets the filter judge it. */
static void build_records(const Filter *filter, unsigned fields, unsigned kinds, Batch *batch) {
    batch->records.len = 0;
    vec_reserve(&batch->records, batch_size(batch));
    VEC_EACH (row, batch->rows) {
        Record *record = &batch->records.at[batch->records.len++];
        record_from_row(record, row, fields, &batch->arena);
        if (filter)
            filter_judge(filter, record, &batch->matches, &batch->arena);
        row->dropped = record->dropped;
    }
    VEC_EACH (event, batch->events) {
        if (!(kinds & KIND_BIT(event->kind)))
            continue;
        Record *record = &batch->records.at[batch->records.len++];
        record_from_event(record, event, fields);
        if (filter && event_is_record(event))
            filter_judge(filter, record, &batch->matches, &batch->arena);
        event->dropped = record->dropped;
    }
}

static void view_records(const Consumer *consumer, const Batch *batch, TableSet wanted, View *view) {
    vec_reserve(&view->records, batch->records.len);
    VEC_EACH (record, batch->records)
        if (!record->row ||
            ((!record->row->is_extra || consumer->takes_extras) && (wanted & TABLE_BIT(record->row->table))))
            view->records.at[view->records.len++] = record;
}

static bool view_events(Batch *batch, TableSet wanted, View *view) {
    bool ok = rows_to_events(batch, wanted, view);
    view->events = batch->rows.len ? view->converted : batch->has_unpaired ? batch->unpaired : batch->events;
    return ok;
}

static bool view_rows(const Outlet *outlet, Batch *batch, TableSet wanted, View *view) {
    const Selection *selection = outlet->selection;
    vec_reserve(&view->rows, batch->rows.len);
    VEC_EACH (row, batch->rows)
        if ((!row->dropped || outlet->consumer->ignores_filters) && (wanted & TABLE_BIT(row->table)) &&
            !(row->is_extra && selection->table == TABLE_EVENTS))
            view->rows.at[view->rows.len++] = *row;
    rows_spell(view->rows.at, view->rows.len, &batch->arena);
    if (selection->table == TABLE_EVENTS)
        return rows_to_event_rows(selection->events_layout, batch, &view->rows);
    VEC_EACH (event, batch->events) {
        if (event->dropped || !(selection->reads & TABLE_BIT(event_table(event))))
            continue;
        const Layout *layout = selection_use(selection, event->part)->row_layout;
        vec_push(&view->rows, event->kind == RECORD_KERNEL ? kernel_to_row(event, layout, batch)
                                                           : call_to_row(event, layout, &batch->arena));
    }
    return true;
}

bool views_build(const Reading *reading, const Part *part, const JoinPlan *join, Batch *batch) {
    bool is_wanted = false;
    unsigned kinds = reading->filter ? ~0U : 0;
    unsigned fields = reading->filter ? filter_fields(reading->filter) : 0;
    for (const Outlet *outlet = reading->outlets; outlet < reading->outlets + reading->outlet_count; outlet++) {
        if (!wanted_tables(outlet, part, join))
            continue;
        is_wanted = true;
        kinds |= outlet->consumer->takes == TAKES_RECORDS ? ~outlet->consumer->idle_kinds : 0;
        fields |= outlet->consumer->fields;
    }
    if (!is_wanted || !shift_batch(batch))
        return !is_wanted;
    if (fields & WITH_TEXT)
        rows_spell(batch->rows.at, batch->rows.len, &batch->arena);
    if (kinds)
        build_records(reading->filter, fields, kinds, batch);
    for (size_t i = 0; i < reading->outlet_count; i++) {
        const Outlet *outlet = &reading->outlets[i];
        const Consumer *consumer = outlet->consumer;
        View *view = &batch->views.at[i];
        TableSet wanted = wanted_tables(outlet, part, join);
        if (!wanted)
            continue;
        if (consumer->takes == TAKES_RECORDS)
            view_records(consumer, batch, wanted, view);
        else if (consumer->takes == TAKES_EVENTS ? !view_events(batch, wanted, view)
                                                 : !view_rows(outlet, batch, wanted, view))
            return false;
        if (view->rows.len && view->rows.at[0].part->plan.source->drift != 0)
            drift_rows(&view->rows, &view->arena);
        drift_events(view);
        if (consumer->prepare)
            consumer->prepare(consumer, view);
    }
    return true;
}
