/* Each operator by the shapes and types of its inputs, with the speed of matrix products. */
#include "activity/flops.h"
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Operator"),
    COLUMN("Shapes", TYPE_TEXT, "Shapes"),
    COLUMN("Types", TYPE_TEXT, "Types", .optional = true),
    COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
    COLUMN("SelfGpuNs", TYPE_NANOSECONDS, "Self GPU", .adds = true),
    COLUMN("Flops", TYPE_NUMBER, NULL),
    COLUMN("TFlops", TYPE_NUMBER, "TFLOP/s"),
};

typedef struct {
    SummaryGroup group; /* its total is the self GPU time */
    OperatorInputs inputs;
    Wide total_gpu, collective_gpu;
    Wide calls_with_self_gpu, calls_with_gpu;
    bool gpu_is_measured;
} Shaped;

static void take_call(Summariser *base, const Source *source, const Call *call) {
    const Attribution *attribution = &base->context->analysis.attribution;
    if ((call->kind != HOST_OPERATOR && !call->shapes) || (!call->is_kept && !call->total_gpu) ||
        (call->only_recurses && !call->self_gpu))
        return;
    Shaped *row = summariser_group_as(base, source, call->shapes ? call->shapes | BY_SHAPES : call->name, call->name);
    row->inputs = shapes_get(&attribution->shapes, call->shapes);
    row->group.cost.calls++;
    row->group.cost.total += call->self_gpu;
    row->group.cost.ahead += call->ahead_gpu;
    row->total_gpu += call->total_gpu;
    row->collective_gpu += call->collective_gpu;
    row->calls_with_self_gpu += call->self_gpu > 0;
    row->calls_with_gpu += call->total_gpu > 0;
    row->gpu_is_measured |= attribution->facts.has_gpu_records;
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    Shaped *row = (Shaped *)group;
    row->inputs = shapes_get(&base->context->analysis.attribution.shapes,
                             group->number & BY_SHAPES ? group->number & ~BY_SHAPES : 0);
    WIRE_SUM(wire, row->total_gpu);
    WIRE_SUM(wire, row->collective_gpu);
    WIRE_SUM(wire, row->calls_with_self_gpu);
    WIRE_SUM(wire, row->calls_with_gpu);
    WIRE_ANY(wire, row->gpu_is_measured);
}

static int break_tie(const void *a, const void *b) {
    const Shaped *x = a, *y = b;
    int order = ORDER(y->total_gpu, x->total_gpu);
    order = order ? order : str_compare_natural(x->group.cost.name, y->group.cost.name);
    order = order ? order : str_compare_natural(x->inputs.dims, y->inputs.dims);
    return order ? order : str_compare_natural(x->inputs.types, y->inputs.types);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Shaped *row = (const Shaped *)group;
    if (!base->context->analysis.attribution.shapes.list.len)
        return;
    Product product = product_of(group->cost.name, row->inputs);
    group->cost.is_waiting = is_mostly_waiting(row->collective_gpu, group->cost.total);
    group_add_row(group, sheet);
    sheet_put(sheet, row->inputs.dims);
    sheet_put(sheet, row->inputs.types);
    sheet_put_integer(sheet, group->cost.calls, true);
    sheet_put_integer(sheet, group->cost.total, row->gpu_is_measured);
    sheet_put_integer(sheet, group->cost.calls * product.flops, product.is_known);
    /* A call that ran on the CPU, or whose kernel was not recorded, would make the others look faster. */
    Wide calls = product.may_delegate ? row->calls_with_gpu : row->calls_with_self_gpu,
         ns = product.may_delegate ? row->total_gpu : group->cost.total;
    if (product.is_known && ns)
        sheet_put_printf(sheet, "%.6g", (double)(calls * product.flops) / (double)ns / 1000);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)summaries;
    if (!base->context->analysis.attribution.shapes.list.len)
        sheet->lacks = "the input has no operators' shapes; record them with record_shapes=True in PyTorch's profiler";
    return true;
}

const SummaryDefinition shapes_summary = {"shapes",
                                          "Shapes",
                                          columns,
                                          COUNT_OF(columns),
                                          .key_columns = "Name Shapes Types",
                                          .cost_column = "SelfGpuNs",
                                          .total_name = "GPU time of these operators without collectives",
                                          .is_gated = true,
                                          .fields = WITH_SHAPES,
                                          .needs = NEEDS_CALLS,
                                          .size = sizeof(Summariser),
                                          .group_size = sizeof(Shaped),
                                          .take_call = take_call,
                                          .pool_group = pool_group,
                                          .break_tie = break_tie,
                                          .add_rows = add_rows,
                                          .finish = finish};
