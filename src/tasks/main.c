/* rocmerge-mpi: task 0 runs rocmerge's command line with a Divider, and the other tasks obey it. */
#include "cli/options.h"
#include "cli/program.h"
#include "tasks/far_files.h"
#include "tasks/sites.h"
#include "tasks/tasks.h"
#include "tasks/team.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

static Task task;
static Leader leader;
static Options given; /* to this task */

static void call_roll_here(Task *self, Wire *order, Wire *answer) {
    (void)order;
    WIRE(answer, self->work);
    wire_number(answer, far_files_sent());
}

static void call_roll(Run *run) {
    Wire order = order_new(call_roll_here);
    (void)run;
    order_give(&leader, &order);
}

static void say_work(RmReport *report) {
    call_roll(NULL);
    for (uint32_t i = 0; i < team_size(); i++) {
        RmWork work;
        Buf text = {0};
        WIRE(&leader.answers[i], work);
        buf_printf(&text, "task %u on %s: read %" PRIu64 " bytes, encoded %" PRIu64 ", sent %" PRIu64, i,
                   names_get(&leader.hosts, leader.host_of.at[i]).at, work.read, work.encoded,
                   wire_number(&leader.answers[i], 0));
        vec_push(&report->messages, (RmMessage){RM_INFO, NULL, buf_text(&text)});
    }
}

static void introduce(Task *self, Wire *order, Wire *answer) {
    char host[HOST_NAME_MAX + 1] = "";
    Wire options = {0};
    (void)self, (void)order;
    gethostname(host, HOST_NAME_MAX);
    wire_str(answer, &(Str){host, strlen(host)});
    wire_options(&options, &given.core);
    wire_number(answer, str_hash(buf_str(&options.bytes), 0));
    wire_strings(answer, &given.core.paths);
    buf_free(&options.bytes);
}

/* A shell's pattern gives each node other PATHs, so the run has those of all tasks. Returns a task whose options are
 * not those of task 0, or else 0. */
static uint32_t meet_tasks(RmStrings *paths) {
    Wire order = order_new(introduce);
    order_give(&leader, &order);
    Names known = {0};
    uint64_t first_options = 0;
    uint32_t differs = 0;
    for (uint32_t i = 0; i < team_size(); i++) {
        Str host = {0};
        RmStrings own = {0};
        wire_str(&leader.answers[i], &host);
        vec_push(&leader.host_of, names_add(&leader.hosts, host));
        uint64_t options = wire_number(&leader.answers[i], 0);
        first_options = i ? first_options : options;
        differs = differs || options == first_options ? differs : i;
        wire_strings(&leader.answers[i], &own);
        FOR_EACH (path, own)
            if (names_add_new(&known, str_of(path)) || !i)
                vec_push(paths, path);
        vec_free(&own);
    }
    names_free(&known);
    return differs;
}

static RmReport run_divided(const RmOptions *own) {
    RmOptions options = *own;
    RmReport report = {.status = RM_USAGE};
    options.paths = (RmStrings){0};
    options.divider = &leader.divider;
    options.work = &task.work;
    options.before_writing();
    team_watch(options.cancel);
    uint32_t differs = meet_tasks(&options.paths);
    if (differs) {
        Buf text = {0};
        buf_printf(&text, "task %u has other options than task 0; only the PATHs may differ", differs);
        vec_push(&report.messages, (RmMessage){RM_ERROR, NULL, buf_text(&text)});
    } else {
        report = rm_run(&options);
    }
    if (report.status == RM_CANCELLED)
        team_fail(STOPPED_BY_SIGNAL);
    team_watch(NULL);
    if (options.verbose && report.status != RM_USAGE)
        say_work(&report);
    vec_free(&options.paths);
    return report;
}

static void dismiss(Task *self, Wire *order, Wire *answer) {
    (void)order, (void)answer;
    self->is_dismissed = true;
}

static int lead(int argc, char **argv) {
    leader = (Leader){{tasks_find_files, tasks_work_on_inputs, tasks_look_ahead, tasks_read, .call_roll = call_roll},
                      &task,
                      .answers = mem_new(team_size(), sizeof(Wire))};
    int status = program_run(argc, argv, run_divided, true);
    Wire order = order_new(dismiss);
    order_give(&leader, &order);
    for (uint32_t i = 0; i < team_size(); i++)
        buf_free(&leader.answers[i].bytes);
    free(leader.answers);
    leader_forget_plan(&leader);
    store_free(&leader.store);
    containers_free(&leader.containers);
    intmap_free(&leader.probers);
    names_free(&leader.hosts);
    vec_free(&leader.host_of);
    names_free(&leader.texts);
    return status;
}

static void check_build(void) {
    uint64_t own = wire_program();
    Buf *all = mem_new(team_size(), sizeof *all);
    team_gather(BYTES_OF(own), all);
    for (uint32_t i = 0; !team_task() && i < team_size(); i++) {
        if (!str_eq(buf_str(&all[i]), BYTES_OF(own)))
            team_fail("the tasks run different builds of rocmerge-mpi; install the same on all nodes");
        buf_free(&all[i]);
    }
    free(all);
}

/* Without an MPI that suits the launcher, each task would take itself for the only one, and write the whole output. */
static void check_launcher(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *size = NULL;
    for (size_t i = 0; !size && i < COUNT_OF(sizes); i++)
        size = getenv(sizes[i]);
    if (size && int_or(str_of(size), 1) > 1)
        team_fail("the launcher started several tasks, but MPI did not join them; use the mpirun of the MPI that "
                  "rocmerge-mpi was built with, or give srun --mpi=pmix or --mpi=pmi2");
}

int main(int argc, char **argv) {
    team_join(&argc, &argv);
    output_distrust_terminal();
    if (team_size() == 1) {
        check_launcher();
        team_leave();
        return program_run(argc, argv, rm_run, true);
    }
    check_build();
    Buf complaint = {0};
    options_parse(&given, argc, argv, &complaint);
    optind = 0;
    sites_open();
    far_files_open();
    int status = EXIT_SUCCESS;
    if (team_task())
        task_obey(&task);
    else
        status = lead(argc, argv);
    far_files_close();
    task_close_merge(&task);
    names_free(&task.texts);
    sites_close();
    options_free(&given);
    buf_free(&complaint);
    team_leave();
    return status;
}
