/* Each operator's CPU and GPU time. */
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Operator"),
    COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
    COLUMN("SelfCpuNs", TYPE_NANOSECONDS, "Self CPU", .adds = true),
    COLUMN("SelfGpuNs", TYPE_NANOSECONDS, "Self GPU", .adds = true),
    COLUMN("TotalGpuNs", TYPE_NANOSECONDS, "Total GPU"),
    COLUMN("", TYPE_PERCENT, "GPU share", .adds = true),
};

typedef struct {
    SummaryGroup group; /* its total is the self GPU time */
    Wide self_cpu, total_gpu, collective_gpu;
    bool gpu_is_measured;
} Operator;

/* An operator that the filters dropped still counts where GPU work that they kept ran under it. */
static void take_call(Summariser *base, const Source *source, const Call *call) {
    if (call->kind == HOST_MODULE || (!call->is_kept && !call->total_gpu))
        return;
    Operator *row = summariser_group(base, source, call->name);
    row->group.cost.calls += !call->only_recurses;
    row->collective_gpu += call->collective_gpu;
    row->self_cpu += call->self_cpu;
    row->group.cost.total += call->self_gpu;
    row->group.cost.ahead += call->ahead_gpu;
    row->total_gpu += call->is_outermost ? call->total_gpu : 0;
    row->gpu_is_measured |= base->context->analysis.attribution.facts.has_gpu_records;
}

static void end_source(Summariser *base, const Source *source) {
    static const char *const names[ORPHAN_COUNT] = {"(graph launch)", "(before window)", "(unattributed)"};
    for (Orphan kind = 0; kind < ORPHAN_COUNT; kind++) {
        const Orphans *orphans = &base->context->analysis.attribution.facts.orphans[kind];
        if (!orphans->records)
            continue;
        Operator *row = summariser_group(base, source, labels_add(&base->context->labels, str_of(names[kind])));
        row->group.cost.calls += orphans->records;
        row->group.cost.total += (Wide)orphans->ns;
        row->group.cost.ahead += (Wide)orphans->ahead_ns;
        row->total_gpu += (Wide)orphans->ns;
        row->collective_gpu += (Wide)orphans->collective_ns;
        row->gpu_is_measured = true;
    }
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    Operator *row = (Operator *)group;
    (void)base;
    WIRE_SUM(wire, row->self_cpu);
    WIRE_SUM(wire, row->total_gpu);
    WIRE_SUM(wire, row->collective_gpu);
    WIRE_ANY(wire, row->gpu_is_measured);
}

static int break_tie(const void *a, const void *b) {
    const Operator *x = a, *y = b;
    return x->total_gpu != y->total_gpu ? ORDER(y->total_gpu, x->total_gpu) : ORDER(y->self_cpu, x->self_cpu);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Operator *row = (const Operator *)group;
    (void)base;
    group->cost.calls = MAX(group->cost.calls, 1);
    group->cost.is_waiting = is_mostly_waiting(row->collective_gpu, group->cost.total);
    group_add_row(group, sheet);
    sheet_put_integer(sheet, group->cost.calls, true);
    sheet_put_integer(sheet, row->self_cpu, true);
    sheet_put_integer(sheet, group->cost.total, row->gpu_is_measured);
    sheet_put_integer(sheet, row->total_gpu, row->gpu_is_measured);
    sheet_put_share(sheet, (double)group->cost.total, (double)group->whole);
}

const SummaryDefinition operators_summary = {
    "ops",
    "Operators",
    columns,
    COUNT_OF(columns),
    .cost_column = "SelfGpuNs",
    .total_name = "GPU time without collectives",
    .is_gated = true,
    .no_cost_note = "There are no kernels, copies or memsets, so there is no true GPU time.",
    .is_on_pages = true,
    .needs = NEEDS_CALLS,
    .size = sizeof(Summariser),
    .group_size = sizeof(Operator),
    .take_call = take_call,
    .end_source = end_source,
    .pool_group = pool_group,
    .break_tie = break_tie,
    .add_rows = add_rows};
