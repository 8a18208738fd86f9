/* What each source's time went to, as unions of intervals, and whom it waited for. */
#include "activity/memory.h"
#include "model/human.h"
#include "options/settings.h"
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
    VEC(Usage) usages;
    Arena arena;      /* holds their levels */
    MemoryUse memory; /* of the source in hand */
    IntMap peaks;     /* by Source_ID, plus 1 */
} Ranks;

static void begin(Summariser *base) {
    ((Ranks *)base)->memory.changes.pages.pager = &base->context->analysis.pager;
}

static bool take(Summariser *base, const Record *record) {
    memory_take(&((Ranks *)base)->memory, record, base->context->scratch);
    return true;
}

/* Adds to each bin how much of it lies between `from` and `to`, which are measured in bins. */
static void fill_bins(double *bins, double from, double to) {
    for (size_t bin = (size_t)from; bin < OVERVIEW_BINS && (double)bin < to; bin++)
        bins[bin] += MIN(to, (double)bin + 1) - MAX(from, (double)bin);
}

/* The levels are rounded up, so that no work vanishes from the picture. */
static const char *levels_of(double (*bins)[OVERVIEW_BINS], Arena *arena) {
    char *levels = arena_new(arena, ACTIVITY_COUNT * OVERVIEW_BINS + 1, 1), *to = levels;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        for (size_t bin = 0; bin < OVERVIEW_BINS; bin++)
            *to++ = (char)('a' + (int)MIN(bins[activity][bin] * OVERVIEW_LEVELS + 0.999, OVERVIEW_LEVELS));
    return levels;
}

/* Host collectives may lie outside the GPU span, and there they are drawn but have no share. */
static void end_source(Summariser *base, const Source *source) {
    Ranks *self = (Ranks *)base;
    const Analysis *analysis = &base->context->analysis;
    const SourceActivity *own = &analysis->sources[source->id];
    int64_t peak = memory_end_source(&self->memory);
    if (peak >= 0)
        intmap_put(&self->peaks, source->id, (uint64_t)peak + 1);
    if (!own->is_timed || !base->context->plan->settings->is_page)
        return;
    TimeSpan shared = own->busy.has_gpu_work ? own->busy.gpu_span : own->span;
    Usage usage = {source->id,
                   source->who,
                   own->span.start,
                   span_length(own->span),
                   span_length(shared),
                   .has_gpu_records = own->has_gpu_records,
                   .is_serialised = own->is_serialised};
    double bins[ACTIVITY_COUNT][OVERVIEW_BINS] = {0}, scale = OVERVIEW_BINS / (double)MAX(usage.span, 1);
    int64_t covered[ACTIVITY_COUNT] = {INT64_MIN, INT64_MIN, INT64_MIN};
    for (size_t i = 0; i < analysis->attribution.works.len; i++) {
        const Work *work = paged_at(&analysis->attribution.works, i);
        for (Activity activity = work_activity(work); activity < ACTIVITY_COUNT; activity++) {
            TimeSpan new = {MAX(work->span.start, covered[activity]), work->span.end},
                     inside = {MAX(new.start, shared.start), MIN(new.end, shared.end)};
            if (new.end <= new.start)
                continue;
            covered[activity] = new.end;
            usage.spent[activity] += inside.end > inside.start ? span_length(inside) : 0;
            fill_bins(bins[activity], (double)span_length((TimeSpan){usage.start, new.start}) * scale,
                      (double)span_length((TimeSpan){usage.start, new.end}) * scale);
        }
    }
    for (Activity activity = ACTIVITY_COUNT - 1; activity > 0; activity--)
        usage.spent[activity] -= usage.spent[activity - 1];
    usage.levels = self->usages.len < MOST_DRAWN ? levels_of(bins, &self->arena) : NULL;
    vec_push(&self->usages, usage);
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

/* Time since boot on two hosts may overlap by chance, and records that never overlap share no useful axis. */
static bool share_a_clock(const Analysis *analysis) {
    const Source *first = NULL;
    TimeSpan common = ALL_TIME;
    bool same = true;
    FOR_EACH (source, analysis->plan->sources) {
        const SourceActivity *own = &analysis->sources[source->id];
        if (!own->is_timed)
            continue;
        first = first ? first : source;
        same &= source->aligned || time_is_wall_clock(own->span.end) || str_eq(source->who.host, first->who.host);
        common = (TimeSpan){MAX(common.start, own->span.start), MIN(common.end, own->span.end)};
    }
    return same && common.start <= common.end;
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    const Analysis *analysis = &base->context->analysis;
    FOR_EACH (source, analysis->plan->sources)
        if (source->selected && !plan_sums_up_stats(analysis->plan)) {
            add_row(sheet, (Ranks *)base, source);
            summaries->is_serialised |= analysis->sources[source->id].is_serialised;
        }
    /* On a page, --top is meant for the long tables. */
    if (!base->context->plan->settings->is_page)
        summariser_hide_past_top(base, sheet);
    FOR_EACH (usage, ((Ranks *)base)->usages) {
        usage.who.host = arena_copy(&sheet->arena, host_or_unknown(usage.who.host));
        usage.levels = usage.levels ? arena_copy(&sheet->arena, str_of(usage.levels)).at : NULL;
        vec_push(&summaries->usages, usage);
    }
    if (analysis->arrivals.list.len)
        names_add(
            &sheet->notes,
            STR("Exposed: collective time that compute does not hide. Last: collectives that it arrived at last."));
    analysis_add_caveats(analysis, &sheet->notes);
    if (base->context->consumer->is_filtered)
        names_add(&sheet->notes, STR("Work that the filters dropped counts as idle time."));
    summaries->one_clock = share_a_clock(analysis);
    return true;
}

static void free_ranks(Summariser *base) {
    vec_free(&((Ranks *)base)->usages);
    memory_free(&((Ranks *)base)->memory);
    intmap_free(&((Ranks *)base)->peaks);
    arena_free(&((Ranks *)base)->arena);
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
                                         .finish = finish,
                                         .free = free_ranks};
