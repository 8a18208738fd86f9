/* A baseline that is a saved summary, or a profiler's stats. It is read as any table is, however it was re-saved. */
#include "commands/baseline.h"
#include "table/stats.h"

/* Takes the rows of a saved summary, or of a profiler's stats. */
typedef struct {
    Consumer consumer;
    SavedRows rows;
} Saved;

bool refuse_other_kind(const char *path, SummaryKind wanted, Error *error) {
    return fail(error, "%s: it is another kind of summary than --summary=%s; give the --summary that saved it", path,
                summary_kinds[wanted]->name);
}

bool saved_rows_refuse(const SavedRows *rows, Location location, uint64_t offset, Error *error) {
    const SummaryDefinition *definition = summary_kinds[rows->kind];
    return fail(error, "%s:%llu: %s%s is not a %s; mend the row, or save the summary again", location.path,
                (unsigned long long)line_at(location, offset),
                summary_has_column(rows->kind, "Calls") ? "Calls or " : "", definition->cost_column,
                definition->cost_is_mean ? "number" : "whole number with all its digits");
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
static bool is_sum_row(const SavedRows *rows, Cost cost) {
    size_t before = rows->sheet->rows.len - 1;
    Str name = str_trim(cost.name);
    str_strip_suffix(&name, ":");
    bool is_named_so =
        !name.len || str_is_nocase(name, "total") || str_is_nocase(name, "sum") || str_is_nocase(name, "grand total");
    return before && cost.total == rows->total && summary_has_column(rows->kind, "Calls") &&
           !summary_kinds[rows->kind]->cost_is_mean && (is_named_so || (before > 2 && cost.calls == rows->calls));
}

bool saved_rows_accept(SavedRows *rows) {
    Sheet *sheet = rows->sheet;
    const SheetRow *row = &sheet->rows.at[sheet->rows.len - 1];
    Cost cost = {.name = sheet_cell(sheet, row, STR("Name"))};
    VEC_EACH (column, sheet->columns) {
        Str cell = row->cells[column_index];
        bool is_calls = str_is(column->name, "Calls");
        /* A name with calls always has a duration. Other costs may be unmeasured. */
        if (!is_calls &&
            (!is_cost_column(rows->kind, column->name) || (!cell.len && !str_is(column->name, "TotalDurationNs"))))
            continue;
        if (!is_calls && summary_kinds[rows->kind]->cost_is_mean
                ? !is_number(cell)
                : !parse_exact(cell, is_calls ? &cost.calls : &cost.total))
            return false;
        sheet->next = &row->cells[column_index];
        if (!str_all_digits(cell) && (is_calls || !summary_kinds[rows->kind]->cost_is_mean))
            sheet_put_integer(sheet, is_calls ? cost.calls : cost.total, true);
    }
    if (is_sum_row(rows, cost)) {
        sheet->rows.len--;
        return true;
    }
    rows->calls += cost.calls;
    rows->total += cost.total;
    return true;
}

static bool take_rows(Consumer *consumer, View *view) {
    SavedRows *rows = &((Saved *)consumer)->rows;
    Sheet *sheet = rows->sheet;
    VEC_EACH (row, view->rows) {
        const Location *location = &row->part->input->location;
        if (!stats_may_be_of_kernels(row, &view->arena))
            continue;
        if (layout_find(row->layout, summary_kinds[rows->kind]->cost_column) == NO_COLUMN)
            return refuse_other_kind(location->path, rows->kind, &view->error);
        Str name = cell_value(row_cell(row, ROLE_NAME), &view->arena);
        sheet_add_row(sheet);
        /* The reader takes the guard against spreadsheets off a merged table only. */
        sheet_put(sheet, layout_is_merged(row->layout) ? name : text_unguarded(name));
        for (size_t i = 1; sheet->columns.at[i].role != ROLE_SOURCE_ID; i++)
            sheet_put(sheet, row_named(row, sheet->columns.at[i].name.at));
        sheet_put_identity(sheet, row->part->plan.source->id, row->part->plan.source->who, row->part->file);
        if (!saved_rows_accept(rows))
            return saved_rows_refuse(rows, *location, row->offset, &view->error);
        consumer->records++;
    }
    return true;
}

static Consumer *new_consumer(const Selection *selection, void *context) {
    Saved *saved = context;
    Sheet *sheet = saved->rows.sheet;
    const SummaryDefinition *definition = summary_kinds[saved->rows.kind];
    const Column columns[] = {COLUMN("Name", TYPE_NAME),
                              COLUMN("Calls", TYPE_COUNT),
                              COLUMN("Percentage", TYPE_PERCENT),
                              {.name = str_of(definition->cost_column)}};
    (void)selection;
    sheet_free(sheet);
    sheet->title = definition->title;
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_add_source_columns(sheet);
    *saved = (Saved){.consumer.take = take_rows, .rows = {sheet, saved->rows.kind, 0, 0}};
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

bool saved_summary_read(Merge *merge, Sheet *sheet) {
    Saved saved = {.rows = {sheet, merge->run.settings.summary, 0, 0}};
    merge->run.settings.keeps_unmerged = true;
    return merge_plan(merge, (Request){.goal = GOAL_TABLE, .table = TABLE_STATS}) &&
           merge_deliver(merge, &(Destination){&merge->plan.main, new_consumer, .context = &saved}, 1);
}
