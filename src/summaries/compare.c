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
    Divisors divisors, of_calls;
    bool by_source, has_calls;
    size_t first; /* the number of the first added column */
} Sides;

enum {
    ADDED_CALLS,
    ADDED_TOTAL,
    ADDED_MEAN,
    ADDED_CHANGE,
    ADDED_STATUS,
    ADDED_TOTAL_CHANGE,
    ADDED_CALLS_CHANGE,
    ADDED_GAIN
};

static void add_columns(Sides *self) {
    Column columns[] = {
        COLUMN("BaselineCalls", TYPE_COUNT, "Calls before", .adds = true, .optional = true),
        COLUMN("BaselineTotalNs", TYPE_NANOSECONDS, "Total before", .adds = true, .optional = true),
        COLUMN("BaselineAverageNs", TYPE_MEAN_NANOSECONDS, "Per call before", .optional = true),
        COLUMN("ChangePercent", TYPE_CHANGE, "Change per call"),
        COLUMN("Status", TYPE_TEXT, "Status"),
        COLUMN("TotalChangePercent", TYPE_CHANGE, "In total"),
        COLUMN("CallsChangePercent", TYPE_CHANGE, "In calls"),
        COLUMN("", TYPE_NANOSECONDS, "Time added", .adds = true, .is_gain = true),
    };
    self->sheet->is_by_gain = self->comparison->run->settings.is_page;
    if (!self->sheet->is_by_gain || summary_kinds[self->kind]->cost_is_mean)
        columns[ADDED_GAIN].heading = NULL;
    else if (self->divisors.now != self->divisors.before && !summary_kinds[self->kind]->is_by_step)
        names_add(&self->sheet->notes,
                  STR("For the time added, the baseline is scaled to the steps and sources here."));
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

static void put_gain(const Sides *self, SheetRow *row, long double gain) {
    self->sheet->next = &row->cells[self->first + ADDED_GAIN];
    sheet_put_printf(self->sheet, "%.0Lf", gain);
    row->gain = (double)gain;
}

static size_t count_without_gpu(const Summaries *summaries) {
    const Sheet *ranks = &summaries->sheets[SUMMARY_RANKS];
    return ranks->rows.len - rows_with_cell(ranks, "GpuSpanNs");
}

/* A source that lost its GPU records must not make the others look faster. */
Divisors divisors_of(const Comparison *self, SummaryKind kind) {
    const Summaries *now = self->now, *before = &self->before->summaries;
    bool has_steps = now->sheets[SUMMARY_STEPS].rows.len && before->sheets[SUMMARY_STEPS].rows.len,
         on_gpu = is_of_gpu_work(kind) && count_without_gpu(now) != count_without_gpu(before);
    SummaryKind units = has_steps ? SUMMARY_STEPS : SUMMARY_RANKS;
    Divisors counts = {now->sheets[units].rows.len, before->sheets[units].rows.len, ", per step,"};
    if (on_gpu)
        counts = (Divisors){rows_with_cell(&now->sheets[units], "GpuSpanNs"),
                            rows_with_cell(&before->sheets[units], "GpuSpanNs"),
                            has_steps ? ", per step of a source with GPU records," : ", per source with GPU records,"};
    bool differ = (has_steps || on_gpu) && counts.now && counts.before && counts.now != counts.before;
    return differ ? counts : (Divisors){1, 1, ""};
}

size_t steps_of_source(const Costs *counts, Str source) {
    uint32_t number = names_find(&counts->keys, source);
    return number == NOT_FOUND ? 0 : (size_t)counts->list.at[number].cost.calls;
}

void count_steps(Costs *counts, const Summaries *summaries) {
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
static long double scale_of(const Sides *self, Divisors divisors, const Costs *costs, const KeyedCost *entry) {
    if (summary_kinds[self->kind]->is_by_step)
        return 1;
    if (!self->by_source)
        return (long double)divisors.now / (long double)divisors.before;
    Str source = names_get(&costs->sources, entry->source);
    size_t now = steps_of_source(&self->steps, source), before = steps_of_source(&self->earlier_steps, source);
    return now && before ? (long double)now / (long double)before : 1;
}

static const char *compare_row(const Sides *self, SheetRow *row, const KeyedCost *now, const KeyedCost *before) {
    long double calls = (long double)now->cost.calls,
                calls_before = (long double)before->cost.calls * scale_of(self, self->of_calls, &self->now, now),
                sum_before = before->sum * scale_of(self, self->divisors, &self->now, now);
    put_baseline(self, row, before);
    if (now->is_measured) {
        put_change(self, row, ADDED_CHANGE, now->sum, sum_before * (self->has_calls ? calls / calls_before : 1));
        put_change(self, row, ADDED_TOTAL_CHANGE, now->sum, sum_before);
    }
    if (summary_kinds[self->kind]->cost_is_mean)
        row->gain = strtod(row->cells[self->first + ADDED_CHANGE].at, NULL);
    else if (now->is_measured && before->is_measured)
        put_gain(self, row, now->sum - sum_before);
    if (self->has_calls)
        put_change(self, row, ADDED_CALLS_CHANGE, calls, calls_before);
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
    if (takes_no_time)
        put_gain(self, row, -before->sum * scale_of(self, self->divisors, &self->earlier, before));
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
        if (!before && now->row == row_index && now->is_measured && !summary_kinds[self->kind]->cost_is_mean)
            put_gain(self, row, now->sum);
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
    if (!self->now.list.len && self->sheet->lacks && self->kind == comparison->run->settings.summary)
        run_say(comparison->run, RM_WARNING, "all rows have vanished: %s", self->sheet->lacks);
    if (!definition->total_name)
        return;
    if (definition->is_gated) {
        now = (double)sum_without_waiting(&self->now, &self->now).total;
        before = (double)sum_without_waiting(&self->earlier, &self->now).total;
    }
    Buf text = {0};
    buf_printf(&text, "The %s is%s ", definition->total_name, self->divisors.per);
    add_growth(&text, now / (double)self->divisors.now, before / (double)self->divisors.before);
    buf_add_text(&text, " in the baseline.");
    uint32_t note = names_add(&self->sheet->notes, buf_str(&text));
    if (self->kind == comparison->run->settings.summary && now > 0 && before > 0)
        comparison->now->changes.total = names_get(&self->sheet->notes, note);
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
    bool is_per_step = self->divisors.now != self->divisors.before;
    if (earlier_steps->title && steps != earlier_steps->rows.len)
        buf_printf(&text, "Over all sources, this run has %zu steps and the baseline %zu%s.", steps,
                   earlier_steps->rows.len, is_per_step ? ", so changes in total and in calls are per step" : "");
    else if (names_count(own) != names_count(earlier) && !self->by_source && !is_per_step)
        buf_add_text(&text, "Totals are over all the sources of each run.");
    if (text.len)
        names_add(&notes, buf_str(&text));
    FOR_EACH (note, notes.list) {
        names_add(&self->sheet->notes, note);
        if (self->kind != comparison->run->settings.summary)
            continue;
        if (comparison->run->settings.format->kind == OUTPUT_TABLE ||
            comparison->run->settings.format->kind == OUTPUT_FOLDER)
            run_say(comparison->run, RM_NOTE, "%c%.*s", to_lower(note.at[0]), (int)note.len - 2, note.at + 1);
    }
    names_free(&sources);
    names_free(&notes);
    buf_free(&text);
}

static void sides_open(Sides *self, const Comparison *comparison, SummaryKind kind, bool by_source) {
    *self = (Sides){comparison, kind, &comparison->now->sheets[kind], &comparison->before->summaries.sheets[kind],
                    .divisors = divisors_of(comparison, kind),
                    /* Operators are called also where their GPU work is not recorded. */
                    .of_calls = divisors_of(comparison, summary_kinds[kind]->needs & NEEDS_CALLS ? SUMMARY_API : kind),
                    .by_source = is_keyed_by_source(kind, by_source), .has_calls = summary_has_column(kind, "Calls")};
    costs_of_sheet(&self->now, self->sheet, kind, self->by_source);
    costs_of_sheet(&self->earlier, self->earlier_sheet, kind, self->by_source);
    count_steps(&self->steps, comparison->now);
    count_steps(&self->earlier_steps, &comparison->before->summaries);
}

static void sides_finish(Sides *self) {
    add_columns(self);
    compare_rows(self);
    costs_free(&self->now);
    costs_free(&self->earlier);
    costs_free(&self->steps);
    costs_free(&self->earlier_steps);
}

/* The changes of a page show the ranks and the steps. Causes are compared only if both runs know them alike. A summary
 * without rows may just not have been recorded. */
static bool is_compared_unasked(const Comparison *self, SummaryKind kind) {
    const Summaries *now = self->now, *before = &self->before->summaries;
    if (kind == SUMMARY_CAUSES &&
        (now->is_serialised || before->is_serialised || count_without_gpu(now) != count_without_gpu(before)))
        return false;
    return !is_keyed_by_source(kind, false) && now->sheets[kind].rows.len && before->sheets[kind].rows.len;
}

static void compare_others(const Comparison *comparison, const Plan *plan) {
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        if (kind == plan->settings->summary || !is_compared_unasked(comparison, kind))
            continue;
        Sides sides;
        sides_open(&sides, comparison, kind, plan->settings->options->by != NULL);
        say_differences(&sides, plan);
        note_totals(&sides);
        sides_finish(&sides);
    }
}

void compare_with_baseline(Run *run, Plan *plan, Summaries *summaries, const EarlierRun *before) {
    const Settings *settings = &run->settings;
    SummaryKind kind = settings->summary;
    Comparison comparison = {run, &plan->findings, summaries, before, &summaries->sheets[kind].notes};
    Sides sides;
    sides_open(&sides, &comparison, kind, run->options->by != NULL);
    say_differences(&sides, plan);
    note_totals(&sides);
    if (before->maybe_cut & SUMMARY_BIT(kind))
        notice_top(&sides);
    if (settings->slowdown_limit != NO_LIMIT || settings->is_page)
        compare_speed(&comparison);
    if (settings->limit != NO_LIMIT)
        gate_regression(&comparison, settings_gated_summary(settings));
    if (settings->is_page) {
        changes_find(&comparison);
        compare_others(&comparison, plan);
    }
    sides_finish(&sides);
}
