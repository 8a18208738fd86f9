#include "commands/summarise.h"

#include "formats/csv/summary_writer.h"
#include "pipeline/deliver.h"
#include "report/page.h"
#include "report/text.h"
#include "summaries/gatherer.h"

typedef struct {
    Gatherer gatherer;
    GatherOptions options;
} Gathering;

static Consumer *new_consumer(const Run *run, void *context) {
    Gathering *gathering = context;
    gatherer_open(&gathering->gatherer, &run->plan, gathering->options);
    return &gathering->gatherer.consumer;
}

/* An empty summary that stands alone is an error, unless the lack is itself the answer: a profile without kernels, or
 * a run that lost those of its baseline. */
static bool explain_no_rows(Run *run, const Gatherer *gatherer, SummaryKind kind) {
    bool stands_alone = run->settings.summaries == SUMMARY_BIT(kind) && (!run->options->baseline || run->is_baseline);
    run->found_nothing = true;
    if (kind == SUMMARY_COUNTERS)
        return fail(&run->error, "the input has no counters; --summary gives its kernels' times");
    if (stands_alone && gatherer->untimed)
        return fail(&run->error, "the dispatches have no timestamps, so there is no GPU time to sum up; "
                                 "--summary=counters gives their counters");
    if (stands_alone && run->settings.criteria.first_option)
        return fail(&run->error, "the filters match no %s; --table events shows every record's name, category and time",
                    kind == SUMMARY_KERNELS ? "kernel" : "operator or GPU record");
    run->found_nothing = false;
    return true;
}

static bool gather(Run *run, unsigned kinds, Summaries *summaries) {
    const Settings *settings = &run->settings;
    bool counts = kinds == SUMMARY_BIT(SUMMARY_COUNTERS);
    Gathering gathering = {.options = {kinds, run->options->by != NULL, settings->top, settings->memory}};
    const Gatherer *gatherer = &gathering.gatherer;
    bool ok = aim_plan(run, counts ? GOAL_TABLE : GOAL_SUMMARY, counts ? TABLE_DISPATCHES : TABLE_COUNT) &&
              deliver(run, &(Delivery){.new_consumer = new_consumer, .context = &gathering}, NULL, &(OutputFacts){0}) &&
              gatherer_finish(&gathering.gatherer, summaries, &run->error);
    if (ok && (kinds & SUMMARY_BIT(settings->summary)) && !summaries->sheets[settings->summary].rows.len)
        ok = explain_no_rows(run, gatherer, settings->summary);
    if (ok && !counts && gatherer->untimed)
        run_say(run, RM_WARNING, "%llu dispatches have no timestamps, so they are in no sum of time",
                (unsigned long long)gatherer->untimed);
    gatherer_close(&gathering.gatherer);
    return ok;
}

bool summarise(Run *run, Summaries *summaries) {
    unsigned counters = run->settings.summaries & SUMMARY_BIT(SUMMARY_COUNTERS),
             times = run->settings.summaries & ~counters;
    return (!counters || gather(run, counters, summaries)) && (!times || gather(run, times, summaries));
}

void summaries_mark_stragglers(Summaries *summaries, const Findings *findings) {
    IntSet stragglers = {0};
    VEC_EACH (source, findings->by_code[FINDING_STRAGGLER].sources)
        intset_add(&stragglers, (*source)->id);
    VEC_EACH (row, summaries->sheets[SUMMARY_RANKS].rows)
        row->alarm = intset_has(&stragglers, row->source);
    VEC_EACH (usage, summaries->usages)
        usage->straggles = intset_has(&stragglers, usage->source);
    intmap_free(&stragglers);
}

static void write_page(const Run *run, const Summaries *summaries, Format format, Buf *out) {
    const RmOptions *options = run->options;
    Page page = {.said = run->report,
                 .summaries = summaries,
                 .sources = plan_count_selected(&run->plan),
                 .first = options->summary || options->baseline ? run->settings.summary : SUMMARY_RANKS,
                 .is_whole = run->settings.summaries != SUMMARY_BIT(run->settings.summary)};
    (format == FORMAT_HTML ? page_write_html : page_write_markdown)(&page, out);
}

void summaries_write(const Run *run, const Summaries *summaries, Format format, Buf *out, OutputFacts *facts) {
    const Sheet *sheet = &summaries->sheets[run->settings.summary];
    if (format == FORMAT_HTML || format == FORMAT_MARKDOWN) {
        write_page(run, summaries, format, out);
        return;
    }
    if (format == FORMAT_CSV)
        facts->columns = sheet_write_csv(sheet, !run->options->raw_text, out);
    else
        sheet_write_text(sheet, run->settings.output ? 0 : run->options->columns, out);
    facts->table = "summary";
    VEC_EACH (row, sheet->rows)
        facts->records += sheet_row_shows(row);
}
