/* A baseline that is a saved summary, or a profiler's stats. It is read as any table is, however it was re-saved. */
#include "commands/baseline.h"
#include "table/stats.h"

/* If the rows' percentages add up to less than this, rows are missing: rounding cannot explain it. */
#define LEAST_WHOLE_PERCENT 99

/* Takes the rows of a saved summary, or of a profiler's stats. */
typedef struct {
    Consumer consumer;
    Costs *costs;
    const char *column;
    double percent; /* of the run's time that the rows say they hold */
    bool has_percent;
    Wide calls, total;
} Saved;

static bool refuse_row(const Row *row, const char *column, Error *error) {
    const Location *location = &row->part->input->location;
    if (layout_find(row->layout, column) == NO_COLUMN)
        return fail(error, "%s: it has no %s, so it is another kind of summary; give the --summary that saved it",
                    location->path, column);
    return fail(
        error,
        "%s:%llu: Calls or %s is not a whole number with all its digits; mend the row, or save the summary again",
        location->path, (unsigned long long)line_at(*location, row->offset), column);
}

/* A spreadsheet shows a long number as 1.2E+11, and saves it so. One that has kept every digit will do. */
static bool parse_exact(Str cell, Wide *value) {
    Wide reach = 1; /* of the digits before any exponent */
    if (!parse_wide(cell, value) || *value < 0)
        return false;
    for (size_t i = 0; i < cell.len && !is_letter(cell.at[i]) && reach <= *value; i++)
        reach *= is_digit(cell.at[i]) ? 10 : 1;
    return *value < reach;
}

/* A row of sums that someone added below the table would double the baseline, and hide a regression of the total. */
static bool is_sum_row(const Saved *saved, Cost cost) {
    Str name = str_trim(cost.name);
    str_strip_suffix(&name, ":");
    bool is_named_so =
        !name.len || str_is_nocase(name, "total") || str_is_nocase(name, "sum") || str_is_nocase(name, "grand total");
    return saved->consumer.records && cost.total == saved->total &&
           (is_named_so || (saved->consumer.records > 2 && cost.calls == saved->calls));
}

static bool take_rows(Consumer *consumer, View *view) {
    Saved *saved = (Saved *)consumer;
    VEC_EACH (row, view->rows) {
        Cost cost = {.name = cell_value(row_cell(row, ROLE_NAME), &view->arena)};
        Str total = row_named(row, saved->column), percent = row_named(row, "Percentage");
        if (!stats_may_be_of_kernels(row, &view->arena))
            continue;
        bool is_unmeasured = !total.len && layout_find(row->layout, "SelfGpuNs") != NO_COLUMN &&
                             layout_find(row->layout, saved->column) != NO_COLUMN;
        if (!parse_exact(row_named(row, "Calls"), &cost.calls) || (!is_unmeasured && !parse_exact(total, &cost.total)))
            return refuse_row(row, saved->column, &view->error);
        /* The reader takes the guard against spreadsheets off a merged table only. */
        cost.name = layout_is_merged(row->layout) ? cost.name : text_unguarded(cost.name);
        if (is_sum_row(saved, cost))
            continue;
        costs_add(saved->costs, cost);
        saved->calls += cost.calls;
        saved->total += cost.total;
        saved->percent += strtod(arena_copy(&view->arena, percent).at, NULL);
        saved->has_percent |= percent.len && !str_contains(percent, "%");
        consumer->records++;
    }
    return true;
}

static Consumer *new_consumer(const Selection *selection, void *context) {
    (void)selection;
    Saved *saved = context;
    costs_free(saved->costs);
    *saved = (Saved){.consumer.take = take_rows, .costs = saved->costs, .column = saved->column};
    return &saved->consumer;
}

bool inputs_are_saved_summaries(const Merge *merge) {
    bool any = false;
    FOR_EACH (input, merge->profile.inputs) {
        Table table = !input->facts.reader  ? TABLE_AGENTS
                      : input->facts.layout ? input->facts.layout->table
                                            : TABLE_EVENTS;
        if (table != TABLE_STATS && table != TABLE_AGENTS)
            return false;
        any |= table == TABLE_STATS;
    }
    return any;
}

bool saved_summary_read(Merge *merge, Costs *costs) {
    Saved saved = {.costs = costs, .column = summary_kinds[merge->run.settings.summary]->cost_column};
    merge->run.settings.keeps_unmerged = true;
    if (!merge_plan(merge, (Request){.goal = GOAL_TABLE, .table = TABLE_STATS}) ||
        !merge_deliver(merge, &(Destination){&merge->plan.main, new_consumer, .context = &saved}, 1))
        return false;
    if (saved.has_percent && saved.percent < LEAST_WHOLE_PERCENT)
        run_say(&merge->run, RM_WARNING,
                "the rows hold only %.0f%% of its run's time, so other names look new and the total larger; save it "
                "without --top",
                saved.percent);
    return true;
}
