/* Giving orders and carrying them out, and the order that starts a Merge. */
#include "cli/options.h"
#include "commands/commands.h"
#include "tasks/tasks.h"
#include "tasks/team.h"

Wire order_new(Order *order) {
    Wire wire = {0};
    WIRE_FIXED(&wire, order);
    return wire;
}

/* `answers` is NULL except on task 0. */
static void carry_out(Task *task, Buf *bytes, Buf *answers) {
    team_broadcast(bytes);
    Wire details = {*bytes, true, .texts = &task->texts}, answer = {0};
    Order *order = NULL;
    WIRE_FIXED(&details, order);
    task->merge.run.error.kind = ERROR_NONE;
    task->read_before = task->work.read;
    order(task, &details, &answer);
    buf_free(bytes);
    team_gather(buf_str(&answer.bytes), answers);
    buf_free(&answer.bytes);
}

void order_give(Leader *leader, Wire *order) {
    Buf *answers = mem_new(team_size(), sizeof *answers);
    for (uint32_t task = 0; task < team_size(); task++)
        buf_free(&leader->answers[task].bytes);
    carry_out(leader->task, &order->bytes, answers);
    for (uint32_t task = 0; task < team_size(); task++)
        leader->answers[task] = (Wire){answers[task], true, .texts = &leader->texts};
    free(answers);
}

void task_obey(Task *task) {
    while (!task->is_dismissed)
        carry_out(task, &(Buf){0}, NULL);
}

void answer_outcome(Wire *answer, size_t place, const Error *error) {
    if (wire_number(answer, place) != NO_FAILURE)
        wire_bytes(answer, (void *)error, sizeof *error);
}

size_t answers_first_failure(Leader *leader, Error *error, uint32_t *failed) {
    size_t first = NO_FAILURE;
    for (uint32_t task = 0; task < team_size(); task++) {
        size_t place = wire_number(&leader->answers[task], 0);
        Error own = {0};
        if (place != NO_FAILURE)
            WIRE(&leader->answers[task], own);
        if (place >= first)
            continue;
        first = place;
        *error = own;
        if (leader->names_nodes)
            error_set(error, own.kind, "%s (on %s, task %u)", own.text,
                      names_get(&leader->hosts, leader->host_of.at[task]).at, task);
        if (failed)
            *failed = task;
    }
    return first;
}

void wire_strings(Wire *wire, RmStrings *strings) {
    for (size_t i = 0, count = wire_number(wire, strings->len); i < count; i++) {
        if (wire->receives)
            vec_push(strings, NULL);
        wire_text(wire, &strings->at[wire->receives ? strings->len - 1 : i]);
    }
}

/* NULL for an option that only the console heeds. */
static void *field_of(RmOptions *options, const Option *option) {
    return option->kind != HEADING && option->offset < sizeof *options ? (char *)options + option->offset : NULL;
}

void wire_options(Wire *wire, RmOptions *options) {
    for (const Option *option = option_table; option < option_table + option_count; option++) {
        void *field = field_of(options, option);
        if (field && option->kind == FLAG)
            wire_bytes(wire, field, sizeof(bool));
        else if (field && option->kind == LIST)
            wire_strings(wire, field);
        else if (field)
            wire_text(wire, (const char **)field);
    }
}

void options_free_wired(RmOptions *options) {
    vec_free(&options->paths);
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->kind == LIST)
            vec_free((RmStrings *)field_of(options, option));
    *options = (RmOptions){0};
}

static void wire_run(Wire *wire, RmOptions *options) {
    wire_options(wire, options);
    wire_strings(wire, &options->paths);
    WIRE(wire, options->block_size);
    WIRE(wire, options->portable);
    WIRE(wire, options->always_scan);
    WIRE(wire, options->always_sort);
}

/* Those that differ for a baseline. */
static void wire_settings(Wire *wire, Settings *settings) {
    WIRE(wire, settings->is_baseline);
    WIRE(wire, settings->is_page);
    WIRE(wire, settings->summaries);
    WIRE(wire, settings->shown);
}

void task_close_merge(Task *task) {
    for (Outlet *outlet = task->outlets; outlet < task->outlets + MOST_DESTINATIONS; outlet++) {
        if (outlet->consumer)
            outlet->consumer->free(outlet->consumer);
        outlet->consumer = NULL;
    }
    if (task->is_open)
        merge_close(&task->merge);
    task->is_open = false;
    store_free(&task->store);
    containers_free(&task->containers);
    spill_free(&task->spool);
    free(task->readers);
    task->readers = NULL;
    rm_report_free(&task->report);
    task->report = (RmReport){0};
    options_free_wired(&task->options);
}

/* The share of task 0 stands for those of all tasks. */
static void show_progress(void *context, const char *phase, uint64_t done, uint64_t total) {
    const Task *task = context;
    const Run *run = task->leaders_run;
    uint64_t by_all = (task->work.read - task->read_before) * team_size();
    (void)phase, (void)done, (void)total;
    run->options->progress(run->options->progress_context, run->phase, MIN(by_all, run->bytes_total), run->bytes_total);
}

static void open_merge(Task *task, Wire *order, Wire *answer) {
    task_close_merge(task);
    wire_run(order, &task->options);
    task->options.work = &task->work;
    if (task->leaders_run) {
        task->options.cancel = task->leaders_run->options->cancel;
        task->options.progress = task->leaders_run->options->progress ? show_progress : NULL;
        task->options.progress_context = task;
    }
    task->options.verbose = false;
    task->is_open = true;
    bool ok = merge_open(&task->merge, &task->options, &task->report);
    wire_settings(order, &task->merge.run.settings);
    task->store.profile = &task->merge.profile;
    answer_outcome(answer, ok ? NO_FAILURE : 0, &task->merge.run.error);
}

bool tasks_open_merge(Leader *leader, Run *run, Profile *profile) {
    leader_forget_plan(leader);
    store_free(&leader->store);
    containers_free(&leader->containers);
    intmap_free(&leader->probers);
    leader->store.profile = profile;
    leader->task->leaders_run = run;
    leader->names_nodes = false;
    Wire order = order_new(open_merge);
    RmOptions options = *run->options;
    Buf folder = {0};
    /* The other nodes may lack the folder that tells the format. */
    if (run->settings.format->kind == OUTPUT_FOLDER) {
        buf_printf(&folder, "%s/", options.output);
        options.output = buf_text(&folder);
    }
    wire_run(&order, &options);
    wire_settings(&order, &run->settings);
    buf_free(&folder);
    order_give(leader, &order);
    return answers_first_failure(leader, &run->error, NULL) == NO_FAILURE;
}
