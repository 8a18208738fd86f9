#include "pipeline/deliver.h"

#include "pipeline/align.h"
#include "pipeline/lookahead.h"
#include "pipeline/outcome.h"
#include "pipeline/pipeline.h"
#include "plan/planner.h"
#include "plan/processes.h"
#include "plan/share.h"
#include "reading/full_scan.h"

static bool settle_plan(Run *run) {
    do {
        if (!full_scan_run(run) || !plan_build(run))
            return false;
    } while (full_scan_is_needed(run));
    return true;
}

bool aim_plan(Run *run, Goal goal, Table table) {
    bool is_aimed = run->goal == goal && run->table == table && run->plan.inputs;
    run->goal = goal;
    run->table = table;
    if (run->settings.tasks && !run->dealt) {
        if (!settle_plan(run))
            return false;
        share_deal(run);
    }
    return is_aimed || settle_plan(run);
}

static bool stream_once(Run *run, const Delivery *delivery, Output *output, OutputFacts *facts) {
    if (!outcome_require_data(run) || !regroup_files(run) || !align_sources(run) ||
        (output && !output_open(output, delivery->path, delivery->gzip, &run->error)))
        return false;
    Consumer *consumer = delivery->new_consumer(run, delivery->context);
    Filter filter = {0};
    bool filters = run->settings.criteria.first_option && run->goal != GOAL_CHECK;
    bool ok = !filters || lookahead(run, &filter, consumer->takes_events);
    consumer->window = filters ? filter_window(&filter) : ALL_TIME;
    consumer->is_filtered = filters;
    ok = ok && pipeline_run(run, consumer, filters ? &filter : NULL, output);
    if (ok && !sources_hold(&run->plan))
        ok = fail_as(&run->error, ERROR_REPLAN, "files of one rank repeat a profiler step");
    ok = ok && (consumer->records || run->goal == GOAL_CHECK || outcome_explain_no_records(run));
    filter_free(&filter);
    facts->records = consumer->records;
    facts->columns = consumer->columns;
    if (consumer->free)
        consumer->free(consumer);
    return ok;
}

/* Streams on the plan's guesses. If the input contradicts one, the output is discarded and the plan is made again, from
 * facts. What goes to a pipe cannot be discarded, so a run without output comes first. */
bool deliver(Run *run, const Delivery *delivery, Output *output, OutputFacts *facts) {
    bool to_pipe = output && output_is_stream(delivery->path);
    while (!stream_once(run, delivery, to_pipe ? NULL : output, facts)) {
        if (run->error.kind != ERROR_REPLAN)
            return false;
        run_say(run, RM_INFO, "starting again: %s", run->error.text);
        run->error.kind = ERROR_NONE;
        if (output)
            output_close(output);
        VEC_EACH (part, run->plan.parts)
            (*part)->input->planning.needs_full_scan |= (*part)->plan.source && (*part)->plan.source->selected;
        if (!settle_plan(run))
            return false;
    }
    return (!to_pipe || stream_once(run, delivery, output, facts)) && (!output || output_finish(output, &run->error));
}
