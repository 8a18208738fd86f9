/* Each operator's CPU and GPU time. */
#include "activity/attribution.h"
#include "summaries/stats_pool.h"
#include "summaries/summariser.h"

/* An operator stands for collectives if more of its GPU time than this is theirs. */
#define WAITING_PERCENT 90

typedef struct {
    Group group;
    uint64_t calls;
    Wide self_cpu, self_gpu, total_gpu, collective_gpu;
    bool gpu_is_measured;
} Operator;

typedef struct {
    Summariser base;
    Groups operators;
    Attribution attribution;
    const Source *source;
} Operators;

static bool take(Summariser *base, const Record *record) {
    return attribution_take(&((Operators *)base)->attribution, record, base->context->error);
}

/* An operator that the filters dropped still counts where GPU work that they kept ran under it. */
static void add_call(void *context, const Call *call) {
    Operators *self = context;
    if (!call->is_kept && !call->total_gpu)
        return;
    Operator *row = groups_find(&self->operators, self->base.context, self->source, call->name);
    row->calls += !call->only_recurses;
    row->collective_gpu += call->collective_gpu;
    row->self_cpu += call->self_cpu;
    row->self_gpu += call->self_gpu;
    row->total_gpu += call->is_outermost ? call->total_gpu : 0;
    row->gpu_is_measured |= self->attribution.has_gpu_records;
}

static bool end_source(Summariser *base, const Source *source) {
    static const char *const names[ORPHAN_COUNT] = {"(graph launch)", "(before window)", "(unattributed)"};
    Operators *self = (Operators *)base;
    self->source = source;
    bool ok = attribution_settle(&self->attribution, add_call, self, base->context->error);
    for (Orphan kind = 0; kind < ORPHAN_COUNT; kind++) {
        const Orphans *orphans = &self->attribution.orphans[kind];
        if (!orphans->records)
            continue;
        Operator *row = groups_find(&self->operators, base->context, source,
                                    labels_add(&base->context->labels, str_of(names[kind])));
        row->calls += orphans->records;
        row->self_gpu += (Wide)orphans->ns;
        row->total_gpu += (Wide)orphans->ns;
        row->collective_gpu += (Wide)orphans->collective_ns;
        row->gpu_is_measured = true;
    }
    attribution_free(&self->attribution);
    return ok;
}

static int compare_operators(const void *a, const void *b) {
    const Operator *x = a, *y = b;
    return groups_order(&x->group, &y->group,
                        x->self_gpu != y->self_gpu     ? ORDER(y->self_gpu, x->self_gpu)
                        : x->total_gpu != y->total_gpu ? ORDER(y->total_gpu, x->total_gpu)
                                                       : ORDER(y->self_cpu, x->self_cpu));
}

static void put_wide(Sheet *sheet, Wide value, bool is_measured) {
    Buf digits = {0};
    if (is_measured)
        buf_add_wide(&digits, value);
    sheet_put(sheet, buf_str(&digits));
    buf_free(&digits);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    static const Column columns[] = {
        COLUMN("Name", TYPE_NAME, "Operator"),
        COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
        COLUMN("SelfCpuNs", TYPE_NANOSECONDS, "Self CPU", .adds = true),
        COLUMN("SelfGpuNs", TYPE_NANOSECONDS, "Self GPU", .adds = true),
        COLUMN("TotalGpuNs", TYPE_NANOSECONDS, "Total GPU"),
        COLUMN("", TYPE_PERCENT, "GPU share", .adds = true),
    };
    Groups *groups = &((Operators *)base)->operators;
    bool measured = false;
    (void)summaries;
    context_begin_sheet(base->context, sheet, "Operators", columns, COUNT_OF(columns));
    groups_sort(groups, compare_operators);
    for (size_t first = 0, end = 0; first < groups->count; first = end) {
        const Operator *rows = groups_at(groups, 0);
        Wide whole = 0;
        end = groups_run_end(groups, first);
        for (size_t i = first; i < end; i++)
            whole += rows[i].self_gpu;
        for (const Operator *row = &rows[first]; row < &rows[end]; row++) {
            SheetRow *added = context_begin_row(base->context, sheet, &row->group, (size_t)(row - rows) - first);
            added->is_waiting = row->collective_gpu * 100 > row->self_gpu * WAITING_PERCENT;
            put_wide(sheet, MAX(row->calls, 1), true);
            put_wide(sheet, row->self_cpu, true);
            put_wide(sheet, row->self_gpu, row->gpu_is_measured);
            put_wide(sheet, row->total_gpu, row->gpu_is_measured);
            sheet_put_share(sheet, (double)row->self_gpu, (double)whole);
            group_end_row(&row->group, sheet);
            measured |= row->gpu_is_measured;
        }
    }
    if (!measured)
        names_add(&sheet->notes, STR("There are no kernels, copies or memsets, so there is no true GPU time."));
    return true;
}

static void free_operators(Summariser *base) {
    Operators *self = (Operators *)base;
    groups_free(&self->operators);
    attribution_free(&self->attribution);
}

static void begin(Summariser *base) {
    Operators *self = (Operators *)base;
    self->operators.size = sizeof(Operator);
    self->attribution = (Attribution){.labels = &base->context->labels, .budget = base->context->sort_budget};
}

const SummaryDefinition operators_summary = {.name = "ops",
                                             .cost_column = "SelfGpuNs",
                                             .is_on_pages = true,
                                             .fields = WITH_LINKS,
                                             .sorters = 3,
                                             .size = sizeof(Operators),
                                             .begin = begin,
                                             .take = take,
                                             .end_source = end_source,
                                             .finish = finish,
                                             .free = free_operators};
