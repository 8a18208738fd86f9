/* The steps that every run takes, a baseline's too. */
#include "checks/checks.h"
#include "commands/commands.h"
#include "discover/discover.h"
#include "options/usage.h"
#include "plan/planner.h"
#include "reading/full_scan.h"

#include <jansson.h>

/* To look for a straggler, each file keeps its first collectives. The files share MOST_COLLECTIVES, within the other
 * two bounds. Those of --collective are not among them, so with it only a full analysis looks. */
#define MOST_COLLECTIVES ((size_t)1 << 17)
#define MOST_OF_FILE 2048
#define FEWEST_OF_FILE 32

static size_t count_batches(const Merge *merge) {
    return merge->run.batches ? 2 * (size_t)merge->run.settings.threads : 0;
}

bool merge_open(Merge *merge, const RmOptions *options, RmReport *report) {
    *merge = (Merge){.run = {.options = options, .report = report},
                     .profile.layouts.lock = LOCK_INIT,
                     .plan = {.settings = &merge->run.settings, .profile = &merge->profile},
                     .joins_by_sorting = options->always_sort};
    if (!settings_parse(&merge->run.settings, options, &merge->run.error) ||
        !usage_check(&merge->run.settings, options, &merge->run.error))
        return false;
    merge->run.settings.format = options->previews ? &list_output : merge->run.settings.format;
    merge->run.batches = mem_new(2 * (size_t)merge->run.settings.threads, sizeof *merge->run.batches);
    return true;
}

bool merge_find_inputs(Merge *merge) {
    /* Under --carry, the tasks have already applied --sources. */
    bool ok = merge->run.options->carry.len
                  ? carry_read(&merge->run, &merge->profile)
                  : !merge->run.options->sources || sources_file_read(&merge->run, &merge->profile);
    if (!ok || !discover(&merge->run, &merge->profile))
        return false;
    artifacts_mark_inputs(&merge->run, &merge->profile);
    size_t share = MOST_COLLECTIVES / MAX(merge->profile.inputs.len, 1);
    bool looks = (merge->run.settings.finds_all || merge->run.settings.summaries) && !merge->run.settings.is_baseline &&
                 !merge->run.options->collectives.len;
    for (size_t i = 0; looks && i < count_batches(merge); i++)
        merge->run.batches[i].most_collectives = MAX(MIN(share, MOST_OF_FILE), FEWEST_OF_FILE);
    return true;
}

bool merge_look_again(Merge *merge) {
    return !full_scan_is_needed(&merge->profile) || full_scan_run(&merge->run, &merge->profile);
}

void merge_check(Merge *merge, const Summaries *summaries) {
    const RmOptions *options = merge->run.options;
    bool is_filtered = options->rank || options->host || merge->run.settings.criteria.first_option;
    checks_run(&merge->plan, &merge->plan.findings,
               (CheckOptions){.compares_times = settings_compare_times(&merge->run.settings),
                              .waiting = is_filtered ? NULL : summaries->waiting,
                              .slow_steps = is_filtered ? NULL : &summaries->slow_steps,
                              .requires_gpu = options->require_gpu,
                              .stacks_passes = merge->run.settings.passes == PASSES_STACK || options->native});
    carry_findings(&merge->plan);
}

void merge_close(Merge *merge) {
    for (size_t i = 0; i < count_batches(merge); i++)
        batch_free(&merge->run.batches[i]);
    free(merge->run.batches);
    filter_free(&merge->filter);
    names_free(&merge->notes);
    plan_free(&merge->plan);
    FOR_EACH (input, merge->profile.inputs)
        input_free(input);
    vec_free(&merge->profile.inputs);
    FOR_EACH (input, merge->profile.carried)
        input_free(input);
    vec_free(&merge->profile.carried);
    json_decref(merge->profile.reports);
    names_free(&merge->plan.deferred);
    rules_free(&merge->profile.rules);
    names_free(&merge->profile.workloads);
    vec_free(&merge->profile.workload_hosts);
    layouts_free(&merge->profile.layouts);
    FOR_EACH (listing, merge->profile.listings) {
        names_free(&listing->paths);
        vec_free(&listing->files);
    }
    vec_free(&merge->profile.listings);
    spill_free(&merge->profile.spill);
    arena_free(&merge->profile.arena);
    settings_free(&merge->run.settings);
}
