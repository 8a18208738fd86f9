/* Each kernel's durations, as rocprofv3's kernel_stats.csv has them. */
#include "summaries/stats_format.h"
#include "summaries/summariser.h"

typedef unsigned __int128 Squares;

typedef struct {
    Group group;
    uint64_t calls, min, max;
    Wide total;
    Squares squares; /* wraps only with durations of centuries */
} Kernel;

typedef struct {
    Summariser base;
    Groups kernels;
} Kernels;

static bool take(Summariser *base, const Record *record) {
    if (record->kind != RECORD_KERNEL || !record->is_slice || record->dropped)
        return true;
    Kernel *kernel = groups_find(&((Kernels *)base)->kernels, base->context, record->part->plan.source,
                                 labels_add_record(&base->context->labels, record));
    uint64_t duration = record_duration(record);
    kernel->min = kernel->calls ? MIN(kernel->min, duration) : duration;
    kernel->max = MAX(kernel->max, duration);
    kernel->calls++;
    kernel->total += duration;
    kernel->squares += (Squares)duration * duration;
    return true;
}

/* Integers all but to the end, so the order of the records cannot change a digit. */
static Stats stats_of(const Kernel *kernel) {
    Squares calls = kernel->calls, mean = (Squares)kernel->total / calls, rest = (Squares)kernel->total % calls;
    long double spread = (long double)(kernel->squares - mean * mean * calls - 2 * mean * rest) -
                         (long double)(rest * rest) / (long double)calls;
    return (Stats){kernel->calls, kernel->total, true, true, kernel->min, kernel->max, MAX(spread, 0)};
}

static int compare_kernels(const void *a, const void *b) {
    const Kernel *x = a, *y = b;
    return groups_order(&x->group, &y->group, ORDER(y->total, x->total));
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    static const Column columns[] = {
        COLUMN("Name", TYPE_NAME, "Kernel"),
        COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
        COLUMN("TotalDurationNs", TYPE_NANOSECONDS, "Total", .adds = true),
        COLUMN("AverageNs", TYPE_MEAN_NANOSECONDS, "Per call"),
        COLUMN("Percentage", TYPE_PERCENT, "Share", .adds = true),
        COLUMN("MinNs", TYPE_NANOSECONDS, "Min", .optional = true),
        COLUMN("MaxNs", TYPE_NANOSECONDS, "Max", .optional = true),
        COLUMN("StdDev", TYPE_MEAN_NANOSECONDS, "Std dev", .optional = true),
    };
    Groups *groups = &((Kernels *)base)->kernels;
    Buf numbers = {0};
    (void)summaries;
    context_begin_sheet(base->context, sheet, "Kernels", columns, COUNT_OF(columns));
    groups_sort(groups, compare_kernels);
    for (size_t first = 0, end = 0; first < groups->count; first = end) {
        const Kernel *kernels = groups_at(groups, 0);
        Wide whole = 0;
        end = groups_run_end(groups, first);
        for (size_t i = first; i < end; i++)
            whole += kernels[i].total;
        for (size_t i = first; i < end; i++) {
            Stats stats = stats_of(&kernels[i]);
            SheetRow *added = context_begin_row(base->context, sheet, &kernels[i].group, i - first);
            added->is_waiting = base->context->labels.list.at[kernels[i].group.name].is_collective;
            stats_add_totals(&numbers, &stats, whole, STATS_AS_V3);
            sheet_put_numbers(sheet, &numbers);
            stats_add_range(&numbers, &stats);
            sheet_put_numbers(sheet, &numbers);
            stats_add_deviation(&numbers, &stats);
            sheet_put_numbers(sheet, &numbers);
            group_end_row(&kernels[i].group, sheet);
        }
    }
    if (!groups->count)
        names_add(&sheet->notes, STR("There are no timed kernels, so there is no true GPU time."));
    buf_free(&numbers);
    return true;
}

static void free_kernels(Summariser *base) {
    groups_free(&((Kernels *)base)->kernels);
}

static void begin(Summariser *base) {
    ((Kernels *)base)->kernels.size = sizeof(Kernel);
}

const SummaryDefinition kernels_summary = {.name = "kernels",
                                           .cost_column = "TotalDurationNs",
                                           .is_on_pages = true,
                                           .size = sizeof(Kernels),
                                           .begin = begin,
                                           .take = take,
                                           .finish = finish,
                                           .free = free_kernels};
