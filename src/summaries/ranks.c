/* What each source's time went to, as unions of intervals, and whom it waited for. */
#include "activity/waits.h"
#include "summaries/summariser.h"

#include <inttypes.h>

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
};

typedef enum { IS_COMPUTE, IS_GPU_COLLECTIVE, IS_CPU_COLLECTIVE, IS_COPY } Kind;

#define BIT(kind) (1U << (kind))
#define COLLECTIVES (BIT(IS_GPU_COLLECTIVE) | BIT(IS_CPU_COLLECTIVE))

/* The sets of kinds whose time is measured. Each of the first three is an Activity together with those before it. */
typedef enum { UP_TO_COMPUTE, UP_TO_COLLECTIVE, UP_TO_COPY, BUSY, COLLECTIVE, COPY, UNION_COUNT } Union;

static const unsigned union_kinds[UNION_COUNT] = {
    [UP_TO_COMPUTE] = BIT(IS_COMPUTE),
    [UP_TO_COLLECTIVE] = BIT(IS_COMPUTE) | COLLECTIVES,
    [UP_TO_COPY] = BIT(IS_COMPUTE) | COLLECTIVES | BIT(IS_COPY),
    [BUSY] = BIT(IS_COMPUTE) | BIT(IS_GPU_COLLECTIVE) | BIT(IS_COPY),
    [COLLECTIVE] = COLLECTIVES,
    [COPY] = BIT(IS_COPY),
};

typedef struct {
    TimeSpan span;
    bool is_timed, has_gpu_records;
    uint64_t unions[UNION_COUNT];
    const char *levels;
} Rank;

typedef struct {
    Summariser base;
    Rank *ranks; /* by Source_ID */
    Sorter *intervals;
    Waits waits;
    size_t drawn;
    Arena arena;
} Ranks;

static bool take(Summariser *base, const Record *record) {
    Ranks *self = (Ranks *)base;
    SummaryContext *context = base->context;
    Rank *rank = &self->ranks[record->part->plan.source->id];
    rank->has_gpu_records |= record_is_gpu_time(record);
    Collective collective;
    bool could_be =
        record->kind != RECORD_KERNEL || (record->is_slice && labels_of(&context->labels, record)->is_collective);
    bool is_collective = could_be && record_collective(record, &collective);
    /* Dropped collectives are matched too: a filter may drop just the late source's, which are the short ones. */
    if (is_collective &&
        !waits_add(&self->waits, record->part->plan.source, collective, !record->dropped, context->error))
        return false;
    TimeSpan window = context->consumer->window,
             span = {MAX(record->span.start, window.start), MIN(record->span.end, window.end)};
    if (record->dropped || !record->is_placed || span.end < span.start)
        return true;
    rank->span = rank->is_timed ? (TimeSpan){MIN(rank->span.start, span.start), MAX(rank->span.end, span.end)} : span;
    rank->is_timed = true;
    if (!is_collective && !record_is_gpu_time(record))
        return true;
    Kind kind = record->kind == RECORD_KERNEL ? (is_collective ? IS_GPU_COLLECTIVE : IS_COMPUTE)
                                              : (is_collective ? IS_CPU_COLLECTIVE : IS_COPY);
    self->intervals = self->intervals ? self->intervals : sorter_new(context->sort_budget);
    return sorter_add(self->intervals, (SortKey){{sort_signed(span.start), sort_signed(span.end), kind}}, STR(""),
                      context->error);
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

static bool end_source(Summariser *base, const Source *source) {
    Ranks *self = (Ranks *)base;
    Rank *rank = &self->ranks[source->id];
    Sorter *sorter = self->intervals;
    uint64_t covered[UNION_COUNT] = {0}, origin = sort_signed(rank->span.start);
    double bins[ACTIVITY_COUNT][OVERVIEW_BINS] = {0}, scale = OVERVIEW_BINS / (double)MAX(span_length(rank->span), 1);
    bool ok = !sorter || sorter_start(sorter, base->context->error);
    for (const Sorted *record = NULL; ok && sorter && (record = sorter_peek(sorter));) {
        for (Union which = 0; which < UNION_COUNT; which++) {
            uint64_t start = MAX(record->key.part[0], covered[which]), end = record->key.part[1];
            if (!(union_kinds[which] & BIT(record->key.part[2])) || end <= start)
                continue;
            rank->unions[which] += end - start;
            covered[which] = end;
            if (which <= UP_TO_COPY)
                fill_bins(bins[which], (double)(start - origin) * scale, (double)(end - origin) * scale);
        }
        ok = sorter_next(sorter, base->context->error);
    }
    if (rank->is_timed && self->drawn++ < MOST_DRAWN)
        rank->levels = levels_of(bins, &self->arena);
    sorter_free(sorter);
    self->intervals = NULL;
    return ok;
}

static void add_row(Sheet *sheet, const Plan *plan, const Source *source, const Rank *rank, const Waiting *waiting) {
    const uint64_t *unions = rank->unions, span = span_length(rank->span);
    bool on_gpu = rank->has_gpu_records, knows_waits = rank->is_timed && (waiting->matched || !waiting->collectives);
    sheet_add_row(sheet);
    sheet_put_source(sheet, source);
    sheet_put_integer(sheet, span, rank->is_timed);
    sheet_put_integer(sheet, unions[BUSY], on_gpu);
    sheet_put_share(sheet, (double)unions[BUSY], on_gpu ? (double)span : 0);
    sheet_put_integer(sheet, unions[UP_TO_COMPUTE], on_gpu);
    sheet_put_integer(sheet, unions[COLLECTIVE], on_gpu || waiting->collectives);
    sheet_put_integer(sheet, unions[UP_TO_COLLECTIVE] - unions[UP_TO_COMPUTE], on_gpu);
    sheet_put_integer(sheet, unions[COPY], on_gpu);
    sheet_put_integer(sheet, span - unions[BUSY], on_gpu);
    sheet_put_integer(sheet, waiting->waited_ns, knows_waits && (on_gpu || waiting->collectives));
    const Source *culprit = plan->sources.at[waiting->waited_for];
    if (waiting->waited_ns)
        sheet_put_printf(sheet, "%s %" PRId64, culprit->who.rank < 0 ? "source" : "rank",
                         culprit->who.rank < 0 ? culprit->id : culprit->who.rank);
    else
        sheet_put(sheet, STR(""));
    sheet_put_integer(sheet, waiting->last_arrivals, knows_waits && (on_gpu || waiting->collectives));
}

static void add_usage(Summaries *summaries, const Source *source, const Rank *rank) {
    Arena *arena = &summaries->sheets[SUMMARY_RANKS].arena;
    Usage usage = {.source = source->id,
                   .who = source->who,
                   .start = rank->span.start,
                   .span = span_length(rank->span),
                   .has_gpu_records = rank->has_gpu_records,
                   .levels = rank->levels ? arena_copy(arena, str_of(rank->levels)).at : NULL};
    usage.who.host = arena_copy(arena, host_or_unknown(source->who.host));
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        usage.spent[activity] = rank->unions[activity] - (activity ? rank->unions[activity - 1] : 0);
    vec_push(&summaries->usages, usage);
}

/* Time since boot on two hosts may overlap by chance, and records that never overlap share no useful axis. */
static bool share_a_clock(const Plan *plan, const Rank *ranks) {
    const Source *first = NULL;
    TimeSpan common = ALL_TIME;
    bool same = true;
    FOR_EACH (source, plan->sources) {
        const Rank *rank = &ranks[source->id];
        if (!rank->is_timed)
            continue;
        first = first ? first : source;
        same &= source->aligned || time_is_wall_clock(rank->span.end) || str_eq(source->who.host, first->who.host);
        common = (TimeSpan){MAX(common.start, rank->span.start), MIN(common.end, rank->span.end)};
    }
    return same && common.start <= common.end;
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    Ranks *self = (Ranks *)base;
    const Plan *plan = base->context->plan;
    Waiting *waiting = arena_new(&sheet->arena, plan->sources.len, sizeof *waiting);
    self->waits.window = base->context->consumer->window;
    bool ok = waits_settle(&self->waits, waiting, base->context->error);
    uint64_t collectives = 0, matched = 0;
    FOR_EACH (source, plan->sources) {
        const Rank *rank = &self->ranks[source->id];
        if (source->selected)
            add_row(sheet, plan, source, rank, &waiting[source->id]);
        if (rank->is_timed)
            add_usage(summaries, source, rank);
        collectives += waiting[source->id].collectives;
        matched += waiting[source->id].matched;
    }
    if (collectives)
        names_add(
            &sheet->notes,
            STR("Exposed: collective time that compute does not hide. Last: collectives that it arrived at last."));
    if (matched < collectives - collectives / 10)
        names_add(&sheet->notes, STR("Many collectives match no other source's, and their waiting is not counted."));
    if (base->context->consumer->is_filtered)
        names_add(&sheet->notes, STR("Work that the filters dropped counts as idle time."));
    summaries->one_clock = share_a_clock(plan, self->ranks);
    summaries->waiting = waiting;
    return ok;
}

static void free_ranks(Summariser *base) {
    Ranks *self = (Ranks *)base;
    sorter_free(self->intervals);
    waits_free(&self->waits);
    arena_free(&self->arena);
    free(self->ranks);
}

static void begin(Summariser *base) {
    Ranks *self = (Ranks *)base;
    self->ranks = mem_new(base->context->plan->sources.len, sizeof(Rank));
    self->waits = (Waits){.plan = base->context->plan, .budget = base->context->sort_budget};
}

const SummaryDefinition ranks_summary = {"ranks",
                                         "Ranks",
                                         columns,
                                         COUNT_OF(columns),
                                         .is_on_pages = true,
                                         .is_by_source = true,
                                         .sorters = 2,
                                         .size = sizeof(Ranks),
                                         .begin = begin,
                                         .take = take,
                                         .end_source = end_source,
                                         .finish = finish,
                                         .free = free_ranks};
