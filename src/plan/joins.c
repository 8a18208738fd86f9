#include "plan/joins.h"

#include "model/container.h"

bool is_join_input(const Selection *selection, const Part *part) {
    return part->layout && !part->plan.is_capture && !part_is_merged_member(part) &&
           (selection_use(selection, part)->gives & TABLE_BIT(TABLE_DISPATCHES));
}

/* The passes that measured a counter. Only the first gets the plain name, and the others NAME@PASS. This is decided
 * over all sources, so that a column means the same for a rank that lacks the first pass. */
typedef struct {
    const Part *first;
    const Part *latest;
    bool repeated; /* several passes of one job measured it */
} Measured;

typedef struct {
    Names names;
    VEC(Measured) by_name;
    const Part *part;
} CounterPasses;

static void note_counter(void *context, Str name) {
    CounterPasses *passes = context;
    const Part *part = passes->part;
    uint32_t number = names_add(&passes->names, name);
    if (number == passes->by_name.len)
        vec_push(&passes->by_name, (Measured){part, part, false});
    Measured *measured = &passes->by_name.at[number];
    int order = part->plan.pass_order != measured->first->plan.pass_order
                    ? ORDER(part->plan.pass_order, measured->first->plan.pass_order)
                    : str_compare_natural(part->plan.pass_label, measured->first->plan.pass_label);
    measured->repeated |= str_eq(part->plan.job, measured->latest->plan.job) &&
                          !str_eq(part->plan.pass_label, measured->latest->plan.pass_label);
    measured->first = order < 0 ? part : measured->first;
    measured->latest = part;
}

typedef struct {
    Plan *plan;
    const Selection *selection;
    CounterPasses passes;
    ColumnSet columns;
    Buf name;
} Builder;

/* Adds `count` columns for a counter. A file that rocprofiler-compute joined adds only counters that no pass has. */
static Span add_counter(Builder *builder, const Part *part, Str name, uint32_t count) {
    if (part->plan.derived && columns_find(&builder->columns, name) != NO_COLUMN)
        return (Span){NO_COLUMN, 0};
    uint32_t number = names_find(&builder->passes.names, name), first = (uint32_t)builder->columns.list.len;
    const Measured *measured = number < builder->passes.by_name.len && part->plan.job.at && !part->plan.derived
                                   ? &builder->passes.by_name.at[number]
                                   : NULL;
    builder->name.len = 0;
    buf_add_str(&builder->name, name);
    if (measured && measured->repeated && !str_eq(measured->first->plan.pass_label, part->plan.pass_label))
        buf_printf(&builder->name, "@%.*s", STR_ARG(part->plan.pass_label));
    /* A later recording has other dispatches, so it shares the columns of the first. */
    uint32_t shared =
        part->plan.attachment && count == 1 ? columns_find(&builder->columns, buf_str(&builder->name)) : NO_COLUMN;
    if (shared != NO_COLUMN)
        return (Span){shared, 1};
    while (builder->columns.list.len < first + count)
        columns_claim(&builder->columns, (Column){buf_str(&builder->name), TYPE_NUMBER, .role = ROLE_COUNTER,
                                                  .native = buf_str(&builder->name)});
    return (Span){first, count};
}

static void map_input(Builder *builder, JoinInput *input) {
    const Part *part = input->part;
    const Layout *layout = part->layout;
    Arena *arena = &builder->plan->arena;
    input->columns = arena_new(arena, layout->count, sizeof *input->columns);
    input->counter_count = names_count(&part->facts.rare->counters);
    input->counters = arena_new(arena, input->counter_count, sizeof *input->counters);
    columns_next_header(&builder->columns);
    for (uint32_t i = 0; i < layout->count; i++) {
        Column column = layout->columns[i];
        if (column.role == ROLE_DROPPED || column.role == ROLE_UNNAMED || column.role == ROLE_COUNTER_NAME ||
            column.role == ROLE_COUNTER_VALUE || (layout_is_nameless(layout) && column.role != ROLE_ID))
            input->columns[i] = NO_COLUMN;
        else
            input->columns[i] = column.role == ROLE_COUNTER ? add_counter(builder, part, column.name, 1).first
                                                            : columns_claim(&builder->columns, column);
    }
    for (uint32_t i = 0; i < input->counter_count; i++)
        if (names_get(&part->facts.rare->counters, i).len)
            input->counters[i] =
                add_counter(builder, part, cell_value(names_get(&part->facts.rare->counters, i), arena),
                            1 + (i < part->totals.rare->repeats.len ? part->totals.rare->repeats.at[i] : 0));
}

/* Orders inputs by pass and attachment. Within one, the kernel trace comes before the long counter files, and those
 * without names come last. */
static int compare_inputs(const void *a, const void *b) {
    const Part *x = ((const JoinInput *)a)->part, *y = ((const JoinInput *)b)->part;
    int order = x->plan.pass != y->plan.pass ? ORDER(x->plan.pass, y->plan.pass)
                                             : ORDER(x->plan.attachment, y->plan.attachment);
    order = order ? order : ORDER(layout_is_long(x->layout), layout_is_long(y->layout));
    order = order ? order : ORDER(layout_is_nameless(x->layout), layout_is_nameless(y->layout));
    return order ? order : ORDER(x->plan.number, y->plan.number);
}

static JoinPlan *plan_join(Builder *builder, const Source *source) {
    Arena *arena = &builder->plan->arena;
    uint32_t count = 0;
    bool is_needed = false;
    const Part *before = NULL;
    FOR_EACH (part, source->parts) {
        if (!is_join_input(builder->selection, part))
            continue;
        /* Recordings that follow each other are only stacked. */
        is_needed |=
            layout_is_long(part->layout) || source->parts.at[0]->plan.job.at ||
            (before && (part->plan.pass != before->plan.pass || part->plan.attachment == before->plan.attachment));
        before = part;
        count++;
    }
    if (!is_needed)
        return NULL;
    JoinPlan *join = arena_new(arena, 1, sizeof *join);
    join->inputs = arena_new(arena, count, sizeof *join->inputs);
    FOR_EACH (part, source->parts)
        if (is_join_input(builder->selection, part))
            join->inputs[join->input_count++].part = part;
    qsort(join->inputs, count, sizeof *join->inputs, compare_inputs);
    for (JoinInput *input = join->inputs; input < join->inputs + count; input++) {
        bool new_pass = input == join->inputs || input[-1].part->plan.pass != input->part->plan.pass;
        join->groups +=
            new_pass || !layout_has(input[-1].part->layout, ROLE_ID) || !layout_has(input->part->layout, ROLE_ID);
        input->group = join->groups - 1;
        for (JoinInput *peer = join->inputs; layout_is_nameless(input->part->layout) && peer <= input; peer++)
            peer->by_id_alone |= peer->group == input->group;
        map_input(builder, input);
    }
    Layout joined = {.dialect = "joined",
                     .table = TABLE_DISPATCHES,
                     .count = (uint32_t)builder->columns.list.len,
                     .columns = builder->columns.list.at};
    join->layout = layouts_add(&builder->plan->profile->layouts, &joined);
    columns_free(&builder->columns);
    return join;
}

void joins_plan(Plan *plan, Selection *selection) {
    Builder builder = {.plan = plan, .selection = selection};
    FOR_EACH (part, plan->parts) {
        builder.passes.part = part;
        if (part->plan.source && part->plan.job.at && !part->plan.derived)
            part_each_counter(part, &plan->arena, note_counter, &builder.passes);
    }
    FOR_EACH (source, plan->sources)
        if (source->selected)
            selection->joins[source->id] = plan_join(&builder, source);
    names_free(&builder.passes.names);
    vec_free(&builder.passes.by_name);
    buf_free(&builder.name);
}
