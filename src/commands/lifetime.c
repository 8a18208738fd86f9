#include "commands/lifetime.h"

#include "checks/checks.h"
#include "discover/discover.h"
#include "discover/output_folder_files.h"
#include "discover/sources_file.h"
#include "plan/carry.h"
#include "plan/planner.h"
#include "run/usage.h"

#include <jansson.h>

/* To look for a straggler, each file keeps its first collectives: its share of the most, within these bounds. */
#define MOST_COLLECTIVES ((size_t)1 << 17)
#define MOST_OF_FILE 2048
#define FEWEST_OF_FILE 32

static size_t count_batches(const Run *run) {
    return run->batches ? 2 * (size_t)run->settings.threads : 0;
}

bool run_open(Run *run, const RmOptions *options, RmReport *report) {
    *run = (Run){
        .options = options, .report = report, .layouts.lock = LOCK_INIT, .joins_by_sorting = options->always_sort};
    if (!settings_parse(&run->settings, options, &run->error) || !usage_check(&run->settings, options, &run->error))
        return false;
    run->settings.format = options->previews ? FORMAT_LIST : run->settings.format;
    run->batches = mem_new(2 * (size_t)run->settings.threads, sizeof *run->batches);
    return true;
}

bool run_find_inputs(Run *run) {
    /* The shares have had --sources already. */
    bool ok = run->options->carry.len ? carry_read(run) : !run->options->sources || sources_file_read(run);
    if (!ok || !discover(run))
        return false;
    artifacts_mark_inputs(run);
    size_t share = MOST_COLLECTIVES / MAX(run->inputs.len, 1);
    bool looks = (run->settings.finds_all || run->settings.summaries) && !run->is_baseline;
    for (size_t i = 0; looks && i < count_batches(run); i++)
        run->batches[i].most_collectives = MAX(MIN(share, MOST_OF_FILE), FEWEST_OF_FILE);
    return true;
}

void run_check(Run *run, const Summaries *summaries) {
    const RmOptions *options = run->options;
    bool is_filtered = options->rank || options->host || run->settings.criteria.first_option;
    checks_run(&run->plan, (CheckOptions){.compares_times = settings_compare_times(&run->settings),
                                          .waiting = is_filtered ? NULL : summaries->waiting,
                                          .requires_gpu = options->require_gpu,
                                          .stacks_passes = run->settings.passes == PASSES_STACK || options->native});
    carry_findings(run);
}

void run_close(Run *run) {
    for (size_t i = 0; i < count_batches(run); i++)
        batch_free(&run->batches[i]);
    free(run->batches);
    plan_free(&run->plan);
    VEC_EACH (input, run->inputs)
        input_free(*input);
    vec_free(&run->inputs);
    VEC_EACH (input, run->carried)
        input_free(*input);
    vec_free(&run->carried);
    json_decref(run->plan.carried);
    names_free(&run->deferred);
    rules_free(&run->rules);
    names_free(&run->workloads);
    layouts_free(&run->layouts);
    spill_free(&run->spill);
    arena_free(&run->arena);
    settings_free(&run->settings);
}
