#include "commands/baseline.h"

#include "commands/lifetime.h"
#include "commands/saved_summary.h"
#include "commands/summarise.h"
#include "discover/output_folder_files.h"
#include "discover/probe.h"
#include "formats/rocprof_compute/folder.h"

#include <stdio.h>

static bool read_profile(Baseline *baseline, Run *own) {
    Summaries summaries = {0};
    SummaryKind kind = own->settings.summary;
    bool ok = summarise(own, &summaries);
    if (ok) {
        costs_add_sheet(&baseline->costs, &summaries.sheets[kind], kind);
        run_check(own, &summaries);
    }
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (finding_kinds[code].is_warning && code != FINDING_CLOCK_DOMAINS)
            VEC_EACH (evidence, own->plan.findings.by_code[code].evidence.list)
                names_add(&baseline->doubts[code], *evidence);
    summaries_free(&summaries);
    return ok;
}

/* An output folder stands for the summary in it, if that is of the right kind. */
static const char *choose_path(Run *run) {
    const char *path = run->options->baseline;
    char header[256] = "";
    Names listed = {0};
    Buf file = {0};
    buf_printf(&file, "%s/" ARTIFACT_REPORT, path);
    if (path_is_folder(path))
        artifacts_read_list(buf_text(&file), &listed);
    file.len -= strlen(ARTIFACT_REPORT);
    buf_add_text(&file, ARTIFACT_SUMMARY);
    FILE *summary = names_count(&listed) && !output_is_stream(buf_text(&file)) ? fopen(buf_text(&file), "re") : NULL;
    if (summary && fgets(header, sizeof header, summary) && strstr(header, cost_column(run->settings.summary)))
        path = arena_copy(&run->arena, buf_str(&file)).at;
    if (summary)
        fclose(summary);
    names_free(&listed);
    buf_free(&file);
    return path;
}

/* It is read with the run's filters. What says who wrote a file is for the run's own files, unless sources are chosen.
 */
static RmOptions options_for(const Run *run, const char **path) {
    RmOptions options = *run->options;
    bool chooses_sources = options.rank || options.host;
    options.paths = (RmStrings){path, 1, 1};
    options.top = NULL;
    options.carry = (RmStrings){0};
    if (!path_is_folder(*path))
        options.include = options.exclude = (RmStrings){0};
    options.sources = chooses_sources ? options.sources : NULL;
    options.rank_from = chooses_sources ? options.rank_from : NULL;
    options.align = options.time ? options.align : NULL;
    return options;
}

/* These had their say when the summary was saved. */
static void forget_filters(Run *own) {
    own->settings.criteria.first_option = NULL;
    own->settings.align = ALIGN_NONE;
    own->rank_from_matched = true;
    rules_free(&own->rules);
    own->rules = (SourceRules){0};
}

static bool read_either(Baseline *baseline, Run *own) {
    if (!run_find_inputs(own))
        return false;
    VEC_EACH (input, own->inputs)
        if ((*input)->is_target && ((*input)->named || (*input)->is_artifact))
            return fail(&own->error, "%s: the output would replace it; write to another name", (*input)->location.path);
    compute_skip_repeats(own);
    if (!probe_inputs(own))
        return false;
    if (!inputs_are_saved_summaries(own))
        return read_profile(baseline, own);
    forget_filters(own);
    return saved_summary_read(own, &baseline->costs);
}

bool baseline_read(Baseline *baseline, Run *run) {
    const char *path = choose_path(run);
    RmOptions options = options_for(run, &path);
    RmReport report = {0};
    Run own;
    bool ok = run_open(&own, &options, &report);
    own.is_baseline = true;
    own.settings.summaries = SUMMARY_BIT(own.settings.summary);
    ok = ok && read_either(baseline, &own);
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
    compare_with_baseline(summaries, kind, &baseline->costs, run->settings.limit, &run->plan.findings);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        VEC_EACH (evidence, baseline->doubts[code].list)
            findings_add(&run->plan.findings, code, NULL, "in the baseline, %s", evidence->at);
}

void baseline_free(Baseline *baseline) {
    costs_free(&baseline->costs);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        names_free(&baseline->doubts[code]);
}
