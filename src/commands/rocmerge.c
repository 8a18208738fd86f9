/* A run from end to end: discover, probe, plan, stream, publish. */
#include "base/cpu.h"
#include "commands/baseline.h"
#include "commands/commands.h"
#include "commands/summarise.h"
#include "discover/discover.h"
#include "formats/rocprof_compute/workload.h"
#include "pipeline/merge.h"
#include "report/run_report.h"

/* All that a run makes. All zeros is nothing. */
typedef struct {
    Output output, report;
    Workload workload;
    Artifacts artifacts;
    Baseline baseline;
    Summaries summaries;
    OutputFacts facts;
} Products;

static Request request_for(const Settings *settings) {
    switch (settings->format->kind) {
    case OUTPUT_TIMELINE: return (Request){.goal = GOAL_TIMELINE, .table = TABLE_COUNT};
    case OUTPUT_DATABASE: return (Request){.goal = GOAL_DATABASE, .table = TABLE_COUNT};
    case OUTPUT_LIST: return (Request){.goal = GOAL_LIST, .table = settings->table};
    case OUTPUT_NONE: return (Request){.goal = GOAL_CHECK, .table = settings->table};
    case OUTPUT_WORKLOAD: return (Request){.goal = GOAL_TABLE, .table = TABLE_DISPATCHES, .with_markers = true};
    default:
        return settings->summaries ? summaries_request(settings)
                                   : (Request){.goal = GOAL_TABLE, .table = settings->table};
    }
}

static bool prepare(Merge *merge, Products *products) {
    if ((merge->run.options->baseline && !baseline_read(&products->baseline, merge)) || !merge_find_inputs(merge))
        return false;
    return workload_prepare(&products->workload, merge) && probe_inputs(&merge->run, &merge->profile) &&
           merge_plan(merge, request_for(&merge->run.settings));
}

static Consumer *given_consumer(const Selection *selection, void *consumer) {
    (void)selection;
    return consumer;
}

/* Leaves `output` finished but not published, and frees the text. */
static bool write_text(Merge *merge, Buf *text, const char *path, Compression compression, Output *output) {
    bool ok = output_fill(output, path, compression, buf_str(text), &merge->run.error);
    buf_free(text);
    return ok;
}

static bool write_records(Merge *merge, Products *products) {
    const Settings *settings = &merge->run.settings;
    Destination file = {&merge->plan.main, .format = settings->format, .output = &products->output,
                        .path = settings->output, .compression = settings->compression};
    bool ok = merge_deliver(merge, &file, 1);
    products->facts.records = file.records;
    products->facts.columns = file.columns;
    products->facts.table = settings->format->kind == OUTPUT_TABLE ? table_info[merge->plan.main.table].name : NULL;
    return ok;
}

/* Under --share, a task that has nothing to write has not failed. Returns true for one, and closes any `output`. */
static bool share_has_nothing(Merge *merge, Output *output) {
    if (!merge->found_nothing || !merge->run.settings.tasks)
        return false;
    if (output)
        output_close(output);
    merge->found_nothing = false;
    merge->run.error.kind = ERROR_NONE;
    return true;
}

static void free_idler(Consumer *consumer) {
    free(consumer);
}

static Consumer *new_idler(const Selection *selection, unsigned variant) {
    Consumer *consumer = mem_new(1, sizeof *consumer);
    (void)selection, (void)variant;
    consumer->free = free_idler;
    return consumer;
}

static const Division *divide_check(const Plan *plan, unsigned variant) {
    static const Division division = {.open = new_idler};
    (void)plan, (void)variant;
    return &division;
}

/* Reads everything, and joins the passes, for the findings alone. */
static bool check_only(Merge *merge) {
    return merge_deliver(merge,
                         &(Destination){&merge->plan.main, given_consumer, &(Consumer){0}, .divide = divide_check}, 1);
}

/* An output without dispatches does not join the passes, so a check needs one more reading to compare them. */
static bool check_passes(Merge *merge) {
    TableSet written = merge->plan.main.reads;
    bool joins = false;
    FOR_EACH (source, merge->plan.sources)
        joins |= source->passes > 1 && !source->elsewhere;
    if (!joins || !merge->run.settings.finds_all || (written & TABLE_BIT(TABLE_DISPATCHES)))
        return true;
    bool ok = merge_plan(merge, (Request){.goal = GOAL_CHECK, .table = merge->plan.request.table}) && check_only(merge);
    merge->plan.main.reads = written;
    return ok;
}

/* Reads the input, and writes whatever does not depend on the findings. */
static bool stream(Merge *merge, Products *products) {
    const Settings *settings = &merge->run.settings;
    Buf text = {0};
    switch (settings->format->kind) {
    case OUTPUT_LIST:
        list_write(&merge->plan, &text);
        return write_text(merge, &text, NULL, COMPRESSION_NONE, &products->output) &&
               merge_require_data(merge, &merge->plan.main);
    case OUTPUT_NONE: return check_only(merge);
    case OUTPUT_WORKLOAD: return workload_write(&products->workload, merge, &products->facts);
    case OUTPUT_FOLDER: return artifacts_write_records(&products->artifacts, merge, &products->summaries);
    default:
        return settings->summaries ? summarise(merge, &products->summaries, NULL, 0) : write_records(merge, products);
    }
}

static void judge(Merge *merge, Products *products, bool streamed) {
    mem_give_back();
    merge_check(merge, &products->summaries);
    if (streamed && merge->run.options->baseline)
        baseline_compare(&products->baseline, merge, &products->summaries);
    summaries_mark_stragglers(&products->summaries, &merge->plan.findings);
    say_alignment(merge);
    if (merge->run.settings.format->kind != OUTPUT_LIST)
        say_skipped(merge);
    if (!merge->run.options->share)
        say_findings(merge);
}

/* Writes the outputs that include the findings: summaries, pages and reports. */
static bool present(Merge *merge, Products *products) {
    const Settings *settings = &merge->run.settings;
    const char *report = merge->run.options->report;
    OutputFacts *facts = &products->facts;
    Buf text = {0};
    facts->format = settings->format->name;
    facts->path = !facts->format ? NULL : settings->output ? settings->output : "-";
    if (settings->format->kind == OUTPUT_FOLDER) {
        if (!artifacts_write_reports(&products->artifacts, merge, &products->summaries, facts))
            return false;
    } else if (settings->summaries) {
        summaries_write(merge, &products->summaries, settings->format, &text, facts);
        if (!write_text(merge, &text, settings->output, settings->compression, &products->output))
            return false;
    }
    if (report)
        report_write(&merge->plan, facts, &text);
    return !report ||
           write_text(merge, &text, strcmp(report, "-") != 0 ? report : NULL, COMPRESSION_NONE, &products->report);
}

static bool publish(Merge *merge, Products *products) {
    Error *error = &merge->run.error;
    if (merge->run.options->divider)
        merge->run.options->divider->call_roll(&merge->run);
    return run_may_go_on(&merge->run, error) && output_publish(&products->output, error) &&
           workload_publish(&products->workload, error) && artifacts_publish(&products->artifacts, error) &&
           output_publish(&products->report, error);
}

static bool make_products(Merge *merge, Products *products) {
    if (!prepare(merge, products))
        return false;
    if (merge->run.options->before_writing && !output_is_stream(merge->run.settings.output))
        merge->run.options->before_writing();
    bool ok = (stream(merge, products) || share_has_nothing(merge, &products->output)) &&
              (check_passes(merge) || share_has_nothing(merge, NULL));
    ok = ok && merge_look_again(merge);
    /* When there is nothing to write, the findings are still reported, since they may say why. */
    if (ok || merge->found_nothing)
        judge(merge, products, ok);
    ok = ok && present(merge, products) && publish(merge, products);
    if (ok && merge->run.settings.format->kind != OUTPUT_LIST && !merge->run.options->share)
        say_written(merge, &products->facts);
    return ok;
}

static RmStatus status_of(Merge *merge) {
    if (merge->run.error.kind == ERROR_CLOSED_PIPE)
        return RM_CLOSED_PIPE;
    /* A signal also shows as an interrupted read or write. */
    if (!run_may_go_on(&merge->run, &merge->run.error))
        return RM_CANCELLED;
    run_say(&merge->run, RM_ERROR, "%s", merge->run.error.text);
    return merge->run.error.kind == ERROR_USAGE ? RM_USAGE : RM_FAILED;
}

static void products_free(Products *products) {
    output_close(&products->output);
    output_close(&products->report);
    workload_close(&products->workload);
    artifacts_close(&products->artifacts);
    baseline_free(&products->baseline);
    summaries_free(&products->summaries);
}

/* Whether the run looked for steps, and found none. */
static bool lacks_steps(const Merge *merge, const Summaries *summaries) {
    bool lacks = summaries->waiting && !merge->run.error.kind;
    for (size_t id = 0; lacks && id < merge->plan.sources.len; id++)
        lacks = !summaries->waiting[id].steps;
    return lacks;
}

RmReport rm_run(const RmOptions *options) {
    RmReport report = {0};
    Products products = {0};
    Merge merge;
    bool ok = merge_open(&merge, options, &report) && make_products(&merge, &products);
    const Findings *findings = &merge.plan.findings;
    bool in_doubt = finding_is_raised(&findings->by_code[FINDING_DROPPED_DATA]) ||
                    (merge.run.settings.checks && findings_count_warnings(findings));
    report.status = !ok ? status_of(&merge) : in_doubt ? RM_DONE_IN_DOUBT : RM_DONE;
    say_nearest_names(&merge, lacks_steps(&merge, &products.summaries));
    products_free(&products);
    merge_close(&merge);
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
    static const char *const features[VECTORS_COUNT] = {[VECTORS_NONE] = "portable scanners, " GZIP_LIBRARY,
                                                        [VECTORS_NEON] = "NEON, " GZIP_LIBRARY,
                                                        [VECTORS_AVX2] = "AVX2, " GZIP_LIBRARY,
                                                        [VECTORS_AVX512] = "AVX-512, AVX2, " GZIP_LIBRARY};
    return features[cpu_vectors()];
}
