/* Each kernel's durations, as rocprofv3's kernel_stats.csv has them. */
#include "summaries/summariser.h"
#include "table/stats.h"

typedef unsigned __int128 Squares;

typedef struct {
    SummaryGroup group;
    uint64_t min, max;
    Squares squares; /* of the durations; the sum wraps only with durations of centuries */
} Kernel;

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
    self->has_gpu_work = self->has_counters = false;
    self->compute_ns = 0;
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    const Kernels *self = (const Kernels *)base;
    (void)sheet;
    summaries->lost_share = self->all_spans > 0 ? self->all_lost / self->all_spans : 0;
    return true;
}

static bool take(Summariser *base, const Record *record) {
    if (!record_is_gpu_time(record) || record->dropped)
        return true;
    Kernel *kernel = record->kind == RECORD_KERNEL ? summariser_group(base, record->part->plan.source,
                                                                      labels_add_record(&base->context->labels, record))
                                                   : NULL;
    Kernels *self = (Kernels *)base;
    if (kernel && !self->has_gpu_work)
        self->has_counters = record_has_counter_args(record);
    if (record->is_placed)
        note_work(self, record->span, kernel && !kernel->group.cost.is_waiting);
    if (!kernel)
        return true;
    uint64_t duration = record_duration(record);
    kernel->min = kernel->group.cost.calls++ ? MIN(kernel->min, duration) : duration;
    kernel->max = MAX(kernel->max, duration);
    kernel->group.cost.total += duration;
    kernel->squares += (Squares)duration * duration;
    return true;
}

/* The spread is kept in integers until the last step, so the order of the records cannot change a digit. */
static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Kernel *kernel = (const Kernel *)group;
    Squares calls = (Squares)group->cost.calls, total = (Squares)group->cost.total, mean = total / calls,
            rest = total % calls;
    long double spread = (long double)(kernel->squares - mean * mean * calls - 2 * mean * rest) -
                         (long double)(rest * rest) / (long double)calls;
    Stats stats = {group->cost.calls, group->cost.total, true, true, kernel->min, kernel->max, MAX(spread, 0)};
    (void)base;
    group_add_row(group, sheet);
    sheet_put_stats(sheet, &stats, group->whole, STATS_AS_V3);
}

const SummaryDefinition kernels_summary = {"kernels",
                                           "Kernels",
                                           stats_columns,
                                           STATS_COLUMNS,
                                           .cost_column = "TotalDurationNs",
                                           .no_cost_note = "There are no timed kernels, so there is no true GPU time.",
                                           .is_on_pages = true,
                                           .size = sizeof(Kernels),
                                           .group_size = sizeof(Kernel),
                                           .take = take,
                                           .end_source = end_source,
                                           .add_rows = add_rows,
                                           .finish = finish};
