/* What each source's time went to, as unions of intervals, and whom it waited for. */
#include "activity/memory.h"
#include "model/human.h"
#include "options/settings.h"
#include "summaries/costs.h"
#include "summaries/overview/overview.h"
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("SpanNs", TYPE_NANOSECONDS, "Span"),
    COLUMN("GpuBusyNs", TYPE_NANOSECONDS, "GPU busy", .adds = true, .optional = true),
    COLUMN("", TYPE_PERCENT, "Busy share"),
    COLUMN("ComputeNs", TYPE_NANOSECONDS, "Compute", .adds = true),
    COLUMN("CollectiveNs", TYPE_NANOSECONDS, "Collective", .adds = true, .optional = true),
    COLUMN("ExposedCollectiveNs", TYPE_NANOSECONDS, "Exposed", .adds = true),
    COLUMN("CopyNs", TYPE_NANOSECONDS, "Copy", .adds = true, .optional = true),
    COLUMN("IdleNs", TYPE_NANOSECONDS, "Idle", .adds = true, .optional = true),
    COLUMN("WaitedNs", TYPE_NANOSECONDS, "Waited", .adds = true),
    COLUMN("", TYPE_TEXT, "Mostly for", .optional = true),
    COLUMN("LastArrivals", TYPE_COUNT, "Last", .adds = true),
    COLUMN("GpuSpanNs", TYPE_NANOSECONDS, "GPU span", .optional = true),
    COLUMN("PeakMemoryBytes", TYPE_COUNT, "Peak bytes", .optional = true),
};

typedef struct {
    Summariser base;
    bool has_timeline;
    NamedSlices slices; /* for that */
    MemoryUse memory;   /* of the source in hand */
    IntMap peaks;       /* by Source_ID, plus 1 */
} Ranks;

static void begin(Summariser *base) {
    Ranks *self = (Ranks *)base;
    const Settings *settings = base->context->plan->settings;
    self->memory.changes.pages.pager = self->slices.slices.pages.pager = &base->context->analysis.pager;
    self->has_timeline = settings->is_page && settings->format->kind != OUTPUT_BRIEF;
}

static bool take(Summariser *base, const Record *record) {
    memory_take(&((Ranks *)base)->memory, record, base->context->scratch);
    return true;
}

static void end_source(Summariser *base, const Source *source) {
    Ranks *self = (Ranks *)base;
    int64_t peak = memory_end_source(&self->memory);
    if (peak >= 0)
        intmap_put(&self->peaks, source->id, (uint64_t)peak + 1);
    if (self->has_timeline)
        named_slices_keep(&self->slices, &base->context->analysis, source->id);
}

static void pool(Summariser *base, const Source *source, Wire *wire) {
    Ranks *self = (Ranks *)base;
    uint64_t peak = wire_number(wire, intmap_get(&self->peaks, source->id));
    if (peak)
        intmap_put(&self->peaks, source->id, peak);
    if (self->has_timeline)
        named_slices_pool(&self->slices, source->id, wire, base->context->pooled_labels);
}

static void add_row(Sheet *sheet, const Ranks *self, const Source *source) {
    const Analysis *analysis = &self->base.context->analysis;
    const SourceActivity *own = &analysis->sources[source->id];
    const Waiting *waiting = &analysis->waiting[source->id];
    const uint64_t *ns = own->busy.ns, span = span_length(own->span), gpu_span = span_length(own->busy.gpu_span);
    bool on_gpu = own->has_gpu_records, knows_waits = analysis_knows_waiting(analysis, source->id);
    Buf root = {0};
    if (waiting->waited_ns)
        human_add_source(&root, analysis->plan->sources.at[waiting->waited_for]);
    sheet_add_row(sheet)->cost.total = on_gpu ? gpu_span : span;
    sheet_put_source(sheet, source);
    sheet_put_integer(sheet, span, own->is_timed);
    sheet_put_integer(sheet, ns[ON_GPU], on_gpu);
    sheet_put_share(sheet, (double)ns[ON_GPU], own->is_serialised ? 0 : (double)gpu_span);
    sheet_put_integer(sheet, ns[UP_TO_COMPUTE], on_gpu);
    sheet_put_integer(sheet, ns[IN_COLLECTIVE], on_gpu || waiting->collectives);
    sheet_put_integer(sheet, busy_exposed_ns(&own->busy), on_gpu);
    sheet_put_integer(sheet, ns[IN_COPY], on_gpu);
    sheet_put_integer(sheet, span - ns[ON_GPU], on_gpu);
    sheet_put_integer(sheet, waiting->waited_ns, knows_waits);
    sheet_put(sheet, buf_str(&root));
    sheet_put_integer(sheet, waiting->last_arrivals, knows_waits);
    sheet_put_integer(sheet, gpu_span, on_gpu);
    uint64_t peak = intmap_get(&self->peaks, source->id);
    sheet_put_integer(sheet, (Wide)peak - 1, peak);
    buf_free(&root);
}

static void say_who_lacks_gpu_records(const Analysis *analysis, Summaries *summaries) {
    size_t count = 0, lacking = 0;
    Buf text = {0};
    FOR_EACH (source, analysis->plan->sources) {
        if (!source->selected || source_is_set_aside(source))
            continue;
        count++;
        if (!analysis->sources[source->id].has_gpu_records && !lacking++) {
            buf_add_text(&text, "There are no timed GPU records of ");
            human_add_source(&text, source);
        }
    }
    if (lacking > 1)
        buf_printf(&text, " and %zu more", lacking - 1);
    buf_printf(&text, ", so totals of GPU work cover %zu of the %zu sources.", count - lacking, count);
    if (lacking && lacking < count)
        summaries->without_gpu = arena_copy(&summaries->arena, buf_str(&text));
    for (SummaryKind kind = 0; summaries->without_gpu.len && kind < SUMMARY_COUNT; kind++)
        if (is_of_gpu_work(kind) || kind == SUMMARY_CAUSES)
            names_add(&summaries->sheets[kind].notes, summaries->without_gpu);
    buf_free(&text);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    Ranks *self = (Ranks *)base;
    const Analysis *analysis = &base->context->analysis;
    FOR_EACH (source, analysis->plan->sources)
        if (source->selected && !plan_sums_up_stats(analysis->plan)) {
            add_row(sheet, self, source);
            summaries->is_serialised |= analysis->sources[source->id].is_serialised;
        }
    /* On a page, --top is meant for the long tables. */
    if (!base->context->plan->settings->is_page)
        summariser_hide_past_top(base, sheet);
    else
        overview_make(&summaries->overview, analysis, self->has_timeline ? &self->slices : NULL);
    say_who_lacks_gpu_records(analysis, summaries);
    if (analysis->arrivals.list.len)
        names_add(&sheet->notes,
                  STR("Exposed: collective time that compute does not hide. Waited: in collectives, hidden or not. "
                      "Last: collectives that it arrived at last."));
    analysis_add_caveats(analysis, &sheet->notes);
    if (base->context->consumer->is_filtered)
        names_add(&sheet->notes, STR("Work that the filters dropped counts as idle time."));
    return true;
}

static void free_ranks(Summariser *base) {
    named_slices_free(&((Ranks *)base)->slices);
    memory_free(&((Ranks *)base)->memory);
    intmap_free(&((Ranks *)base)->peaks);
}

const SummaryDefinition ranks_summary = {"ranks",
                                         "Ranks",
                                         columns,
                                         COUNT_OF(columns),
                                         .key_columns = "",
                                         .cost_column = "GpuSpanNs",
                                         .heading_before = "GPU span before",
                                         .is_on_pages = true,
                                         .is_by_source = true,
                                         .needs = NEEDS_WAITS,
                                         .size = sizeof(Ranks),
                                         .begin = begin,
                                         .take = take,
                                         .end_source = end_source,
                                         .pool = pool,
                                         .finish = finish,
                                         .free = free_ranks};
