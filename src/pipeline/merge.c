#include "pipeline/merge.h"

#include "pipeline/holder.h"
#include "pipeline/lookahead.h"
#include "plan/planner.h"
#include "reading/full_scan.h"
#include "table/stats.h"

/* Held kernels are only read back in order, so more memory would gain nothing. */
#define MOST_HELD_KERNELS ((size_t)16 << 20)

static bool settle_plan(Merge *merge) {
    filter_free(&merge->filter);
    merge->looked_ahead = false;
    do {
        if (!full_scan_run(&merge->run, &merge->profile) || !plan_build(&merge->plan, &merge->run.error))
            return false;
    } while (full_scan_is_needed(&merge->profile));
    return true;
}

bool merge_plan(Merge *merge, Request request) {
    Plan *plan = &merge->plan;
    plan->request = request;
    if (merge->run.settings.tasks && !plan->dealt) {
        if (!settle_plan(merge))
            return false;
        share_deal(plan);
    }
    return settle_plan(merge);
}

/* Whether the destination's consumer comes into play only after the reading. */
static bool is_held(const Merge *merge, const Destination *destination) {
    return destination->selection->awaits_columns ||
           (merge->run.settings.sort_by_time && merge->plan.request.goal != GOAL_CHECK);
}

const Division *destination_division(const Merge *merge, const Destination *destination) {
    if (is_held(merge, destination))
        return NULL;
    if (destination->new_consumer)
        return destination->divide ? destination->divide(&merge->plan, destination->variant) : NULL;
    return selection_pools_stats(destination->selection) ? NULL : destination->format->division;
}

static bool open_outlet(Merge *merge, Destination *destination, bool writes, Outlet *outlet) {
    const Selection *selection = destination->selection;
    if (!destination->is_optional && !merge_require_data(merge, selection))
        return false;
    FOR_EACH (part, merge->plan.parts)
        if (selection->table == TABLE_DISPATCHES && names_count(&part->totals.rare->kernel_columns) > MAX_COLUMNS)
            return fail(&merge->run.error, "%s: its kernels' args would make over 65,536 columns, which is the limit",
                        part->input->location.path);
    Output *output = writes ? destination->output : NULL;
    if (output && !output->open && !output_open(output, destination->path, destination->compression, &merge->run.error))
        return false;
    Consumer *consumer = destination->new_consumer ? destination->new_consumer(selection, destination->context)
                                                   : output_writer_new(destination->format, selection);
    consumer->window = filter_window(&merge->filter);
    consumer->is_filtered = merge->filter.criteria != NULL;
    consumer->output = output;
    consumer->notes = &merge->notes;
    consumer->lesson = &destination->lesson;
    *outlet = (Outlet){selection, consumer, output, 0, destination_division(merge, destination), destination->variant};
    return true;
}

static bool release(Merge *merge, Destination *destination, bool writes, Holder *holder, Outlet *outlet) {
    if (destination->selection->awaits_columns)
        selection_take_columns(&merge->plan, &merge->plan.tables[destination->selection->table]);
    if (!open_outlet(merge, destination, writes, outlet))
        return false;
    Sorter *held = holder->held;
    holder->held = NULL;
    return pipeline_release(&merge->run, outlet, held, holder->unpack);
}

/* Some inputs have no record for an output without that being an error: an empty table is an answer. */
static bool explain_no_records(Merge *merge) {
    const Settings *settings = &merge->run.settings;
    merge->found_nothing = merge->untimed || settings->criteria.first_option;
    if (merge->untimed)
        return fail(&merge->run.error, "no record has a timestamp, so there is no timeline; write a .csv instead");
    return !merge->found_nothing ||
           fail(&merge->run.error, "the filters match no record; %s",
                settings->options->step ? "--summary=steps lists the steps, and --step-name or --within take others"
                                        : "--table events shows every record's name, category and time");
}

static const char *purpose_of(const Merge *merge, Destination *const *destinations, size_t count, bool writes) {
    bool has_output = false;
    for (size_t i = 0; i < count; i++)
        has_output |= destinations[i]->output != NULL;
    return merge->plan.request.goal == GOAL_CHECK ? "to check it and to compare its passes"
           : !has_output                          ? "to sum it up"
           : !writes                              ? "as a trial, since output to a pipe cannot be taken back"
           : count > 1                            ? "to write all outputs"
                                                  : "to write the output";
}

static size_t count_losses(const Plan *plan) {
    size_t count = 0;
    FOR_EACH (input, plan->profile->inputs)
        count += input->facts.lost_records != NULL;
    return count;
}

static bool stream(Merge *merge, Destination *const *destinations, size_t count, bool writes) {
    const Settings *settings = &merge->run.settings;
    Outlet outlets[MOST_DESTINATIONS] = {0};
    Holder holders[MOST_DESTINATIONS] = {0};
    size_t known_losses = count_losses(&merge->plan);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (!is_held(merge, destinations[i])) {
            ok = open_outlet(merge, destinations[i], writes, &outlets[i]);
            continue;
        }
        holders[i] = settings->sort_by_time
                         ? holder_for_sorting(destinations[i]->selection,
                                              settings_sort_budget(settings, merge->joins_by_sorting))
                         : holder_for_kernels(MIN(settings->memory, MOST_HELD_KERNELS));
        outlets[i] = (Outlet){destinations[i]->selection, .consumer = &holders[i].consumer};
    }
    ok = ok && pipeline_run(&merge->run,
                            &(Reading){purpose_of(merge, destinations, count, writes), outlets, count,
                                       merge->filter.criteria ? &merge->filter : NULL, &merge->joins_by_sorting});
    if (ok && !sources_hold(&merge->plan))
        ok = fail_as(&merge->run.error, ERROR_REPLAN, "files of one rank repeat a profiler step or a correlation id");
    if (ok && !pairings_hold(&merge->plan))
        ok = fail_as(&merge->run.error, ERROR_REPLAN, "a process uses more GPUs than its first records show");
    for (size_t i = 0; i < count; i++) {
        Destination *destination = destinations[i];
        bool is_timeline = outlets[i].consumer && outlets[i].consumer->takes == TAKES_EVENTS && !holders[i].held;
        if (ok && writes && is_timeline && count_losses(&merge->plan) > known_losses)
            ok = fail_as(&merge->run.error, ERROR_REPLAN, "a source lost records, which a timeline says at its start");
        ok = ok && (!holders[i].held || release(merge, destination, writes, &holders[i], &outlets[i]));
        sorter_free(holders[i].held);
        Consumer *consumer = outlets[i].consumer;
        destination->records = consumer ? consumer->records : 0;
        destination->columns = consumer ? consumer->columns : 0;
        destination->is_pending =
            writes ? consumer && consumer->guessed_wrong : destination->records || !destination->is_optional;
        if (consumer && consumer->free)
            consumer->free(consumer);
        merge->untimed = destination->is_optional ? 0 : outlets[i].untimed;
        ok = ok && (destination->records || destination->is_optional || merge->plan.request.goal == GOAL_CHECK ||
                    explain_no_records(merge));
    }
    return ok;
}

static bool attempt(Merge *merge, Destination *all, size_t count, bool writes, bool only_pending) {
    Destination *destinations[MOST_DESTINATIONS];
    size_t used = 0;
    for (Destination *each = all; each < all + count; each++) {
        if (only_pending && !each->is_pending)
            continue;
        if (each->selection->plan)
            destinations[used++] = each;
        if (each->output)
            output_close(each->output);
        each->is_pending = false;
        each->lesson.len = only_pending ? each->lesson.len : 0;
        each->records = 0;
        if (each->selection->plan && !each->is_optional && !each->selection->awaits_columns &&
            !merge_require_data(merge, each->selection))
            return false;
    }
    const Divider *divider = merge->run.options->divider;
    if (divider ? !divider->look_ahead(merge, destinations, used)
                : !regroup_files(&merge->run, &merge->profile) ||
                      (!merge->looked_ahead && !look_ahead(&merge->run, &merge->plan, &merge->filter, true)))
        return false;
    merge->looked_ahead = true;
    VEC_EACH (source, merge->filter.sources)
        source->arrows.last = (LastSlice){0};
    return stream(merge, destinations, used, writes);
}

static bool any_is_pending(const Destination *destinations, size_t count) {
    while (count && !destinations[count - 1].is_pending)
        count--;
    return count;
}

/* Streams on the plan's guesses. If the input contradicts one, the outputs are discarded, and the plan is made again
 * from a full scan. What goes to a pipe cannot be discarded, so then a trial without output comes first. */
static bool attempt_until_planned(Merge *merge, Destination *destinations, size_t count, bool to_pipe) {
    Run *run = &merge->run;
    while (!attempt(merge, destinations, count, !to_pipe, false)) {
        if (run->error.kind != ERROR_REPLAN)
            return false;
        run_say(run, RM_INFO, "starting again: %s", run->error.text);
        run->error.kind = ERROR_NONE;
        plan_distrust_guesses(&merge->plan);
        if (!settle_plan(merge))
            return false;
    }
    return true;
}

bool merge_deliver(Merge *merge, Destination *destinations, size_t count) {
    Run *run = &merge->run;
    Destination *end = destinations + count;
    bool to_pipe = false;
    for (Destination *each = destinations; each < end; each++)
        to_pipe |= each->output && output_is_stream(each->path);
    bool ok = attempt_until_planned(merge, destinations, count, to_pipe);
    if (ok && any_is_pending(destinations, count)) {
        uint64_t untimed = merge->untimed;
        if (!to_pipe)
            run_say(run, RM_INFO, "starting again: a column has a value that its first rows' type cannot hold");
        ok = attempt(merge, destinations, count, true, true) &&
             (!any_is_pending(destinations, count) || fail(&run->error, "the input changed while it was read"));
        merge->untimed = untimed;
    }
    for (Destination *each = destinations; each < end; each++) {
        ok = ok && (!each->output || (each->is_optional && !each->records) || output_finish(each->output, &run->error));
        buf_free(&each->lesson);
    }
    return ok;
}

TableSet selection_tables_present(const Selection *selection) {
    TableSet present = 0;
    FOR_EACH (part, selection->plan->parts) {
        TableSet gives = selection_use(selection, part)->gives;
        if (gives && part->plan.source->selected && (part->layout || !selection->plan->settings->options->native))
            present |= gives | (part_counter_hash(part) ? TABLE_BIT(TABLE_COUNTERS) : 0);
    }
    return present;
}

void add_table_options(Buf *out, TableSet tables) {
    for (Table table = 0; table < TABLE_COUNT; table++)
        if (tables & TABLE_BIT(table))
            buf_printf(out, "%s--table %s", tables & (TABLE_BIT(table) - 1) ? ", " : "", table_info[table].name);
}

static bool has_data(const Selection *selection, Error *error) {
    const Plan *plan = selection->plan;
    const RmOptions *options = plan->settings->options;
    TableSet present = selection_tables_present(selection);
    if (!present && options->native && plan_count_selected(plan))
        return fail(error, "--native stacks CSV files, and the input has none with records");
    if (plan->sources.len && !plan_count_selected(plan))
        return fail(error, "%s matches none of the %zu sources; --list shows their ranks and hosts",
                    options->rank ? "--rank" : "--host", plan->sources.len);
    if (!present)
        return fail(error, "found no profile data in %s%s; --list shows why each file was skipped",
                    options->paths.at[0], options->paths.len > 1 ? " and the other paths" : "");
    TableSet needed = selection->table == TABLE_COUNTERS    ? TABLE_BIT(TABLE_COUNTERS)
                      : plan->request.goal == GOAL_DATABASE ? TIMED_TABLES
                                                            : selection->reads;
    if (plan->request.goal == GOAL_LIST || plan->request.goal == GOAL_CHECK || (present & needed))
        return true;
    Buf names = {0};
    add_table_options(&names, present);
    error_set(error, ERROR_FAILED, "the input has no %s; it gives %s", table_info[selection->table].many,
              buf_text(&names));
    buf_free(&names);
    return false;
}

bool merge_require_data(Merge *merge, const Selection *selection) {
    merge->found_nothing = !has_data(selection, &merge->run.error);
    return !merge->found_nothing;
}
