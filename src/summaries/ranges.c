/* Each range's elapsed time, and the GPU time that was launched in it. Modules go by their class. */
#include "summaries/durations.h"

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Range"),
    COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
    COLUMN("TotalDurationNs", TYPE_NANOSECONDS, "Total"),
    COLUMN("AverageNs", TYPE_MEAN_NANOSECONDS, "Per call"),
    COLUMN("MinNs", TYPE_NANOSECONDS, "Min", .optional = true),
    COLUMN("MaxNs", TYPE_NANOSECONDS, "Max", .optional = true),
    COLUMN("GpuNs", TYPE_NANOSECONDS, "GPU"),
};

typedef struct {
    Durations durations;
    Wide gpu;
    bool gpu_is_measured;
    bool gpu_is_unknown; /* a source has GPU work, and nothing that ties it to a launch */
} RangeTotals;

static bool take(Summariser *base, const Record *record) {
    return !record_is_stats(record) || durations_take_stats(base, record, TABLE_MARKERS, NULL);
}

static void take_call(Summariser *base, const Source *source, const Call *call) {
    if (!call->is_range || !call->is_kept)
        return;
    const AttributionFacts *facts = &base->context->analysis.attribution.facts;
    RangeTotals *range = summariser_group(base, source, call->name);
    durations_add(&range->durations, call->elapsed);
    range->gpu += call->range_gpu;
    range->gpu_is_measured |= facts->has_gpu_records;
    range->gpu_is_unknown |= facts->has_gpu_records && !facts->has_links;
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    RangeTotals *range = (RangeTotals *)group;
    durations_pool(base, group, wire);
    WIRE_SUM(wire, range->gpu);
    WIRE_ANY(wire, range->gpu_is_measured);
    WIRE_ANY(wire, range->gpu_is_unknown);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const RangeTotals *range = (const RangeTotals *)group;
    Stats stats = durations_stats(&range->durations);
    (void)base;
    group_add_row(group, sheet);
    sheet_put_integer(sheet, stats.calls, true);
    sheet_put_integer(sheet, stats.total, true);
    sheet_put_printf(sheet, "%.6f", (double)stats.total / (double)stats.calls);
    sheet_put_integer(sheet, stats.min, stats.has_range);
    sheet_put_integer(sheet, stats.max, stats.has_range);
    sheet_put_integer(sheet, range->gpu, range->gpu_is_measured && !range->gpu_is_unknown);
    if (range->gpu_is_unknown)
        names_add(&sheet->notes, STR("GPU time is empty where nothing ties GPU work to its launch. Record launches "
                                     "with rocprofv3 --hip-trace."));
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)base;
    (void)summaries;
    if (!sheet->rows.len)
        sheet->lacks = "the input has no ranges; record ROCTx ranges with rocprofv3 --marker-trace, or in PyTorch use "
                       "record_function(), or with_stack=True for modules";
    return true;
}

const SummaryDefinition ranges_summary = {"ranges",
                                          "Ranges",
                                          columns,
                                          COUNT_OF(columns),
                                          .cost_column = "TotalDurationNs",
                                          .is_gated = true,
                                          .takes_stats = true,
                                          .needs = NEEDS_CALLS,
                                          .size = sizeof(Summariser),
                                          .group_size = sizeof(RangeTotals),
                                          .take = take,
                                          .take_call = take_call,
                                          .pool_group = pool_group,
                                          .add_rows = add_rows,
                                          .finish = finish};
