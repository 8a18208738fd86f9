/* Each step of each source, with the GPU work that was launched in it. */
#include "options/settings.h"
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("Step", TYPE_ID, "Step"),
    COLUMN("Name", TYPE_NAME, "Name"),
    COLUMN("CpuNs", TYPE_NANOSECONDS, "CPU", .adds = true),
    COLUMN("GpuSpanNs", TYPE_NANOSECONDS, "GPU span", .adds = true),
    COLUMN("GpuBusyNs", TYPE_NANOSECONDS, "GPU busy", .adds = true, .optional = true),
    COLUMN("ComputeNs", TYPE_NANOSECONDS, "Compute", .adds = true),
    COLUMN("CollectiveNs", TYPE_NANOSECONDS, "Collective", .adds = true, .optional = true),
    COLUMN("ExposedCollectiveNs", TYPE_NANOSECONDS, "Exposed", .adds = true),
    COLUMN("WaitedNs", TYPE_NANOSECONDS, "Waited", .adds = true),
    COLUMN("Launches", TYPE_COUNT, "Launches", .adds = true, .optional = true),
};

static void add_row(const Analysis *analysis, const SourceStep *step, Sheet *sheet) {
    const Busy *busy = &step->busy;
    bool on_gpu = analysis->sources[step->source].has_gpu_records;
    bool knows_waits = step->has_collectives ? step->has_matches : analysis_knows_waiting(analysis, step->source);
    sheet_add_row(sheet)->cost = (Cost){.calls = 1, .total = step_time(step)};
    sheet_put_integer(sheet, step->range.number, true);
    sheet_put(sheet, step->range.name);
    sheet_put_integer(sheet, span_length(step->range.span), true);
    sheet_put_integer(sheet, span_length(busy->gpu_span), on_gpu);
    sheet_put_integer(sheet, busy->ns[ON_GPU], on_gpu);
    sheet_put_integer(sheet, busy->ns[UP_TO_COMPUTE], on_gpu);
    sheet_put_integer(sheet, busy->ns[IN_COLLECTIVE], on_gpu || analysis->waiting[step->source].collectives);
    sheet_put_integer(sheet, busy_exposed_ns(busy), on_gpu);
    sheet_put_integer(sheet, step->waited_ns, knows_waits);
    sheet_put_integer(sheet, step->launches, on_gpu);
    sheet_put_source(sheet, analysis->plan->sources.at[step->source]);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    const Analysis *analysis = &base->context->analysis;
    (void)summaries;
    if (!base->context->by_source)
        sheet_add_source_columns(sheet);
    VEC_EACH (step, analysis->steps)
        if (step_is_kept(step))
            add_row(analysis, step, sheet);
    summariser_hide_past_top(base, sheet);
    analysis_add_caveats(analysis, &sheet->notes);
    if (!analysis->steps.len)
        sheet->lacks = base->context->plan->settings->has_step_name
                           ? "--step-name matches no range; --summary=ranges lists the ranges"
                           : "the input has no steps; call step() on PyTorch's profiler, or record ROCTx ranges with "
                             "rocprofv3 --marker-trace and name them with --step-name";
    return true;
}

const SummaryDefinition steps_summary = {"steps",
                                         "Steps",
                                         columns,
                                         COUNT_OF(columns),
                                         .key_columns = "Step",
                                         .cost_column = "CpuNs GpuSpanNs",
                                         .total_name = "time in steps",
                                         .heading_before = "Time before",
                                         .is_by_step = true,
                                         .needs = NEEDS_WAITS,
                                         .size = sizeof(Summariser),
                                         .finish = finish};
