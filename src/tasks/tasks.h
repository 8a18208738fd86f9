/* Task 0 runs rocmerge as ever, as the Leader. Where a Divider lets it, it gives an order, which every Task carries out
 * on its share and answers. Task 0 is one of those too, with a Merge apart from the leader's. Since tasks only obey,
 * no error on one of them can leave another waiting. */
#pragma once

#include "options/divider.h"
#include "pipeline/merge.h"
#include "pipeline/pipeline.h"
#include "tasks/containers.h"
#include "tasks/facts.h"

typedef struct {
    RmOptions options;
    RmReport report; /* which nobody reads */
    RmWork work;
    const Run *leaders_run; /* on task 0 */
    uint64_t read_before;   /* the present order */
    Merge merge;
    bool is_open, is_dismissed;
    Names texts;
    Store store;
    Containers containers;
    Str root;          /* of the files that it has found */
    uint32_t *readers; /* by Source_ID, the task that reads it */
    Outlet outlets[MOST_DESTINATIONS];
    Spill spool; /* what it has made of its sources, until task 0 fetches that */
} Task;

typedef enum { FILTER_UNREADY, FILTER_OF_LEADER, FILTER_OF_TASKS } FilterPlace;

typedef struct {
    Divider divider;
    Task *task;
    Wire *answers; /* to the last order, by task */
    Names texts;
    Store store;
    Containers containers;
    IntMap probers; /* from an input_file_key(), 1 + the task that has its container */
    Names hosts;
    VEC(uint32_t) host_of; /* by task */
    bool names_nodes;      /* files of one name lie on several nodes, so messages must say which */

    /* These are of the present plan. */
    bool tasks_have_plan;
    FilterPlace filter_place;
    uint32_t *readers;
    VEC(Buf) news;    /* answers with totals that not all tasks have yet */
    uint64_t *counts; /* by Source_ID, what it added to the writer's count in the last reading; or NULL */
} Leader;

static inline Leader *leader_of(const Run *run) {
    return (Leader *)run->options->divider;
}

/* What a task does. It reads its details from `order`. */
typedef void Order(Task *task, Wire *order, Wire *answer);

/* Starts an order, to which the caller adds the details. */
Wire order_new(Order *order);
/* Has all tasks carry it out, frees it, and fills in `answers`. */
void order_give(Leader *leader, Wire *order);
/* Carries out orders until it is dismissed. */
void task_obey(Task *task);
void task_close_merge(Task *task);

/* An answer starts with whether the task failed, and at which place among the inputs or sources. */
#define NO_FAILURE SIZE_MAX
void answer_outcome(Wire *answer, size_t place, const Error *error);
/* Takes the outcome from each answer. Returns the earliest place, as one run would meet that error first, and sets
 * `error`, and the task that `failed`, which may be NULL. */
size_t answers_first_failure(Leader *leader, Error *error, uint32_t *failed);

/* The options that option_table.c lists; the PATHs are not among them. */
void wire_options(Wire *wire, RmOptions *options);
void wire_strings(Wire *wire, RmStrings *strings);
void options_free_wired(RmOptions *options);

/* Makes each task's Merge anew, for the options of this run. */
bool tasks_open_merge(Leader *leader, Run *run, Profile *profile);
/* The tasks that can read the input from their own disks, or 0 if it makes no difference which task reads it. */
uint32_t input_site(const Input *input);
void leader_forget_plan(Leader *leader);

/* The Divider's functions. */
bool tasks_find_files(Run *run, Profile *profile, Str *root);
bool tasks_work_on_inputs(Run *run, Profile *profile, const Inputs *inputs, InputWork *work);
bool tasks_look_ahead(Merge *merge, Destination *const *destinations, size_t count);
bool tasks_read(Run *run, const Reading *reading);
