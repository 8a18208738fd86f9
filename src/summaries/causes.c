/* Why the GPUs were not computing. */
#include "activity/losses.h"
#include "model/human.h"
#include "summaries/summariser.h"

/* A loss is told as so much a step, unless one stretch holds this share of it, or the steps under the next. */
#define MOSTLY_ONCE 0.6
#define LEAST_IN_STEPS 0.5
/* The verdict doubts communication if one part in this many of it may be waiting. */
#define LEAST_UNSURE 10

static const Column columns[] = {
    COLUMN("Cause", TYPE_TEXT, "Cause"),
    COLUMN("Name", TYPE_NAME, "Where"),
    COLUMN("LostNs", TYPE_NANOSECONDS, "Lost", .adds = true),
    COLUMN("Percentage", TYPE_PERCENT, "Share", .adds = true),
    COLUMN("Late_Source_ID", TYPE_ID, NULL),
    COLUMN("Late_Rank", TYPE_ID, NULL),
    COLUMN("", TYPE_TEXT, "For"),
};

typedef struct {
    SummaryGroup group;
    Loss loss;
    bool is_unrecorded;
} CauseRow;

/* One loss over all sources, for the verdict. */
typedef struct {
    Loss loss;
    Wide total;
    uint32_t source;          /* the last that had it */
    uint64_t own_ns, longest; /* of that source: in all, and its longest stretch */
    uint64_t most_ns;         /* of the source that had the most */
    uint32_t most_source;
    bool is_spread; /* there, the loss was not mostly in one stretch */
} Total;

typedef struct {
    Summariser base;
    const Source *source; /* whose losses are being added */
    bool has_gpu_work;
    VEC(Total) totals;
    IntMap numbers; /* from a loss to its place in `totals`, plus 1 */
    Wide whole;     /* the sum of the spans, without the time between recordings */
    Wide unrecorded;
    Spent *spent; /* by Source_ID */
} Causes;

static TimeSpan span_of(const SourceActivity *own) {
    return own->busy.has_gpu_work ? own->busy.gpu_span : own->span;
}

static void add_loss(void *context, Loss loss, uint64_t ns) {
    Causes *self = context;
    Spent *spent = &self->spent[self->source->id];
    bool is_unrecorded = loss.cause == CAUSE_UNKNOWN && !spent->is_serialised;
    if (is_unrecorded) {
        self->unrecorded += ns;
        self->whole -= ns;
        spent->whole -= (double)ns;
    }
    if (loss.cause == CAUSE_NONE || (!self->has_gpu_work && loss.cause > CAUSE_COMMUNICATION))
        return;
    uint64_t key = (uint64_t)loss.late << 32 | (uint64_t)loss.name << 3 | loss.cause,
             number = intmap_get(&self->numbers, key);
    if (!number) {
        vec_push(&self->totals, (Total){loss, .source = self->source->id});
        intmap_put(&self->numbers, key, number = self->totals.len);
    }
    CauseRow *row = summariser_group_as(&self->base, self->source, (uint32_t)number, loss.name);
    spent->ns[loss.cause] += is_unrecorded ? 0 : (double)ns;
    row->loss = loss;
    row->is_unrecorded = is_unrecorded;
    row->group.cost.calls = 1;
    row->group.cost.total += ns;
    Total *total = &self->totals.at[number - 1];
    if (total->source != self->source->id)
        total->own_ns = total->longest = 0;
    total->source = self->source->id;
    total->total += ns;
    total->own_ns += ns;
    total->longest = MAX(total->longest, ns);
    if (total->own_ns <= total->most_ns)
        return;
    total->most_ns = total->own_ns;
    total->most_source = total->source;
    total->is_spread = (double)total->longest < MOSTLY_ONCE * (double)total->own_ns;
}

static void settle(Summariser *base) {
    Causes *self = (Causes *)base;
    Analysis *analysis = &base->context->analysis;
    self->spent = mem_new(analysis->plan->sources.len, sizeof *self->spent);
    FOR_EACH (source, analysis->plan->sources) {
        const SourceActivity *own = &analysis->sources[source->id];
        if (!own->busy.has_gpu_work && !analysis->waiting[source->id].collectives)
            continue;
        uint64_t span = span_length(span_of(own));
        self->source = source;
        self->has_gpu_work = own->busy.has_gpu_work;
        self->whole += span;
        self->spent[source->id] =
            (Spent){(double)span, {[CAUSE_NONE] = (double)own->busy.ns[UP_TO_COMPUTE]}, own->is_serialised};
        if (!own->is_serialised) {
            losses_each(analysis, source->id, span_of(own), add_loss, self);
        } else if (span > own->busy.ns[UP_TO_COMPUTE]) {
            Loss loss = {CAUSE_UNKNOWN, labels_add(analysis->labels, STR("(counter collection)")), 0};
            self->has_gpu_work = true;
            add_loss(self, loss, span - own->busy.ns[UP_TO_COMPUTE]);
        }
    }
}

static int break_tie(const void *a, const void *b) {
    Loss x = ((const CauseRow *)a)->loss, y = ((const CauseRow *)b)->loss;
    return x.cause != y.cause ? ORDER(x.cause, y.cause) : ORDER(x.late, y.late);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Analysis *analysis = &base->context->analysis;
    Loss loss = ((const CauseRow *)group)->loss;
    const Source *late = analysis->plan->sources.at[loss.late];
    const Causes *self = (const Causes *)base;
    Buf who = {0};
    group_add_row(group, sheet);
    sheet->rows.at[sheet->rows.len - 1].cells[0] = str_of(cause_name(loss.cause));
    sheet_put_integer(sheet, group->cost.total, true);
    if (((const CauseRow *)group)->is_unrecorded)
        sheet_put(sheet, STR(""));
    else
        sheet_put_share(sheet, (double)group->cost.total,
                        group->source ? self->spent[group->source->id].whole : (double)self->whole);
    sheet_put_integer(sheet, late->id, loss.cause == CAUSE_WAITING);
    sheet_put_integer(sheet, late->who.rank, loss.cause == CAUSE_WAITING);
    if (loss.cause == CAUSE_WAITING)
        human_add_source(&who, late);
    sheet_put(sheet, buf_str(&who));
    who.len = 0;
    loss_describe(analysis, loss, &who);
    sheet->rows.at[sheet->rows.len - 1].description = arena_copy(&sheet->arena, buf_str(&who));
    buf_free(&who);
}

typedef struct {
    Loss loss;
    uint64_t ns;
} LossSum;

static void add_if_same(void *context, Loss loss, uint64_t ns) {
    LossSum *sum = context;
    sum->ns += loss.cause == sum->loss.cause && loss.name == sum->loss.name && loss.late == sum->loss.late ? ns : 0;
}

/* It goes by the steps, not by the GPU span, which lacks what the first step lost before its first GPU record. */
static void add_time_per_step(const Analysis *analysis, const Total *total, Buf *text) {
    size_t count = analysis->waiting[total->most_source].steps;
    TimeSpan steps = {INT64_MAX, INT64_MIN};
    LossSum sum = {total->loss, 0};
    if (!total->is_spread || count < 2)
        return;
    VEC_EACH (step, analysis->steps)
        if (step->source == total->most_source && step_is_kept(step))
            steps = (TimeSpan){MIN(steps.start, step_extent(step).start), MAX(steps.end, step_extent(step).end)};
    losses_each(analysis, total->most_source, steps, add_if_same, &sum);
    if ((double)sum.ns < LEAST_IN_STEPS * (double)total->most_ns)
        return;
    buf_add_text(text, " for ");
    human_add_time(text, (double)sum.ns / (double)count);
    buf_add_text(text, " a step");
}

/* The largest cause may be spread over many rows, so that the largest row is of another, or holds little of it. */
static void add_largest_cause(const Causes *self, const Total *told, Buf *text) {
    static const char *const phrases[] = {[CAUSE_WAITING] = "waiting for other ranks",
                                          [CAUSE_COMMUNICATION] = "communicating",
                                          [CAUSE_COPY] = "copying",
                                          [CAUSE_HOST] = "idle while the host is late",
                                          [CAUSE_QUEUE] = "idle with work queued"};
    Spent all = {0};
    Cause most = told->loss.cause;
    for (size_t id = 0; id < self->base.context->plan->sources.len; id++)
        spent_add(&all, &self->spent[id]);
    for (Cause cause = 0; cause < COUNT_OF(phrases); cause++)
        most = all.ns[cause] > all.ns[most] ? cause : most;
    double percent = 100 * all.ns[most] / all.whole;
    if (most != told->loss.cause || all.ns[most] > 2 * (double)told->total)
        buf_printf(text, "\nIn all, %.*f%% is spent %s, spread over several places.", percent < 1, percent,
                   phrases[most]);
}

/* It has a line for each sentence. */
static void add_verdict(const Causes *self, bool has_gpu_work, Sheet *sheet) {
    const Analysis *analysis = &self->base.context->analysis;
    const Total *largest = NULL;
    Buf text = {0};
    VEC_EACH (total, self->totals)
        if (total->loss.cause != CAUSE_UNKNOWN && (!largest || total->total > largest->total))
            largest = total;
    if (!largest)
        return;
    double percent = 100 * (double)largest->total / (double)self->whole;
    buf_printf(&text, "%.*f%% of %s time is spent ", percent < 1, percent, has_gpu_work ? "GPU" : "the");
    loss_describe(analysis, largest->loss, &text);
    add_time_per_step(analysis, largest, &text);
    buf_add_char(&text, '.');
    Wide unsure_ns = 0;
    for (size_t id = 0; id < analysis->plan->sources.len; id++)
        unsure_ns += analysis->sources[id].is_serialised ? 0 : analysis->waiting[id].unsure_ns;
    if (largest->loss.cause == CAUSE_COMMUNICATION && unsure_ns * LEAST_UNSURE > largest->total)
        buf_add_text(&text, "\nThat may include waiting, since not all members of those collectives were found.");
    add_largest_cause(self, largest, &text);
    sheet->verdict = arena_copy(&sheet->arena, buf_str(&text));
    buf_free(&text);
}

static void note_unrecorded(const Causes *self, Sheet *sheet) {
    if (!self->unrecorded)
        return;
    Buf text = {0};
    buf_add_text(&text, "The shares leave out ");
    human_add_time(&text, (double)self->unrecorded);
    buf_add_text(&text, " between recordings of one process, of which nothing is known.");
    names_add(&sheet->notes, buf_str(&text));
    buf_free(&text);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    const Analysis *analysis = &base->context->analysis;
    bool has_gpu_work = false, has_collectives = false, lacks_launches = false;
    for (size_t id = 0; id < analysis->plan->sources.len; id++) {
        const SourceActivity *own = &analysis->sources[id];
        has_gpu_work |= own->busy.has_gpu_work;
        has_collectives |= analysis->waiting[id].collectives > 0;
        lacks_launches |= own->busy.has_gpu_work && !own->has_launches && !own->is_serialised;
    }
    add_verdict((const Causes *)base, has_gpu_work, sheet);
    analysis_add_caveats(analysis, &sheet->notes);
    note_unrecorded((const Causes *)base, sheet);
    if (lacks_launches)
        names_add(&sheet->notes, STR("No launches were recorded, so all idle time counts as host, though some may be "
                                     "queue. Record them with rocprofv3 --hip-runtime-trace."));
    if (base->context->consumer->is_filtered)
        names_add(&sheet->notes, STR("Work that the filters dropped counts as idle time."));
    if (!has_gpu_work && !has_collectives)
        sheet->lacks = "the input has no timed GPU work and no collectives; record them with rocprofv3 --kernel-trace, "
                       "or with ProfilerActivity.CUDA in PyTorch";
    else if (!sheet->rows.len)
        sheet->verdict = STR("No GPU time is lost.");
    summaries->spent = ((Causes *)base)->spent;
    ((Causes *)base)->spent = NULL;
    return true;
}

static void free_causes(Summariser *base) {
    free(((Causes *)base)->spent);
    vec_free(&((Causes *)base)->totals);
    intmap_free(&((Causes *)base)->numbers);
}

const SummaryDefinition causes_summary = {"causes",
                                          "Causes",
                                          columns,
                                          COUNT_OF(columns),
                                          .key_columns = "Cause Name Late_Rank|Late_Source_ID",
                                          .cost_column = "LostNs",
                                          .total_name = "lost time",
                                          .heading_before = "Lost before",
                                          .shares_are_partial = true,
                                          .is_on_pages = true,
                                          .needs = NEEDS_WAITS | NEEDS_CAUSES,
                                          .size = sizeof(Causes),
                                          .group_size = sizeof(CauseRow),
                                          .settle = settle,
                                          .break_tie = break_tie,
                                          .add_rows = add_rows,
                                          .finish = finish,
                                          .free = free_causes};
