#include "io/database_range.h"

#include "io/threads.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <unistd.h>

typedef struct {
    sqlite3_file base;
    const Location *location;
    int fd;
    Buf page;
} Range;

static sqlite3_vfs *usual;

static int range_close(sqlite3_file *file) {
    Range *range = (Range *)file;
    if (range->fd >= 0)
        close(range->fd);
    buf_free(&range->page);
    return SQLITE_OK;
}

static int range_read(sqlite3_file *file, void *to, int wanted, sqlite3_int64 offset) {
    Range *range = (Range *)file;
    uint64_t size = range->location->size, from = MIN((uint64_t)offset, size);
    size_t length = (size_t)MIN((uint64_t)wanted, size - from);
    Error ignored;
    range->page.len = 0;
    if (!location_read(range->location, &range->fd, from, length, &range->page, &ignored))
        return SQLITE_IOERR_READ;
    memcpy(to, buf_str(&range->page).at, length);
    memset((char *)to + length, 0, (size_t)wanted - length);
    return length == (size_t)wanted ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int range_size(sqlite3_file *file, sqlite3_int64 *size) {
    *size = (sqlite3_int64)((Range *)file)->location->size;
    return SQLITE_OK;
}

static int range_lock(sqlite3_file *file, int level) {
    (void)file, (void)level;
    return SQLITE_OK;
}

static int range_control(sqlite3_file *file, int operation, void *argument) {
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int range_traits(sqlite3_file *file) {
    (void)file;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int range_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *flags_used) {
    (void)vfs;
    /* SQLite sorts in temporary files. */
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return usual->xOpen(usual, name, file, flags, flags_used);
    /* SQLite neither writes nor syncs an immutable file. */
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = range_close,
                                               .xRead = range_read,
                                               .xFileSize = range_size,
                                               .xLock = range_lock,
                                               .xUnlock = range_lock,
                                               .xFileControl = range_control,
                                               .xDeviceCharacteristics = range_traits};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a URI is the only way to hand something to this function. */
    const Location *location = (const Location *)(uintptr_t)sqlite3_uri_int64(name, "location", 0);
    *(Range *)file = (Range){{&methods}, location, .fd = -1};
    if (flags_used)
        *flags_used = flags;
    return SQLITE_OK;
}

void database_range_uri(Buf *uri, const Location *location) {
    static Lock lock = LOCK_INIT;
    static sqlite3_vfs vfs;
    lock_take(&lock);
    if (!usual && (usual = sqlite3_vfs_find(NULL))) {
        vfs = *usual;
        vfs.zName = "range";
        vfs.szOsFile = MAX(vfs.szOsFile, (int)sizeof(Range));
        vfs.xOpen = range_open;
        sqlite3_vfs_register(&vfs, 0);
    }
    lock_release(&lock);
    buf_printf(uri, "file:/range?vfs=range&immutable=1&location=%" PRId64, (int64_t)(uintptr_t)location);
}
