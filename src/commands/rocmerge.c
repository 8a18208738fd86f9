/* A run from end to end: discover, probe, plan, stream, publish. */
#include "base/cpu.h"
#include "commands/baseline.h"
#include "commands/lifetime.h"
#include "commands/output_folder.h"
#include "commands/summarise.h"
#include "commands/writers.h"
#include "discover/probe.h"
#include "formats/rocprof_compute/workload.h"
#include "pipeline/deliver.h"
#include "pipeline/outcome.h"
#include "plan/share.h"
#include "report/list.h"

/* All that a run makes. All zeros is nothing. */
typedef struct {
    Output output, report;
    Workload workload;
    Artifacts artifacts;
    Baseline baseline;
    Summaries summaries;
    OutputFacts facts;
} Products;

static bool aim_at_output(Run *run) {
    const Settings *settings = &run->settings;
    Format format = settings->format;
    if (format_is_timeline(format) || format == FORMAT_FOLDER)
        return aim_plan(run, GOAL_TIMELINE, TABLE_COUNT);
    if (format == FORMAT_LIST || format == FORMAT_NONE)
        return aim_plan(run, format == FORMAT_LIST ? GOAL_LIST : GOAL_CHECK, settings->table);
    /* A summary aims for itself. */
    return settings->summaries ||
           aim_plan(run, GOAL_TABLE, format == FORMAT_COMPUTE ? TABLE_DISPATCHES : settings->table);
}

static bool prepare(Run *run, Products *products) {
    if ((run->options->baseline && !baseline_read(&products->baseline, run)) || !run_find_inputs(run))
        return false;
    return workload_prepare(&products->workload, run) && probe_inputs(run) && aim_at_output(run);
}

static Consumer *given_consumer(const Run *run, void *consumer) {
    (void)run;
    return consumer;
}

/* Reads everything, and joins the passes, for the findings alone. */
static bool check_only(Run *run) {
    return deliver(run, &(Delivery){.new_consumer = given_consumer, .context = &(Consumer){0}}, NULL,
                   &(OutputFacts){0});
}

/* An output without dispatches leaves the passes uncompared. */
static bool check_passes(Run *run) {
    TableSet written = run->plan.reads;
    bool joins = false;
    VEC_EACH (source, run->plan.sources)
        joins |= (*source)->passes > 1 && !(*source)->elsewhere;
    if (!joins || !run->settings.finds_all || (written & TABLE_BIT(TABLE_DISPATCHES)))
        return true;
    bool ok = aim_plan(run, GOAL_CHECK, run->table) && check_only(run);
    run->plan.reads = written;
    return ok;
}

/* Reads the input, and writes whatever does not depend on the findings. */
static bool stream(Run *run, Products *products) {
    const Settings *settings = &run->settings;
    Buf text = {0};
    switch (settings->format) {
    case FORMAT_LIST:
        list_write(&run->plan, &text);
        return write_text(run, &text, NULL, false, &products->output) && outcome_require_data(run);
    case FORMAT_NONE: return check_only(run);
    case FORMAT_COMPUTE: return workload_write(&products->workload, run, &products->facts);
    case FORMAT_FOLDER:
        return artifacts_write_records(&products->artifacts, run) && summarise(run, &products->summaries);
    default:
        return settings->summaries ? summarise(run, &products->summaries)
                                   : write_records(run, settings->format, settings->output, settings->gzip,
                                                   &products->output, &products->facts);
    }
}

static void judge(Run *run, Products *products, bool streamed) {
    run_check(run, &products->summaries);
    if (streamed && run->options->baseline)
        baseline_compare(&products->baseline, run, &products->summaries);
    summaries_mark_stragglers(&products->summaries, &run->plan.findings);
    outcome_say_alignment(run);
    if (run->settings.format != FORMAT_LIST)
        outcome_say_skipped(run);
    if (!run->options->share)
        outcome_say_findings(run);
}

/* Writes what tells of the findings. */
static bool present(Run *run, Products *products) {
    const Settings *settings = &run->settings;
    const char *report = run->options->report;
    OutputFacts *facts = &products->facts;
    Buf text = {0};
    facts->format = format_name(settings->format);
    facts->path = !facts->format ? NULL : settings->output ? settings->output : "-";
    if (settings->format == FORMAT_FOLDER) {
        if (!artifacts_write_reports(&products->artifacts, run, &products->summaries, facts))
            return false;
    } else if (settings->summaries) {
        summaries_write(run, &products->summaries, settings->format, &text, facts);
        if (!write_text(run, &text, settings->output, settings->gzip, &products->output))
            return false;
    }
    if (run->options->share)
        share_write_report(run, facts, &text);
    else if (report)
        report_write(&run->plan, facts, &text);
    return !report || write_text(run, &text, strcmp(report, "-") != 0 ? report : NULL, false, &products->report);
}

static bool publish(Run *run, Products *products) {
    Error *error = &run->error;
    return run_may_go_on(run, error) && output_publish(&products->output, error) &&
           workload_publish(&products->workload, error) && artifacts_publish(&products->artifacts, error) &&
           output_publish(&products->report, error);
}

static bool merge(Run *run, Products *products) {
    if (!prepare(run, products))
        return false;
    if (run->options->before_writing && !output_is_stream(run->settings.output))
        run->options->before_writing();
    bool ok = (stream(run, products) || share_has_nothing(run, &products->output)) &&
              (check_passes(run) || share_has_nothing(run, NULL));
    /* When there is nothing to write, the findings may say why. */
    if (ok || run->found_nothing)
        judge(run, products, ok);
    ok = ok && present(run, products) && publish(run, products);
    if (ok && run->settings.format != FORMAT_LIST && !run->options->share)
        outcome_say_written(run, &products->facts);
    return ok;
}

static RmStatus status_of(Run *run) {
    if (run->error.kind == ERROR_CLOSED_PIPE)
        return RM_CLOSED_PIPE;
    /* A signal also shows as an interrupted read or write. */
    if (!run_may_go_on(run, &run->error))
        return RM_CANCELLED;
    run_say(run, RM_ERROR, "%s", run->error.text);
    return run->error.kind == ERROR_USAGE ? RM_USAGE : RM_FAILED;
}

static void products_free(Products *products) {
    output_close(&products->output);
    output_close(&products->report);
    workload_close(&products->workload);
    artifacts_close(&products->artifacts);
    baseline_free(&products->baseline);
    summaries_free(&products->summaries);
}

RmReport rm_run(const RmOptions *options) {
    RmReport report = {0};
    Products products = {0};
    Run run;
    bool ok = run_open(&run, options, &report) && merge(&run, &products);
    const Findings *findings = &run.plan.findings;
    bool in_doubt = finding_is_raised(&findings->by_code[FINDING_DROPPED_DATA]) ||
                    (run.settings.checks && findings_count_warnings(findings));
    report.status = !ok ? status_of(&run) : in_doubt ? RM_DONE_IN_DOUBT : RM_DONE;
    products_free(&products);
    run_close(&run);
    return report;
}

void rm_report_free(RmReport *report) {
    VEC_EACH (message, report->messages)
        free(message->text);
    vec_free(&report->messages);
    free(report->written);
    free(report->also);
}

const char *rm_features(void) {
    return cpu_has_avx2() ? "AVX2, " GZIP_LIBRARY : "portable scanners, " GZIP_LIBRARY;
}
