/* Each kernel's durations, as rocprofv3's kernel_stats.csv has them. */
#include "summaries/durations.h"

typedef struct {
    Summariser base;
    /* Of the source in hand. Only kernels that come in order are known to overlap, so its compute is at most this. */
    TimeSpan gpu_span, last_compute;
    uint64_t compute_ns;
    bool has_gpu_work, has_counters;
    double all_spans, all_lost;
} Kernels;

static void note_work(Kernels *self, TimeSpan span, bool is_compute) {
    if (!self->has_gpu_work)
        self->gpu_span = self->last_compute = (TimeSpan){span.start, span.start};
    self->has_gpu_work = true;
    self->gpu_span = (TimeSpan){MIN(self->gpu_span.start, span.start), MAX(self->gpu_span.end, span.end)};
    if (!is_compute)
        return;
    TimeSpan *last = &self->last_compute;
    if (span.start < last->start || span.start > last->end)
        *last = (TimeSpan){span.start, span.start};
    self->compute_ns += span_length((TimeSpan){last->end, MAX(last->end, span.end)});
    last->end = MAX(last->end, span.end);
}

static void end_source(Summariser *base, const Source *source) {
    Kernels *self = (Kernels *)base;
    uint64_t span = span_length(self->gpu_span);
    if (self->has_gpu_work && !self->has_counters && !source_is_serialised(source)) {
        self->all_spans += (double)span;
        self->all_lost += (double)(span - MIN(self->compute_ns, span));
    }
    FOR_EACH (ns, base->context->analysis.ahead_by_label)
        if (ns)
            ((SummaryGroup *)summariser_group(base, source, (uint32_t)ns_index))->cost.ahead += ns;
    self->has_gpu_work = self->has_counters = false;
    self->compute_ns = 0;
}

static void pool(Summariser *base, const Source *source, Wire *wire) {
    (void)source;
    WIRE_SUM(wire, ((Kernels *)base)->all_spans);
    WIRE_SUM(wire, ((Kernels *)base)->all_lost);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    const Kernels *self = (const Kernels *)base;
    (void)sheet;
    summaries->lost_share = self->all_spans > 0 ? self->all_lost / self->all_spans : 0;
    return true;
}

static bool take(Summariser *base, const Record *record) {
    if (UNLIKELY(record_is_stats(record)))
        return durations_take_stats(base, record, TABLE_DISPATCHES, NULL);
    if (!record_is_gpu_time(record) || record->dropped)
        return true;
    Durations *kernel =
        record->kind == RECORD_KERNEL
            ? summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record))
            : NULL;
    Kernels *self = (Kernels *)base;
    if (kernel && !self->has_gpu_work)
        self->has_counters = record_has_counter_args(record);
    if (record->is_placed)
        note_work(self, record->span, kernel && !kernel->group.cost.is_waiting);
    if (kernel)
        durations_add(kernel, record_duration(record));
    return true;
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    (void)base;
    durations_add_row((const Durations *)group, sheet);
}

const SummaryDefinition kernels_summary = {"kernels",
                                           "Kernels",
                                           stats_columns,
                                           STATS_COLUMNS,
                                           .cost_column = "TotalDurationNs",
                                           .total_name = "kernel time without collectives",
                                           .is_gated = true,
                                           .no_cost_note = "There are no timed kernels, so there is no true GPU time.",
                                           .is_on_pages = true,
                                           .takes_stats = true,
                                           .only_kinds = GPU_TIME_KINDS,
                                           .size = sizeof(Kernels),
                                           .group_size = sizeof(Durations),
                                           .take = take,
                                           .end_source = end_source,
                                           .pool = pool,
                                           .pool_group = durations_pool,
                                           .add_rows = add_rows,
                                           .finish = finish};
