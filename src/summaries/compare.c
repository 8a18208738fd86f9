#include "summaries/compare.h"

/* If the rows' percentages add up to less than this, rows are missing: rounding cannot explain it. */
#define LEAST_WHOLE_PERCENT 99
/* From one run to the next, a row that --top cut off may grow to this many times the cheapest that it kept. */
#define NEAR_THE_CUT 1.5
#define MOST_SOURCES_NAMED 8

/* The summary that is shown, on both sides. */
typedef struct {
    const Comparison *comparison;
    SummaryKind kind;
    Sheet *sheet;
    const Sheet *earlier_sheet;
    Costs now, earlier;
    Costs steps, earlier_steps; /* by source */
    bool by_source, has_calls;
    size_t first; /* the number of the first added column */
} Sides;

enum { ADDED_CALLS, ADDED_TOTAL, ADDED_MEAN, ADDED_CHANGE, ADDED_STATUS, ADDED_TOTAL_CHANGE, ADDED_CALLS_CHANGE };

static void add_columns(Sides *self) {
    Column columns[] = {
        COLUMN("BaselineCalls", TYPE_COUNT, "Calls before", .adds = true, .optional = true),
        COLUMN("BaselineTotalNs", TYPE_NANOSECONDS, "Total before", .adds = true, .optional = true),
        COLUMN("BaselineAverageNs", TYPE_MEAN_NANOSECONDS, "Per call before", .optional = true),
        COLUMN("ChangePercent", TYPE_CHANGE, "Change per call"),
        COLUMN("Status", TYPE_TEXT, "Status"),
        COLUMN("TotalChangePercent", TYPE_CHANGE, "In total"),
        COLUMN("CallsChangePercent", TYPE_CHANGE, "In calls"),
    };
    if (summary_kinds[self->kind]->cost_is_mean) {
        columns[ADDED_CALLS].adds = false;
        columns[ADDED_TOTAL] = (Column)COLUMN("", TYPE_NUMBER, NULL);
        columns[ADDED_MEAN] = (Column)COLUMN("BaselineMean", TYPE_NUMBER, "Mean before");
    } else if (!self->has_calls) {
        columns[ADDED_TOTAL].heading = summary_kinds[self->kind]->heading_before;
        columns[ADDED_TOTAL].optional = false;
        columns[ADDED_CHANGE].heading = "Change";
        columns[ADDED_TOTAL_CHANGE].heading = NULL;
    }
    /* People are shown the baseline's columns in place of the optional ones, such as Min and Max. */
    VEC_EACH (column, self->sheet->columns) {
        bool is_compared = str_is(column->name, summary_kinds[self->kind]->cost_column);
        column->heading = column->optional && !is_compared ? NULL : column->heading;
        column->optional = column->type == TYPE_PERCENT;
    }
    self->first = self->sheet->columns.len;
    sheet_add_columns(self->sheet, columns, COUNT_OF(columns));
}

static void put_baseline(const Sides *self, SheetRow *row, const KeyedCost *before) {
    Sheet *sheet = self->sheet;
    bool is_mean = summary_kinds[self->kind]->cost_is_mean;
    sheet->next = &row->cells[self->first];
    sheet_put_integer(sheet, before->cost.calls, self->has_calls);
    sheet_put_integer(sheet, before->cost.total, before->is_measured && !is_mean);
    if (self->has_calls && before->is_measured)
        sheet_put_printf(sheet, is_mean ? "%.15Lg" : "%.6Lf", before->sum / (long double)before->cost.calls);
}

static void put_change(const Sides *self, SheetRow *row, size_t column, long double now, long double before) {
    self->sheet->next = &row->cells[self->first + column];
    /* Rounding must not show as -0.00. */
    long double percent = before > 0 ? 100 * (now - before) / before : 0;
    if (before > 0)
        sheet_put_printf(self->sheet, "%.2Lf", percent < 0 && percent > -0.005L ? 0 : percent);
}

static size_t steps_of_source(const Costs *steps, Str source) {
    uint32_t number = names_find(&steps->keys, source);
    return number == NOT_FOUND ? 0 : (size_t)steps->list.at[number].cost.calls;
}

/* Counts each source's steps, under its name. */
static void count_steps(Costs *counts, const Summaries *summaries) {
    Costs all = {0};
    costs_of_sheet(&all, &summaries->sheets[SUMMARY_STEPS], SUMMARY_STEPS, true);
    VEC_EACH (step, all.list) {
        uint32_t number = names_add(&counts->keys, names_get(&all.sources, step->source));
        if (number == counts->list.len)
            vec_push(&counts->list, (KeyedCost){0});
        counts->list.at[number].cost.calls += step->cost.calls;
    }
    costs_free(&all);
}

/* Returns what the baseline's totals are multiplied by, to stand for as many steps as this run's do. */
static long double scale_of(const Sides *self, const KeyedCost *entry) {
    if (summary_kinds[self->kind]->is_by_step)
        return 1;
    if (!self->by_source)
        return (long double)self->comparison->steps / (long double)self->comparison->steps_before;
    Str source = names_get(&self->now.sources, entry->source);
    size_t now = steps_of_source(&self->steps, source), before = steps_of_source(&self->earlier_steps, source);
    return now && before ? (long double)now / (long double)before : 1;
}

static const char *compare_row(const Sides *self, SheetRow *row, const KeyedCost *now, const KeyedCost *before) {
    long double scale = scale_of(self, now), calls = (long double)now->cost.calls,
                calls_before = (long double)before->cost.calls;
    put_baseline(self, row, before);
    if (now->is_measured) {
        put_change(self, row, ADDED_CHANGE, now->sum, before->sum * (self->has_calls ? calls / calls_before : scale));
        put_change(self, row, ADDED_TOTAL_CHANGE, now->sum, before->sum * scale);
    }
    if (self->has_calls)
        put_change(self, row, ADDED_CALLS_CHANGE, calls, calls_before * scale);
    return !summary_kinds[self->kind]->is_gated ? ""
           : now->cost.is_waiting               ? "collective"
           : row->alarm                         ? "regressed"
                                                : "";
}

static void add_vanished(const Sides *self, const KeyedCost *before, bool hidden) {
    Sheet *sheet = self->sheet;
    const SheetRow *earlier = &self->earlier_sheet->rows.at[before->row];
    SheetRow *row = sheet_add_row(sheet);
    const SummaryDefinition *definition = summary_kinds[self->kind];
    bool takes_no_time = !definition->cost_is_mean && !is_keyed_by_source(self->kind, false) && before->is_measured;
    row->hidden = hidden;
    row->source = UINT32_MAX;
    for (size_t i = 0; i < self->first; i++) {
        const Column *column = &sheet->columns.at[i];
        sheet->next = &row->cells[i];
        if (is_key_column(self->kind, column->name) || column->type == TYPE_NAME || column->role >= ROLE_SOURCE_ID)
            sheet_put(sheet, sheet_cell(self->earlier_sheet, earlier, column->name));
        else if (str_is(column->name, "Calls") || (takes_no_time && str_is(column->name, definition->cost_column)))
            row->cells[i] = STR("0");
    }
    row->cells[self->first + ADDED_STATUS] = STR("vanished");
    put_baseline(self, row, before);
}

static void compare_rows(const Sides *self) {
    bool hides = false;
    VEC_EACH (row, self->sheet->rows) {
        hides |= row->hidden;
        if (self->now.of_rows.at[row_index] == NOT_FOUND)
            continue;
        const KeyedCost *now = &self->now.list.at[self->now.of_rows.at[row_index]],
                        *before = costs_find(&self->earlier, &self->now, now);
        if (before && now->row != row_index)
            names_add(&self->sheet->notes, STR("Rows that look alike are compared as one, in the first of them."));
        else
            row->cells[self->first + ADDED_STATUS] = str_of(before ? compare_row(self, row, now, before) : "new");
    }
    VEC_EACH (before, self->earlier.list)
        if (!costs_find(&self->now, &self->earlier, before))
            add_vanished(self, before, hides);
}

static void note_totals(const Sides *self) {
    const Comparison *comparison = self->comparison;
    const SummaryDefinition *definition = summary_kinds[self->kind];
    double now = (double)self->now.sum, before = (double)self->earlier.sum;
    if (!self->earlier.list.len)
        names_add(&self->sheet->notes, STR("The baseline has no rows of this summary."));
    if (!self->now.list.len && self->sheet->lacks)
        run_say(comparison->run, RM_WARNING, "all rows have vanished: %s", self->sheet->lacks);
    if (!definition->total_name)
        return;
    if (definition->is_gated) {
        now = (double)sum_without_waiting(&self->now, &self->now).total;
        before = (double)sum_without_waiting(&self->earlier, &self->now).total;
    }
    Buf text = {0};
    buf_printf(&text, "The %s is%s ", definition->total_name,
               comparison->steps != comparison->steps_before ? ", per step," : "");
    add_growth(&text, now / (double)comparison->steps, before / (double)comparison->steps_before);
    buf_add_text(&text, " in the baseline.");
    names_add(&self->sheet->notes, buf_str(&text));
    buf_free(&text);
}

/* Returns the share of its run's time that the saved rows say they hold, or -1 if they do not tell. */
static double percent_held(const Sheet *sheet, SummaryKind kind) {
    Costs costs = {0};
    double percent = 0;
    bool tells = false;
    VEC_EACH (row, sheet->rows) {
        Str cell = sheet_cell(sheet, row, STR("Percentage"));
        percent += strtod(cell.at, NULL);
        tells |= cell.len && !str_contains(cell, "%");
    }
    costs_of_sheet(&costs, sheet, kind, true);
    percent /= MAX(names_count(&costs.sources), 1);
    costs_free(&costs);
    return tells && !summary_kinds[kind]->shares_are_partial ? percent : -1;
}

/* Counts the new rows if they all lie at the end of --top's order, each within its source; else returns 0. */
static size_t new_rows_at_end(const Sides *self) {
    bool each_source = self->comparison->run->options->by != NULL;
    double cheapest_kept = -1, costliest_new = -1;
    size_t count = 0;
    VEC_EACH (entry, self->now.list) {
        const SheetRow *row = &self->sheet->rows.at[entry->row];
        double cost = (double)row->cost.total;
        if (each_source && entry_index && entry->source != entry[-1].source)
            cheapest_kept = costliest_new = -1;
        if (costs_find(&self->earlier, &self->now, entry)) {
            cheapest_kept = cheapest_kept < 0 ? cost : MIN(cheapest_kept, cost);
        } else {
            costliest_new = MAX(costliest_new, cost);
            count++;
        }
        if (cheapest_kept >= 0 && costliest_new > NEAR_THE_CUT * cheapest_kept)
            return 0;
    }
    return count < self->now.list.len ? count : 0;
}

/* A saved file does not say that --top cut it short, but its shares may, or else which rows it lacks. */
static void notice_top(const Sides *self) {
    Run *run = self->comparison->run;
    double percent = percent_held(self->earlier_sheet, self->kind);
    size_t missing = percent < 99.995 ? new_rows_at_end(self) : 0;
    if (percent >= 0 && percent < LEAST_WHOLE_PERCENT)
        run_say(run, RM_WARNING,
                "in the baseline, the rows hold only %.0f%% of its run's time, so other names look new and the total "
                "larger; save it without --top",
                percent);
    else if (missing)
        run_say(run, RM_WARNING,
                "the baseline lacks just the smallest rows of this run (%zu of %zu), which look new; if it was saved "
                "with --top, save it without",
                missing, self->now.list.len);
}

static void note_lacking(Names *notes, const char *side, const Names *own, const Names *other) {
    Buf text = {0};
    size_t count = 0;
    FOR_EACH (name, other->list)
        if (names_find(own, name) == NOT_FOUND && count++ < MOST_SOURCES_NAMED)
            buf_printf(&text, "%s%s %s", count > 1 ? "" : side, count > 1 ? "," : " lacks", name.at);
    if (count > MOST_SOURCES_NAMED)
        buf_printf(&text, " and %zu more", count - MOST_SOURCES_NAMED);
    buf_add_char(&text, '.');
    if (count)
        names_add(notes, buf_str(&text));
    buf_free(&text);
}

/* Says how the runs differ in sources and steps. A CSV has no place for that, so it is also a message. */
static void say_differences(const Sides *self, const Plan *plan) {
    const Comparison *comparison = self->comparison;
    Names sources = {0}, notes = {0};
    const Names *own = &sources, *earlier = &comparison->before->sources;
    Buf text = {0};
    FOR_EACH (source, plan->sources)
        if (source->selected)
            sources_add(&sources, source->who.rank, source->id);
    if (!names_count(earlier)) {
        own = &self->now.sources;
        earlier = &self->earlier.sources;
    }
    note_lacking(&notes, "This run", own, earlier);
    note_lacking(&notes, "The baseline", earlier, own);
    const Sheet *earlier_steps = &comparison->before->summaries.sheets[SUMMARY_STEPS];
    size_t steps = comparison->now->sheets[SUMMARY_STEPS].rows.len;
    bool is_per_step = comparison->steps != comparison->steps_before;
    if (earlier_steps->title && steps != earlier_steps->rows.len)
        buf_printf(&text, "Over all sources, this run has %zu steps and the baseline %zu%s.", steps,
                   earlier_steps->rows.len, is_per_step ? ", so changes in total and in calls are per step" : "");
    else if (names_count(own) != names_count(earlier) && !self->by_source)
        buf_add_text(&text, "Totals are over all the sources of each run.");
    if (text.len)
        names_add(&notes, buf_str(&text));
    FOR_EACH (note, notes.list) {
        names_add(&self->sheet->notes, note);
        if (comparison->run->settings.format->kind == OUTPUT_TABLE ||
            comparison->run->settings.format->kind == OUTPUT_FOLDER)
            run_say(comparison->run, RM_NOTE, "%c%.*s", to_lower(note.at[0]), (int)note.len - 2, note.at + 1);
    }
    names_free(&sources);
    names_free(&notes);
    buf_free(&text);
}

static void sides_open(Sides *self, const Comparison *comparison, SummaryKind kind, bool by_source) {
    *self = (Sides){comparison,
                    kind,
                    &comparison->now->sheets[kind],
                    &comparison->before->summaries.sheets[kind],
                    .by_source = is_keyed_by_source(kind, by_source),
                    .has_calls = summary_has_column(kind, "Calls")};
    costs_of_sheet(&self->now, self->sheet, kind, self->by_source);
    costs_of_sheet(&self->earlier, self->earlier_sheet, kind, self->by_source);
    count_steps(&self->steps, comparison->now);
    count_steps(&self->earlier_steps, &comparison->before->summaries);
}

void compare_with_baseline(Run *run, Plan *plan, Summaries *summaries, const EarlierRun *before) {
    const Settings *settings = &run->settings;
    SummaryKind kind = settings->summary;
    Comparison comparison = {run, &plan->findings, summaries, before, 1, 1, &summaries->sheets[kind].notes};
    Sides sides;
    sides_open(&sides, &comparison, kind, run->options->by != NULL);
    size_t steps = summaries->sheets[SUMMARY_STEPS].rows.len,
           steps_before = before->summaries.sheets[SUMMARY_STEPS].rows.len;
    if (steps && steps_before && steps != steps_before) {
        comparison.steps = steps;
        comparison.steps_before = steps_before;
    }
    say_differences(&sides, plan);
    note_totals(&sides);
    if (before->maybe_cut & SUMMARY_BIT(kind))
        notice_top(&sides);
    if (settings->slowdown_limit != NO_LIMIT)
        gate_slowdown(&comparison);
    if (settings->limit != NO_LIMIT)
        gate_regression(&comparison, settings_gated_summary(settings));
    add_columns(&sides);
    compare_rows(&sides);
    costs_free(&sides.now);
    costs_free(&sides.earlier);
    costs_free(&sides.steps);
    costs_free(&sides.earlier_steps);
}
