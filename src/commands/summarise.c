#include "commands/summarise.h"

#include "pipeline/merge.h"
#include "report/page.h"
#include "summaries/gatherer.h"
#include "summaries/pooling.h"

/* A summary of kernels points to `causes` if over this share of the GPU span is lost. */
#define NOTABLE_LOSS 0.2

/* An empty summary that is the only output is an error, unless its being empty is the answer: the profile has no
 * kernels, or the run has lost those of its baseline. */
static bool explain_no_rows(Merge *merge, const Gatherer *gatherer, SummaryKind kind, const Sheet *sheet) {
    bool stands_alone = merge->run.settings.shown == SUMMARY_BIT(kind) &&
                        (!merge->run.options->baseline || merge->run.settings.is_baseline);
    merge->found_nothing = true;
    if (kind == SUMMARY_COUNTERS)
        return fail(&merge->run.error, "the input has no counters; --summary gives its kernels' times");
    if (stands_alone && gatherer->untimed)
        return fail(&merge->run.error, "the dispatches have no timestamps, so there is no GPU time to sum up; "
                                       "--summary=counters gives their counters");
    if (stands_alone && sheet->lacks && !merge->run.settings.is_baseline &&
        (gatherer->consumer.records || !merge->run.settings.criteria.first_option))
        return fail(&merge->run.error, "%s", sheet->lacks);
    if (stands_alone && merge->run.settings.criteria.first_option && !sheet->verdict.len)
        return fail(&merge->run.error,
                    "the filters match no %s; --table events shows every record's name, category and time",
                    kind == SUMMARY_KERNELS ? "kernel"
                    : kind == SUMMARY_OPS   ? "operator or GPU record"
                                            : "record of this summary");
    merge->found_nothing = false;
    return true;
}

/* The summaries that the settings name, and that do or do not take the table of dispatches. */
static unsigned kinds_of(const Settings *settings, bool takes_dispatches) {
    unsigned kinds = 0;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        kinds |= summary_kinds[kind]->takes_dispatches == takes_dispatches ? SUMMARY_BIT(kind) : 0;
    return kinds & settings->summaries;
}

Request summaries_request(const Settings *settings) {
    if (!kinds_of(settings, false))
        return (Request){.goal = GOAL_TABLE, .table = TABLE_DISPATCHES};
    return (Request){settings->format->kind == OUTPUT_FOLDER && !settings->is_baseline ? GOAL_FOLDER : GOAL_SUMMARY,
                     TABLE_COUNT, .with_dispatches = (kinds_of(settings, true) & settings->shown) != 0,
                     .with_counters = settings->is_page};
}

static bool finish(Merge *merge, Gatherer *gatherer, Summaries *summaries) {
    SummaryKind asked = merge->run.settings.summary;
    bool ok = gatherer_finish(gatherer, summaries, &merge->run.error);
    if (ok && (gatherer->kinds & SUMMARY_BIT(asked)) && !summaries->sheets[asked].rows.len)
        ok = explain_no_rows(merge, gatherer, asked, &summaries->sheets[asked]);
    return ok;
}

bool summarise(Merge *merge, Summaries *summaries, Destination *others, size_t count) {
    const Plan *plan = &merge->plan;
    Gatherer of_dispatches = {.kinds = kinds_of(plan->settings, true)},
             of_all = {.kinds = kinds_of(plan->settings, false)};
    Destination all[MOST_DESTINATIONS];
    size_t used = 0;
    for (; used < count; used++)
        all[used] = others[used];
    /* A page gets these unasked only if there are counters, since a trace's dispatches would be held back twice. */
    bool are_asked = of_dispatches.kinds & plan->settings->shown;
    if (!are_asked && !plan->tables[TABLE_COUNTERS].plan)
        of_dispatches.kinds = 0;
    if (of_dispatches.kinds)
        all[used++] = (Destination){of_all.kinds ? &plan->tables[TABLE_DISPATCHES] : &plan->main,
                                    gatherer_open,
                                    .context = &of_dispatches,
                                    .divide = gatherer_division,
                                    .variant = of_dispatches.kinds,
                                    .is_optional = !are_asked};
    if (of_all.kinds)
        all[used++] = (Destination){&plan->main, gatherer_open, .context = &of_all, .divide = gatherer_division,
                                    .variant = of_all.kinds};
    bool ok = merge_deliver(merge, all, used) && finish(merge, &of_dispatches, summaries) &&
              (!of_all.kinds || finish(merge, &of_all, summaries));
    for (size_t i = 0; i < count; i++)
        others[i] = all[i];
    if (ok && of_all.untimed)
        run_say(&merge->run, RM_WARNING, "%llu %s in no sum of time", (unsigned long long)of_all.untimed,
                of_all.untimed > 1 ? "dispatches have no timestamps, so they are"
                                   : "dispatch has no timestamps, so it is");
    if (ok && summaries->unread_values)
        run_say(&merge->run, RM_WARNING,
                "the summary of counters leaves out %llu %s; --table counters shows each value",
                (unsigned long long)summaries->unread_values,
                summaries->unread_values > 1 ? "values that are not numbers" : "value that is not a number");
    const Settings *settings = plan->settings;
    if (ok && summaries->lost_share > NOTABLE_LOSS && settings->format->kind == OUTPUT_TEXT &&
        !settings->criteria.first_option && !settings->options->baseline)
        run_say(&merge->run, RM_NOTE, "the GPUs did not compute for %.0f%% of their span; --summary=causes says why",
                100 * summaries->lost_share);
    gatherer_close(&of_dispatches);
    gatherer_close(&of_all);
    return ok;
}

void summaries_mark_stragglers(Summaries *summaries, const Findings *findings) {
    IntSet stragglers = {0};
    FOR_EACH (source, findings->by_code[FINDING_STRAGGLER].sources)
        intset_add(&stragglers, source->id);
    VEC_EACH (row, summaries->sheets[SUMMARY_RANKS].rows)
        row->alarm = intset_has(&stragglers, row->source);
    intmap_free(&stragglers);
}

static unsigned summaries_of_stats(void) {
    unsigned kinds = 0;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        kinds |= summary_kinds[kind]->takes_stats ? SUMMARY_BIT(kind) : 0;
    return kinds;
}

void summaries_write(const Merge *merge, const Summaries *summaries, const OutputFormat *format, Buf *out,
                     OutputFacts *facts) {
    const Settings *settings = &merge->run.settings;
    const RmOptions *options = settings->options;
    bool is_page = format->kind == OUTPUT_PAGE || format->kind == OUTPUT_BRIEF;
    Page page = {.said = merge->run.report,
                 .plan = &merge->plan,
                 .summaries = summaries,
                 .kinds = format->kind == OUTPUT_PAGE
                              ? settings->summaries
                              : settings->shown |
                                    (settings->is_page && plan_sums_up_stats(&merge->plan) ? summaries_of_stats() : 0),
                 .first = options->summary || options->baseline || !is_page ? settings->summary : SUMMARY_CAUSES,
                 .is_whole = settings->is_page,
                 .width = settings->output ? 0 : options->columns};
    const Sheet *sheet = &summaries->sheets[settings->summary];
    if (format->kind == OUTPUT_TABLE)
        format->write_sheet(sheet, settings, out);
    else
        format->write_page(&page, out);
    if (is_page)
        return;
    facts->table = "summary";
    VEC_EACH (row, sheet->rows)
        facts->records += sheet_row_shows(row);
    facts->columns = format->kind == OUTPUT_TABLE ? sheet_width(sheet) : 0;
}
