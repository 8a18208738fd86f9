/* Each kernel's durations, as rocprofv3's kernel_stats.csv has them. */
#include "summaries/summariser.h"
#include "table/stats.h"

typedef unsigned __int128 Squares;

typedef struct {
    SummaryGroup group;
    uint64_t min, max;
    Squares squares; /* of the durations; the sum wraps only with durations of centuries */
} Kernel;

static bool take(Summariser *base, const Record *record) {
    if (record->kind != RECORD_KERNEL || !record->is_slice || record->dropped)
        return true;
    Kernel *kernel =
        summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record));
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
                                           .size = sizeof(Summariser),
                                           .group_size = sizeof(Kernel),
                                           .take = take,
                                           .add_rows = add_rows};
