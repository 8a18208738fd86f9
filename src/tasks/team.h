/* The tasks of one job, which can send each other bytes. src/mpi does it with MPI. Any thread may send and receive;
 * the rest is for the main thread. No wait keeps a CPU busy. A fault of the network ends the job. */
#pragma once

#include "base/buf.h"

#include <stdatomic.h>

#define ANY_TASK UINT32_MAX
/* Messages between two tasks with the same tag arrive in order. */
#define TEAM_TAGS 30000

void team_join(int *argc, char ***argv);
/* All tasks must leave together. */
void team_leave(void);

/* From 0. */
uint32_t team_task(void);
uint32_t team_size(void);

/* Gives every task the bytes of task 0. */
void team_broadcast(Buf *bytes);
/* Gives task 0 each task's bytes. `all` has room for team_size(), and is not used elsewhere. */
void team_gather(Str own, Buf *all);

void team_send(uint32_t to, unsigned tag, Str bytes);
/* Replaces `bytes` with the next such message. Returns its sender, or ANY_TASK if none came in `most_ms`, which may be
 * 0 to wait for ever. */
uint32_t team_receive(uint32_t from, unsigned tag, Buf *bytes, unsigned most_ms);

/* Says why, removes this task's temporary files, and ends all tasks with status 1. */
_Noreturn void team_fail(const char *message);
#define STOPPED_BY_SIGNAL "the job was stopped by a signal, or because a task has died; nothing was written"
/* From now on, a wait ends the job once this is not 0. */
void team_watch(const atomic_int *cancel);
