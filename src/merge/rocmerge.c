/* A run from end to end: discover, probe, plan, stream, publish. */
#include "analyze/checks.h"
#include "base/cpu.h"
#include "merge/compute.h"
#include "merge/deliver.h"
#include "merge/discover.h"
#include "merge/outcome.h"
#include "merge/planner.h"
#include "merge/probe.h"
#include "merge/sources_file.h"
#include "merge/stats.h"
#include "write/chrome_writer.h"
#include "write/csv_writer.h"
#include "write/list.h"
#include "write/perfetto_writer.h"

static Sink *new_writer(const Run *run, void *context) {
    const RmOptions *options = run->options;
    if (run->settings.format == FORMAT_JSON)
        return run->settings.perfetto ? perfetto_writer_new(&run->plan) : chrome_writer_new(&run->plan);
    if (run->plan.table == TABLE_STATS && !options->native)
        return stats_sink_new(context);
    return csv_writer_new(&run->plan, (CsvOptions){.native = options->native,
                                                   .guard = !options->raw_text,
                                                   .with_pass = run->settings.passes == PASSES_STACK});
}

static bool write_output(Run *run, Output *output, OutputFacts *facts) {
    const Settings *settings = &run->settings;
    bool ok = deliver(run, &(Delivery){settings->output, settings->gzip, new_writer, run}, output, facts);
    facts->path = settings->output ? settings->output : "-";
    facts->format = settings->perfetto ? "perfetto" : settings->format == FORMAT_JSON ? "json" : "csv";
    facts->table = settings->format == FORMAT_JSON ? NULL : table_info[run->plan.table].name;
    return ok;
}

static Sink *given_sink(const Run *run, void *sink) {
    (void)run;
    return sink;
}

/* Reads everything, and joins the passes, for the findings alone. */
static bool check_only(Run *run) {
    return deliver(run, &(Delivery){.new_sink = given_sink, .context = &(Sink){0}}, NULL, &(OutputFacts){0});
}

/* An output without dispatches leaves the passes uncompared. */
static bool needs_check_of_passes(const Run *run) {
    bool joins = false;
    VEC_EACH (source, run->plan.sources)
        joins |= (*source)->passes > 1;
    return joins && (run->options->check || run->options->report) && !(run->plan.reads & TABLE_BIT(TABLE_DISPATCHES));
}

static bool put_text(Run *run, Output *output, const char *path, Buf *text) {
    bool ok = output_open(output, path && strcmp(path, "-") != 0 ? path : NULL, false, &run->error) &&
              output_put(output, buf_str(text), &run->error) && output_finish(output, &run->error);
    buf_free(text);
    return ok;
}

static bool merge(Run *run, Output *output, Workload *workload, Output *report) {
    const RmOptions *options = run->options;
    OutputFacts facts = {0};
    Buf text = {0};
    if ((options->sources && !sources_file_read(run)) || !discover(run) || !workload_prepare(workload, run) ||
        !probe_inputs(run) || !settle_plan(run))
        return false;
    if (options->before_writing && !output_is_stream(run->settings.output))
        options->before_writing();
    bool ok = true, lists = run->settings.format == FORMAT_LIST;
    if (lists) {
        list_write(&run->plan, &text);
        ok = put_text(run, output, NULL, &text) && outcome_require_data(run);
    } else if (run->settings.format == FORMAT_COMPUTE) {
        ok = workload_write(workload, run, &facts);
    } else {
        ok = run->only_checks ? check_only(run) : write_output(run, output, &facts);
    }
    if (ok && needs_check_of_passes(run)) {
        TableSet written = run->plan.reads;
        run->only_checks = true;
        ok = settle_plan(run) && check_only(run);
        run->plan.reads = written;
    }
    /* When there is nothing to write, the findings may say why. */
    if (!ok && !run->found_nothing)
        return false;
    checks_run(&run->plan, (CheckOptions){.compares_times = settings_compare_times(&run->settings),
                                          .requires_gpu = options->require_gpu,
                                          .stacks_passes = run->settings.passes == PASSES_STACK || options->native});
    outcome_say_alignment(run);
    if (!lists)
        outcome_say_skipped(run);
    outcome_say_findings(run);
    if (ok && options->report) {
        report_write(&run->plan, &facts, &text);
        ok = put_text(run, report, options->report, &text);
    }
    ok = ok && run_may_go_on(run, &run->error) && output_publish(output, &run->error) &&
         workload_publish(workload, &run->error) && output_publish(report, &run->error);
    if (ok && !lists)
        outcome_say_written(run, &facts);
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

static void run_free(Run *run) {
    for (size_t i = 0; run->batches && i < 2 * (size_t)run->settings.threads; i++)
        batch_free(&run->batches[i]);
    free(run->batches);
    plan_free(&run->plan);
    VEC_EACH (input, run->inputs)
        input_free(*input);
    vec_free(&run->inputs);
    vec_free(&run->rules);
    names_free(&run->workloads);
    layouts_free(&run->layouts);
    spill_free(&run->spill);
    arena_free(&run->arena);
    settings_free(&run->settings);
}

RmReport rm_run(const RmOptions *options) {
    RmReport report = {0};
    Run run = {.options = options, .report = &report, .layouts.lock = LOCK_INIT, .out_of_step = options->always_sort};
    Output output = {0}, report_file = {0};
    Workload workload = {0};
    bool ok = settings_parse(&run.settings, options, &run.error);
    if (ok) {
        run.batches = mem_new(2 * (size_t)run.settings.threads, sizeof *run.batches);
        run.only_checks = run.settings.format == FORMAT_NONE;
        ok = merge(&run, &output, &workload, &report_file);
    }
    const Findings *findings = &run.plan.findings;
    bool in_doubt = finding_is_raised(&findings->by_code[FINDING_DROPPED_DATA]) ||
                    (options->check && findings_count_warnings(findings));
    report.status = !ok ? status_of(&run) : in_doubt ? RM_DONE_IN_DOUBT : RM_DONE;
    output_close(&output);
    output_close(&report_file);
    workload_close(&workload);
    run_free(&run);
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
