/* The only file that uses MPI. Its blocking calls spin, and not every MPI lets threads make them at once. So each call
 * here is one that returns at once, is made under a lock, and is followed by a sleep if there is nothing to do. */
#include "tasks/team.h"

#include "io/threads.h"

#include <mpi.h>
#include <time.h>

/* MPI counts in ints, so a long message goes in pieces. The last is shorter than this. */
#define PIECE ((size_t)1 << 28)
#define TAG_OF_GATHER TEAM_TAGS

#define SHORTEST_SLEEP_NS 20000
#define LONGEST_SLEEP_NS 4000000

static Lock lock = LOCK_INIT;
static int task, size;
static const atomic_int *_Atomic cancelled;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Sleeps for a share of the time waited so far, which therefore grows by that share at most. */
static void pause_since(int64_t start) {
    const atomic_int *cancel = cancelled;
    if (cancel && *cancel)
        team_fail(STOPPED_BY_SIGNAL);
    int64_t share = (now_ns() - start) / 4;
    nanosleep(&(struct timespec){.tv_nsec = MIN(MAX(share, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS)}, NULL);
}

/* Call it under the lock, which it releases. */
static void complete(MPI_Request *request) {
    int64_t start = now_ns();
    for (int done = 0;; lock_take(&lock)) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        lock_release(&lock);
        if (done)
            return;
        pause_since(start);
    }
}

void team_join(int *argc, char ***argv) {
    int level = 0;
    MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &task);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (level < MPI_THREAD_SERIALIZED)
        team_fail("this MPI was built without threads; use another, or rocmerge-nodes");
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test() ends a request. */
void team_leave(void) {
    MPI_Request request;
    lock_take(&lock);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    complete(&request);
    MPI_Finalize();
}

uint32_t team_task(void) {
    return (uint32_t)task;
}

uint32_t team_size(void) {
    return (uint32_t)size;
}

static void broadcast(char *bytes, size_t length) {
    for (size_t done = 0; done < length; done += PIECE) {
        MPI_Request request;
        lock_take(&lock);
        MPI_Ibcast(bytes + done, (int)MIN(length - done, PIECE), MPI_BYTE, 0, MPI_COMM_WORLD, &request);
        complete(&request);
    }
}

void team_broadcast(Buf *bytes) {
    size_t length = bytes->len;
    broadcast((char *)&length, sizeof length);
    bytes->len = task ? 0 : length;
    buf_reserve(bytes, length - bytes->len);
    broadcast(bytes->at, bytes->len = length);
}

void team_gather(Str own, Buf *all) {
    if (task) {
        team_send(0, TAG_OF_GATHER, own);
        return;
    }
    buf_add_str(&all[0], own);
    for (uint32_t other = 1; other < team_size(); other++)
        team_receive(other, TAG_OF_GATHER, &all[other], 0);
}

void team_send(uint32_t to, unsigned tag, Str bytes) {
    for (size_t done = 0; done <= bytes.len; done += PIECE) {
        MPI_Request request;
        lock_take(&lock);
        MPI_Isend(bytes.at + done, (int)MIN(bytes.len - done, PIECE), MPI_BYTE, (int)to, (int)tag, MPI_COMM_WORLD,
                  &request);
        complete(&request);
    }
}

uint32_t team_receive(uint32_t from, unsigned tag, Buf *bytes, unsigned most_ms) {
    int sender = from == ANY_TASK ? MPI_ANY_SOURCE : (int)from;
    bytes->len = 0;
    for (int64_t start = now_ns();;) {
        MPI_Status status;
        MPI_Request request;
        int has_come = 0, length = 0;
        lock_take(&lock);
        /* A probe may only fetch what has arrived, and leave it to the next one to find it. */
        for (int tries = 0; tries < 2 && !has_come; tries++)
            MPI_Iprobe(sender, (int)tag, MPI_COMM_WORLD, &has_come, &status);
        if (!has_come) {
            lock_release(&lock);
            if (most_ms && !bytes->len && now_ns() - start > most_ms * INT64_C(1000000))
                return ANY_TASK;
            pause_since(start);
            continue;
        }
        sender = status.MPI_SOURCE;
        MPI_Get_count(&status, MPI_BYTE, &length);
        MPI_Irecv(buf_reserve(bytes, (size_t)length), length, MPI_BYTE, sender, (int)tag, MPI_COMM_WORLD, &request);
        complete(&request);
        bytes->len += (size_t)length;
        if ((size_t)length < PIECE)
            return (uint32_t)sender;
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

void team_fail(const char *message) {
    lock_take(&lock);
    say_last_words(message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void team_watch(const atomic_int *cancel) {
    cancelled = cancel;
}
