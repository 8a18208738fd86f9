/* Preloaded, makes the system misbehave as the environment says:
 *   FULL_AT=N        the disk is full from the Nth call that needs room
 *   BAD_READ_AT=N    the Nth read fails
 *   STOP_AT=N        the process stops before its Nth call on a file, until it gets SIGCONT
 *   NO_UNNAMED_FILES the file system lacks O_TMPFILE, as NFS and Lustre do
 *   NO_THREADS       no thread can be started
 *   PRINT_CALLS      at the end, print how many calls were of the kind that one of these is about
 * An N of 0 is never reached. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

typedef enum { OPENS, READS, NEEDS_ROOM, RENAMES } Call;

static atomic_long calls;

/* Counts a call if the variable is set, and says how far past its number that is. Negative if it is not reached. */
static long past(const char *variable) {
    const char *text = getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0, count = text ? ++calls : 0;
    return number ? count - number : -1;
}

__attribute__((destructor)) static void end(void) {
    if (getenv("PRINT_CALLS"))
        fprintf(stderr, "calls: %ld\n", (long)calls);
}

static bool fails(Call call) {
    if (!past("STOP_AT"))
        raise(SIGSTOP);
    int failure = call == NEEDS_ROOM && past("FULL_AT") >= 0 ? ENOSPC : call == READS && !past("BAD_READ_AT") ? EIO : 0;
    if (failure)
        errno = failure;
    return failure;
}

int open64(const char *file, int oflag, ...) {
    bool unnamed = (oflag & O_TMPFILE) == O_TMPFILE, creates = unnamed || oflag & O_CREAT;
    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (unnamed && getenv("NO_UNNAMED_FILES")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return fails(creates ? NEEDS_ROOM : OPENS) ? -1 : REAL(open64)(file, oflag, mode);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset) {
    return fails(READS) ? -1 : REAL(pread64)(fd, buf, nbytes, offset);
}

ssize_t write(int fd, const void *buf, size_t n) {
    return fd != STDERR_FILENO && fails(NEEDS_ROOM) ? -1 : REAL(write)(fd, buf, n);
}

ssize_t writev(int fd, const struct iovec *iovec, int count) {
    return fails(NEEDS_ROOM) ? -1 : REAL(writev)(fd, iovec, count);
}

int mkdir(const char *path, mode_t mode) {
    return fails(NEEDS_ROOM) ? -1 : REAL(mkdir)(path, mode);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags) {
    return fails(NEEDS_ROOM) ? -1 : REAL(linkat)(fromfd, from, tofd, to, flags);
}

int rename(const char *old, const char *new) {
    return fails(RENAMES) ? -1 : REAL(rename)(old, new);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *), void *arg) {
    if (!getenv("NO_THREADS"))
        return REAL(pthread_create)(newthread, attr, start_routine, arg);
    calls++;
    return EAGAIN;
}
