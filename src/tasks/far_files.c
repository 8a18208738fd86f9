#include "tasks/far_files.h"

#include "io/threads.h"
#include "tasks/sites.h"
#include "tasks/team.h"

#include <time.h>
#include <unistd.h>

/* Each answer has a tag of its own, since several threads may be waiting for one. */
#define TAG_OF_REQUESTS 0
/* SQLite reads page by page, so small reads are served from the latest blocks. */
#define CACHED_BLOCK ((uint64_t)64 << 10)
#define CACHED_BLOCKS 64
#define LARGEST_READ ((size_t)4 << 20)
/* Each task greets the next every second. A job that is suspended, or a task that is stuck, counts one second. */
#define GREETING_MS 1000
#define MOST_SILENT_SECONDS 60

typedef enum { ASK_TO_READ, ASK_TO_FIND, GREETING, ASK_TO_STOP } Asking;

/* The path follows it. */
typedef struct {
    Asking kind;
    unsigned tag;
    Location location; /* of its pointers, only `spill` means anything, and that only to the receiver */
    uint64_t offset, length;
} Request;

typedef struct {
    Buf key, bytes;
} Block;

static SideThread server;
static atomic_uint requests;
static atomic_uint_least64_t sent;
static Lock cache_lock = LOCK_INIT;
static Block cache[CACHED_BLOCKS];
static IntMap sites_by_path; /* by its hash */

static void send_request(uint32_t task, Request request, const char *path) {
    Buf bytes = {0};
    buf_add_str(&bytes, BYTES_OF(request));
    buf_add_text(&bytes, path);
    team_send(task, TAG_OF_REQUESTS, buf_str(&bytes));
    buf_free(&bytes);
}

/* An answer ends with an ErrorKind in one byte. Before that is what was asked for, or the error's text. */
static bool ask(Request request, const char *path, Buf *answer, Error *error) {
    TaskList tasks = site_tasks(request.location.site);
    uint32_t task = tasks.at[str_hash(str_of(path), team_task()) % tasks.len];
    request.tag = 1 + requests++ % (TEAM_TAGS - 1);
    send_request(task, request, path);
    team_receive(task, request.tag, answer, 0);
    ErrorKind kind = (ErrorKind)answer->at[--answer->len];
    return !kind || fail_as(error, kind, "%s", buf_text(answer));
}

static const char *path_on_disk(const Location *location) {
    return location->archive ? location->archive : location->path;
}

bool far_files_fetch(const Location *location, uint64_t offset, size_t length, Buf *out, Error *error) {
    if (location->spill && site_is_here(location->site))
        return spill_read(location->spill, location->offset + offset, length, out, error);
    Buf answer = {0};
    bool ok = true;
    for (size_t done = 0; ok && done < length; done += LARGEST_READ) {
        ok = ask((Request){ASK_TO_READ, 0, *location, offset + done, MIN(length - done, LARGEST_READ)},
                 path_on_disk(location), &answer, error);
        buf_add(out, answer.at, ok ? answer.len : 0);
    }
    buf_free(&answer);
    return ok;
}

static bool read_far(const Location *location, uint64_t offset, size_t length, Buf *out, Error *error) {
    uint64_t start = offset - offset % CACHED_BLOCK;
    if (length >= CACHED_BLOCK || offset + length > start + CACHED_BLOCK || !length)
        return far_files_fetch(location, offset, length, out, error);
    Block wanted = {0};
    uint64_t numbers[] = {location->site, (uintptr_t)location->spill, location->offset, location->size};
    buf_add_str(&wanted.key, BYTES_OF(numbers));
    buf_add_text(&wanted.key, location->path);
    Block *block = &cache[(str_hash(buf_str(&wanted.key), 0) + start / CACHED_BLOCK) % CACHED_BLOCKS];
    buf_add_str(&wanted.key, BYTES_OF(start));
    lock_take(&cache_lock);
    bool ok = true;
    if (!str_eq(buf_str(&block->key), buf_str(&wanted.key))) {
        lock_release(&cache_lock);
        ok = far_files_fetch(location, start, MIN(CACHED_BLOCK, location->size - start), &wanted.bytes, error);
        lock_take(&cache_lock);
        Block old = *block;
        *block = ok ? wanted : old;
        wanted = ok ? old : wanted;
    }
    if (ok)
        buf_add(out, block->bytes.at + (offset - start), length);
    lock_release(&cache_lock);
    buf_free(&wanted.key);
    buf_free(&wanted.bytes);
    return ok;
}

static bool find_far(uint32_t site, const char *path, Location *found) {
    Buf answer = {0};
    Location file = {.path = path, .site = site};
    bool exists = ask((Request){ASK_TO_FIND, .location = file}, path, &answer, &(Error){0}) && answer.len;
    if (exists) {
        memcpy(&file.size, answer.at, sizeof file.size);
        *found = file;
    }
    buf_free(&answer);
    uint32_t other = (uint32_t)intmap_get(&sites_by_path, str_hash(str_of(path), 0));
    return exists || (other && other != site && find_far(other, path, found));
}

void far_files_list(const char *path, uint32_t site) {
    intmap_put(&sites_by_path, str_hash(str_of(path), 0), site);
}

static void answer(uint32_t task, Request request, const char *path) {
    Location location = request.location;
    Buf bytes = {0};
    Error error = {0};
    int fd = -1;
    location.site = 0;
    location.path = path;
    location.archive = location.archive ? path : NULL;
    if (request.kind == ASK_TO_FIND && location_at(NULL, path, &location))
        buf_add_str(&bytes, BYTES_OF(location.size));
    if (request.kind == ASK_TO_READ && !location_read(&location, &fd, request.offset, request.length, &bytes, &error)) {
        bytes.len = 0;
        buf_add_text(&bytes, error.text);
    }
    if (fd >= 0)
        close(fd);
    sent += bytes.len;
    buf_add_char(&bytes, (char)error.kind);
    team_send(task, request.tag, buf_str(&bytes));
    buf_free(&bytes);
}

/* Each ends when it has been told to stop, and has had the last greeting of the task before it. */
static void *serve(void *context) {
    uint32_t next = (team_task() + 1) % team_size(), before = (team_task() + team_size() - 1) % team_size();
    unsigned silent_seconds = 0, stops = 0;
    bool is_stopping = false;
    Buf bytes = {0};
    (void)context;
    for (time_t greeted = time(NULL); stops < 2;) {
        uint32_t task = team_receive(ANY_TASK, TAG_OF_REQUESTS, &bytes, GREETING_MS);
        Request request = {.kind = GREETING};
        if (task != ANY_TASK)
            memcpy(&request, bytes.at, sizeof request);
        if (request.kind < GREETING)
            answer(task, request, buf_text(&bytes) + sizeof request);
        stops += request.kind == ASK_TO_STOP;
        if (request.kind == ASK_TO_STOP && task == team_task()) {
            is_stopping = true;
            send_request(next, request, "");
        }
        silent_seconds = task == before ? 0 : silent_seconds;
        if (is_stopping || greeted == time(NULL))
            continue;
        greeted = time(NULL);
        if (++silent_seconds > MOST_SILENT_SECONDS) {
            bytes.len = 0;
            buf_printf(&bytes, "task %u has shown no sign of life for %u s; nothing was written", before,
                       MOST_SILENT_SECONDS);
            team_fail(buf_text(&bytes));
        }
        send_request(next, (Request){.kind = GREETING}, "");
    }
    buf_free(&bytes);
    return NULL;
}

void far_files_open(void) {
    static const FarFiles reach = {site_is_here, read_far, find_far};
    far_files = &reach;
    if (!thread_start(&server, serve, NULL))
        team_fail("cannot start a thread");
}

void far_files_close(void) {
    send_request(team_task(), (Request){.kind = ASK_TO_STOP}, "");
    thread_join(server);
    intmap_free(&sites_by_path);
    for (size_t i = 0; i < CACHED_BLOCKS; i++) {
        buf_free(&cache[i].key);
        buf_free(&cache[i].bytes);
    }
}

uint64_t far_files_sent(void) {
    return sent;
}
