#include "commands/baseline.h"

#include "commands/commands.h"
#include "commands/summarise.h"
#include "discover/discover.h"
#include "model/file_names.h"

static bool read_profile(Baseline *baseline, Merge *own, bool takes_warnings) {
    EarlierRun *earlier = &baseline->run;
    summaries_free(&earlier->summaries);
    *earlier = (EarlierRun){.knows_ahead = true};
    if (!merge_plan(own, summaries_request(&own->run.settings)) || !summarise(own, &earlier->summaries, NULL, 0) ||
        (takes_warnings && !merge_look_again(own)))
        return false;
    FOR_EACH (source, own->plan.sources)
        if (source->selected)
            sources_add(&earlier->sources, source->who.rank, source->id);
    if (takes_warnings)
        merge_check(own, &earlier->summaries);
    for (FindingCode code = 0; takes_warnings && code < FINDING_COUNT; code++)
        if (finding_kinds[code].is_warning && code != FINDING_CLOCK_DOMAINS)
            FOR_EACH (evidence, own->plan.findings.by_code[code].evidence.list)
                names_add(&baseline->warnings[code], evidence);
    return true;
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

/* A saved summary is all that is known of its run. */
static bool check_saved(Merge *own, SavedHeader header) {
    const Settings *settings = &own->run.settings;
    const char *path = own->run.options->paths.at[0];
    if (settings_need_of_baseline(settings) != SUMMARY_BIT(settings->summary))
        return fail(&own->run.error, "%s: %s needs more than one saved summary; give a profile, or what -o DIR/ wrote",
                    path,
                    settings->slowdown_limit != NO_LIMIT ? "--max-slowdown" : "--max-regression, which gates kernels,");
    if (header.kind == settings->summary && !saved_header_suits(header, header.kind, settings))
        return fail(&own->run.error, "%s: it was saved %s --by source, so it cannot be compared %s", path,
                    header.has_sources ? "with" : "without", header.has_sources ? "without" : "with it");
    return true;
}

/* --rank also chooses among the rows of a saved summary that tell their ranks. */
static void keep_ranks(Sheet *sheet, const Settings *settings) {
    size_t kept = 0;
    FOR_EACH (row, sheet->rows) {
        Str rank = sheet_cell(sheet, &row, column_for(ROLE_SOURCE_RANK).name);
        if (!settings->options->rank || !rank.len || ranges_have(&settings->ranks, int_or(rank, -1)))
            sheet->rows.at[kept++] = row;
    }
    sheet->rows.len = kept;
}

static bool read_either(Baseline *baseline, Merge *own) {
    SummaryKind kind = own->run.settings.summary;
    Sheet *sheet = &baseline->run.summaries.sheets[kind];
    if (!merge_find_inputs(own))
        return false;
    FOR_EACH (input, own->profile.inputs)
        if (input->is_target && (input->named || input->is_artifact))
            return fail(&own->run.error, "%s: the output would replace it; write to another name",
                        input->location.path);
    FolderUse use = saved_folder_read(own, &baseline->run);
    if (use == FOLDER_IS_READ || use == FOLDER_FAILED)
        return use == FOLDER_IS_READ;
    const Input *only = own->profile.inputs.len == 1 ? own->profile.inputs.at[0] : NULL;
    SavedHeader header = only ? saved_header_of(only->location) : (SavedHeader){.kind = SUMMARY_COUNT};
    /* Profilers write stats like the summary of kernels, so those two go through the reader of their tables. */
    bool may_be_stats = kind == SUMMARY_KERNELS || kind == SUMMARY_OPS,
         looks_like_stats = header.kind == SUMMARY_KERNELS || header.has_domains;
    baseline->run.maybe_cut = SUMMARY_BIT(kind);
    if (only && header.kind == kind && !may_be_stats) {
        bool ok = check_saved(own, header) && saved_sheet_read(only->location, kind, sheet, &own->run.error);
        keep_ranks(sheet, &own->run.settings);
        return ok;
    }
    bool is_profilers = only && looks_like_stats && (may_be_stats || file_name_parse(only->name).is_profile);
    if (only && header.kind != SUMMARY_COUNT && header.kind != kind && !is_profilers)
        return refuse_other_kind(only->location.path, kind, &own->run.error);
    if (!probe_inputs(&own->run, &own->profile))
        return false;
    if (!may_be_stats || !inputs_are_saved_summaries(own))
        return read_profile(baseline, own, use != FOLDER_PREFERS_RECORDS);
    forget_filters(own);
    return check_saved(own, header) && saved_summary_read(own, sheet);
}

bool baseline_read(Baseline *baseline, Merge *merge) {
    const char *path = merge->run.options->baseline;
    RmOptions options = options_for(merge, &path);
    RmReport report = {0};
    Merge own;
    bool ok = merge_open(&own, &options, &report);
    own.run.settings.is_baseline = true;
    own.run.settings.shown = SUMMARY_BIT(own.run.settings.summary);
    own.run.settings.summaries = settings_compared(&own.run.settings);
    own.run.settings.is_page = false;
    ok = ok && read_either(baseline, &own);
    if (!ok)
        error_set(&merge->run.error, own.run.error.kind, "%s (in --baseline)", own.run.error.text);
    merge->found_nothing = !ok && own.found_nothing;
    VEC_EACH (message, report.messages)
        run_say(&merge->run, message->level, "in the baseline, %s", message->text);
    merge_close(&own);
    rm_report_free(&report);
    return ok;
}

void baseline_compare(const Baseline *baseline, Merge *merge, Summaries *summaries) {
    compare_with_baseline(&merge->run, &merge->plan, summaries, &baseline->run);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        VEC_EACH (evidence, baseline->warnings[code].list)
            findings_add(&merge->plan.findings, code, NULL, "in the baseline, %s", evidence->at);
}

void baseline_free(Baseline *baseline) {
    summaries_free(&baseline->run.summaries);
    names_free(&baseline->run.sources);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        names_free(&baseline->warnings[code]);
}
