#include "commands/baseline.h"

#include "commands/commands.h"
#include "commands/summarise.h"
#include "discover/discover.h"
#include "model/file_names.h"

static bool read_profile(Baseline *baseline, Merge *own) {
    Summaries summaries = {0};
    SummaryKind kind = own->run.settings.summary;
    bool ok = merge_plan(own, summaries_request(&own->run.settings)) && summarise(own, &summaries, NULL, 0);
    if (ok) {
        costs_add_sheet(&baseline->costs, &summaries.sheets[kind]);
        merge_check(own, &summaries);
    }
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (finding_kinds[code].is_warning && code != FINDING_CLOCK_DOMAINS)
            FOR_EACH (evidence, own->plan.findings.by_code[code].evidence.list)
                names_add(&baseline->warnings[code], evidence);
    summaries_free(&summaries);
    return ok;
}

/* The report of the output folder that holds all the input, or NULL. An archive may have folders around it. */
static const Input *find_report(const Profile *profile) {
    const Input *report = NULL;
    FOR_EACH (input, profile->inputs)
        if (input_is_report(input) && !input->named && !input->facts.is_clutter &&
            (!report || path_folder(input->name).len < path_folder(report->name).len))
            report = input;
    Str folder = report ? str_head(report->name, report->name.len - path_base(report->name).len) : STR("");
    FOR_EACH (input, profile->inputs)
        if (!input->facts.skipped && file_name_parse(input->name).is_data &&
            !str_eq(str_head(input->name, MIN(folder.len, input->name.len)), folder))
            return NULL;
    return report;
}

/* An output folder stands for the summary in it, if that is of the right kind. */
static Input *find_summary(const Merge *own) {
    const Input *report = find_report(&own->profile);
    Input *summary = NULL;
    Names listed = {0};
    Buf header = {0};
    if (report)
        artifacts_read_list(report->location, &listed);
    FOR_EACH (input, own->profile.inputs)
        if (!summary && names_count(&listed) && str_is(file_base(input->name), ARTIFACT_SUMMARY) &&
            input->location.size && str_eq(path_folder(input->name), path_folder(report->name)))
            summary = input;
    if (summary)
        location_read_content(summary->location, 256, &header, &(Error){0});
    size_t length = strcspn(buf_text(&header), "\n");
    bool fits = str_contains(str_head(buf_str(&header), length), summary_kinds[own->run.settings.summary]->cost_column);
    names_free(&listed);
    buf_free(&header);
    return fits ? summary : NULL;
}

/* Leaves the summary as the only input, as if it had been named. */
static void keep_only(Inputs *inputs, Input *summary) {
    FOR_EACH (input, *inputs)
        if (input != summary)
            input_free(input);
    input_skip(summary, NULL, false);
    summary->named = true;
    inputs->at[0] = summary;
    inputs->len = 1;
}

/* A baseline is read with the run's filters. --sources and --rank-from describe the run's own files, so they apply to
 * it only where --rank or --host needs them. */
static RmOptions options_for(const Merge *merge, const char **path) {
    RmOptions options = *merge->run.options;
    bool chooses_sources = options.rank || options.host;
    options.paths = (RmStrings){path, 1, 1};
    options.top = NULL;
    options.carry = (RmStrings){0};
    options.sources = chooses_sources ? options.sources : NULL;
    options.rank_from = chooses_sources ? options.rank_from : NULL;
    options.align = options.time ? options.align : NULL;
    return options;
}

/* Filters and alignment do not apply to a saved summary: they were applied before it was saved. */
static void forget_filters(Merge *own) {
    own->run.settings.criteria.first_option = NULL;
    own->run.settings.align = ALIGN_NONE;
    own->plan.rank_from_matched = true;
    rules_free(&own->profile.rules);
    own->profile.rules = (SourceRules){0};
}

static bool read_either(Baseline *baseline, Merge *own) {
    if (!merge_find_inputs(own))
        return false;
    Input *summary = find_summary(own);
    if (summary)
        keep_only(&own->profile.inputs, summary);
    FOR_EACH (input, own->profile.inputs)
        if (input->is_target && (input->named || input->is_artifact))
            return fail(&own->run.error, "%s: the output would replace it; write to another name",
                        input->location.path);
    if (!probe_inputs(&own->run, &own->profile))
        return false;
    if (!inputs_are_saved_summaries(own))
        return read_profile(baseline, own);
    forget_filters(own);
    return saved_summary_read(own, &baseline->costs);
}

bool baseline_read(Baseline *baseline, Merge *merge) {
    const char *path = merge->run.options->baseline;
    RmOptions options = options_for(merge, &path);
    RmReport report = {0};
    Merge own;
    bool ok = merge_open(&own, &options, &report);
    own.run.settings.is_baseline = true;
    own.run.settings.summaries = SUMMARY_BIT(own.run.settings.summary);
    ok = ok && read_either(baseline, &own);
    if (!ok)
        error_set(&merge->run.error, own.run.error.kind, "%s (in --baseline)", own.run.error.text);
    VEC_EACH (message, report.messages)
        run_say(&merge->run, message->level, "in the baseline, %s", message->text);
    merge_close(&own);
    rm_report_free(&report);
    return ok;
}

void baseline_compare(const Baseline *baseline, Merge *merge, Summaries *summaries) {
    SummaryKind kind = merge->run.settings.summary;
    compare_with_baseline(summaries, kind, &baseline->costs, merge->run.settings.limit, &merge->plan.findings);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        VEC_EACH (evidence, baseline->warnings[code].list)
            findings_add(&merge->plan.findings, code, NULL, "in the baseline, %s", evidence->at);
}

void baseline_free(Baseline *baseline) {
    costs_free(&baseline->costs);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        names_free(&baseline->warnings[code]);
}
