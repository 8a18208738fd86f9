#include "summaries/durations.h"

bool durations_take_stats(Summariser *summariser, const Record *record, Table table, Durations **group) {
    SummaryContext *context = summariser->context;
    Stats stats;
    if (group)
        *group = NULL;
    if (record->dropped || stats_summed_table(record->row, context->scratch) != table)
        return true;
    if (!stats_of_row(record->row, context->scratch, &stats, context->error))
        return false;
    if (!stats.calls)
        return true;
    Durations *self =
        summariser_group(summariser, record->part->plan.source, labels_add_record(&context->labels, record));
    stats_pool(&self->pooled, &stats);
    self->group.cost.calls = self->pooled.calls;
    self->group.cost.total = self->pooled.total;
    if (group)
        *group = self;
    return true;
}

void durations_pool(Summariser *summariser, SummaryGroup *group, Wire *wire) {
    Durations *self = (Durations *)group;
    uint64_t min = wire_number(wire, group->cost.calls ? self->min : UINT64_MAX), max = wire_number(wire, self->max);
    (void)summariser;
    self->min = group->cost.calls ? MIN(self->min, min) : min;
    self->max = MAX(self->max, max);
    WIRE_SUM(wire, self->squares);
}

/* The spread is kept in integers until the last step, so the order of the records cannot change a digit. */
Stats durations_stats(const Durations *self) {
    const Cost *cost = &self->group.cost;
    if (self->pooled.calls)
        return self->pooled;
    Squares calls = (Squares)cost->calls, total = (Squares)cost->total, mean = total / calls, rest = total % calls;
    long double spread = (long double)(self->squares - mean * mean * calls - 2 * mean * rest) -
                         (long double)(rest * rest) / (long double)calls;
    return (Stats){cost->calls, cost->total, true, true, self->min, self->max, MAX(spread, 0)};
}

void durations_add_row(const Durations *self, Sheet *sheet) {
    Stats stats = durations_stats(self);
    group_add_row(&self->group, sheet);
    sheet_put_stats(sheet, &stats, self->group.whole, STATS_AS_V3);
}
