/* The steps at which rocmerge-mpi gives a run's work to other tasks. The run itself goes on as ever, on task 0, and
 * finds the results where it would have put them. src/tasks has the only Divider; plain rocmerge has none. */
#pragma once

#include "model/profile.h"
#include "options/run.h"

struct Merge;
struct Destination;
struct Reading;

/* Learns something about each of these inputs. Returns their count, or else the index of the first that failed. */
typedef size_t InputWork(Run *run, Profile *profile, const Inputs *inputs);

typedef struct RmDivider Divider;
struct RmDivider {
    /* Adds every task's files to the profile's `inputs`. `root` is the folder that their names start from. */
    bool (*find_files)(Run *run, Profile *profile, Str *root);
    bool (*work_on_inputs)(Run *run, Profile *profile, const Inputs *inputs, InputWork *work);
    /* Does all that comes between a plan and a reading for these destinations, and sets `divides_reading`. */
    bool (*look_ahead)(struct Merge *merge, struct Destination *const *destinations, size_t count);
    /* Stands for the part of pipeline_run() that goes over the sources. */
    bool (*read)(Run *run, const struct Reading *reading);
    /* Returns only if every task is still there. */
    void (*call_roll)(Run *run);
    bool divides_reading;
};

static inline bool work_on_inputs(Run *run, Profile *profile, const Inputs *inputs, InputWork *work) {
    const Divider *divider = run->options->divider;
    return divider && inputs->len ? divider->work_on_inputs(run, profile, inputs, work)
                                  : work(run, profile, inputs) == inputs->len;
}

/* Keeps a task's readings to its own sources. */
struct SourceTurns {
    /* Returns whether the source is to be read. */
    bool (*begin)(SourceTurns *turns, const Source *source);
    bool (*end)(SourceTurns *turns, const Source *source, Error *error);
};
