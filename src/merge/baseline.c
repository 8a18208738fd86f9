#include "merge/baseline.h"

#include "merge/artifacts.h"
#include "merge/compute_folder.h"
#include "merge/deliver.h"
#include "merge/lifetime.h"
#include "merge/probe.h"
#include "merge/stats.h"
#include "merge/summarise.h"

/* Less than rounding can explain. */
#define LEAST_WHOLE_PERCENT 99

/* Takes the rows of a saved summary, or of a profiler's stats. */
typedef struct {
    Sink sink;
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

/* What people add below a table would double the baseline, and so hide any regression of the total. */
static bool is_sum_row(const Saved *saved, Cost cost) {
    Str name = str_trim(cost.name);
    str_strip_suffix(&name, ":");
    bool is_named_so =
        !name.len || str_is_nocase(name, "total") || str_is_nocase(name, "sum") || str_is_nocase(name, "grand total");
    return saved->sink.records && cost.total == saved->total &&
           (is_named_so || (saved->sink.records > 2 && cost.calls == saved->calls));
}

static bool take_rows(Sink *sink, Batch *batch) {
    Saved *saved = (Saved *)sink;
    VEC_EACH (row, batch->rows) {
        Cost cost = {.name = cell_value(row_cell(row, ROLE_NAME), &batch->arena)};
        Str total = row_named(row, saved->column), percent = row_named(row, "Percentage");
        if (!stats_may_be_of_kernels(row, &batch->arena))
            continue;
        bool is_unmeasured = !total.len && layout_find(row->layout, "SelfGpuNs") != NO_COLUMN &&
                             layout_find(row->layout, saved->column) != NO_COLUMN;
        if (!parse_exact(row_named(row, "Calls"), &cost.calls) || (!is_unmeasured && !parse_exact(total, &cost.total)))
            return refuse_row(row, saved->column, &batch->error);
        /* The reader takes the guard against spreadsheets off a merged table only. */
        if (!layout_is_merged(row->layout) && str_starts(cost.name, "'") && text_needs_guard(cost.name))
            cost.name = str_from(cost.name, 1);
        if (is_sum_row(saved, cost))
            continue;
        costs_add(saved->costs, cost);
        saved->calls += cost.calls;
        saved->total += cost.total;
        saved->percent += strtod(arena_copy(&batch->arena, percent).at, NULL);
        saved->has_percent |= percent.len && !str_contains(percent, "%");
        sink->records++;
    }
    return true;
}

static Sink *new_sink(const Run *run, void *context) {
    (void)run;
    Saved *saved = context;
    costs_free(saved->costs);
    *saved = (Saved){.sink.order = take_rows, .costs = saved->costs, .column = saved->column};
    return &saved->sink;
}

static bool read_saved(Baseline *baseline, Run *own, Run *run) {
    Saved saved = {.costs = &baseline->costs, .column = cost_column(own->settings.summary)};
    /* The filters had their say when it was saved. */
    own->settings.criteria.first_option = NULL;
    if (!aim_plan(own, GOAL_TABLE, TABLE_STATS))
        return false;
    VEC_EACH (source, own->plan.sources)
        (*source)->selected |= !(*source)->parts.at[0]->input->rocmerge_wrote;
    if (!deliver(own, &(Delivery){.new_sink = new_sink, .context = &saved}, NULL, &(OutputFacts){0}))
        return false;
    if (saved.has_percent && saved.percent < LEAST_WHOLE_PERCENT)
        run_say(run, RM_WARNING,
                "%s holds only %.0f%% of its run's time, so other names look new and the total larger; save it without "
                "--top",
                run->options->baseline, saved.percent);
    return true;
}

static bool read_profile(Baseline *baseline, Run *own) {
    Summaries summaries = {0};
    SummaryKind kind = own->settings.summary;
    bool ok = summarise(own, &summaries);
    if (ok) {
        costs_add_sheet(&baseline->costs, &summaries.sheets[kind], kind);
        run_check(own);
    }
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (finding_kinds[code].is_warning && code != FINDING_CLOCK_DOMAINS)
            VEC_EACH (evidence, own->plan.findings.by_code[code].evidence.list)
                names_add(&baseline->doubts[code], *evidence);
    summaries_free(&summaries);
    return ok;
}

static bool has_only_stats(const Run *own) {
    bool any = false;
    VEC_EACH (each, own->inputs) {
        const Input *input = *each;
        Table table = !input->reader ? TABLE_AGENTS : input->layout ? input->layout->table : TABLE_EVENTS;
        if (table != TABLE_STATS && table != TABLE_AGENTS)
            return false;
        any |= table == TABLE_STATS;
    }
    return any;
}

static bool find_inputs(Run *own) {
    if (!run_find_inputs(own))
        return false;
    VEC_EACH (input, own->inputs)
        if ((*input)->is_target && ((*input)->named || (own->settings.format == FORMAT_FOLDER &&
                                                        artifacts_are_in(own, own->options->paths.at[0]))))
            return fail(&own->error, "%s: the output would replace it; write to another name", (*input)->location.path);
    compute_skip_repeats(own);
    return probe_inputs(own);
}

/* It is read with the run's filters. What says who wrote a file is for the run's own files, unless sources are chosen.
 */
static RmOptions options_for(const Run *run, const char **path) {
    RmOptions options = *run->options;
    bool chooses_sources = options.rank || options.host;
    options.paths = (RmStrings){path, 1, 1};
    options.top = NULL;
    if (!path_is_folder(*path))
        options.include = options.exclude = (RmStrings){0};
    options.carry = (RmStrings){0};
    options.sources = chooses_sources ? options.sources : NULL;
    options.rank_from = chooses_sources ? options.rank_from : NULL;
    options.align = options.time ? options.align : NULL;
    return options;
}

bool baseline_read(Baseline *baseline, Run *run) {
    const char *path = run->options->baseline;
    RmOptions options = options_for(run, &path);
    RmReport report = {0};
    Run own;
    bool ok = run_open(&own, &options, &report);
    own.is_baseline = true;
    own.settings.summaries = SUMMARY_BIT(own.settings.summary);
    ok = ok && find_inputs(&own) &&
         (has_only_stats(&own) ? read_saved(baseline, &own, run) : read_profile(baseline, &own));
    if (!ok)
        error_set(&run->error, own.error.kind, "%s (in --baseline)", own.error.text);
    VEC_EACH (message, report.messages)
        run_say(run, message->level, "in the baseline, %s", message->text);
    run_close(&own);
    rm_report_free(&report);
    return ok;
}

void baseline_compare(const Baseline *baseline, Run *run, Summaries *summaries) {
    SummaryKind kind = run->settings.summary;
    compare_with_baseline(&summaries->sheets[kind], kind, &baseline->costs, run->settings.limit, &run->plan.findings);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        VEC_EACH (evidence, baseline->doubts[code].list)
            findings_add(&run->plan.findings, code, NULL, "in the baseline, %s", evidence->at);
}

void baseline_free(Baseline *baseline) {
    costs_free(&baseline->costs);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        names_free(&baseline->doubts[code]);
}
