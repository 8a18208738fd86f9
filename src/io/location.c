#include "io/location.h"

#include "io/compression.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK ((size_t)64 << 10)

const FarFiles *far_files;

bool location_of(const char *path, Spill *spill, Location *location, Error *error) {
    struct stat status;
    bool standard = !strcmp(path, "-");
    if (!standard && !stat(path, &status) && S_ISREG(status.st_mode)) {
        *location = (Location){.path = path, .size = (uint64_t)status.st_size};
        return true;
    }
    *location =
        (Location){.path = standard ? "standard input" : path, .spill = spill, .offset = spill->size, .is_piped = true};
    int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char chunk[CHUNK];
    ssize_t got = -1;
    bool ok = true;
    while (ok && fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0)
        ok = spill_add(spill, (Str){chunk, (size_t)got}, error);
    if (ok && got < 0)
        ok = fail_errno(error, location->path, "read it");
    if (fd >= 0)
        close(fd);
    location->size = spill->size - location->offset;
    return ok && spill_flush(spill, error);
}

bool location_at(const Listing *listing, const char *path, Location *found) {
    struct stat status;
    uint32_t number = listing ? names_find(&listing->paths, str_of(path)) : NOT_FOUND;
    /* A member that was not unpacked is listed without a place. */
    if (number != NOT_FOUND && !location_is_file(&listing->files.at[number]))
        *found = listing->files.at[number];
    else if (!listing && !stat(path, &status) && S_ISREG(status.st_mode))
        *found = (Location){.path = path, .size = (uint64_t)status.st_size};
    else
        return false;
    return true;
}

bool location_find(const Listing *listing, Buf *path, Location *found) {
    return location_find_near(&(Location){.listing = listing}, path, found);
}

static bool location_near(const Location *near, const char *path, Location *found) {
    return near && !near->listing && near->site ? far_files->find(near->site, path, found)
                                                : location_at(near ? near->listing : NULL, path, found);
}

bool location_find_near(const Location *near, Buf *path, Location *found) {
    size_t length = path->len;
    for (size_t i = 0; !location_near(near, buf_text(path), found); i++) {
        path->len = length;
        if (!compression_suffix(i))
            return false;
        buf_add_text(path, compression_suffix(i));
    }
    return true;
}

bool location_read(const Location *location, int *fd, uint64_t offset, size_t length, Buf *out, Error *error) {
    if (location_is_far(location))
        return far_files->read(location, offset, length, out, error);
    if (location->spill)
        return spill_read(location->spill, location->offset + offset, length, out, error);
    const char *path = location->archive ? location->archive : location->path;
    if (*fd < 0)
        *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd < 0)
        return fail_errno(error, path, "open it");
    while (length) {
        /* At the end, asking for a byte too many shows a file that grew. */
        size_t extra = !location->archive && offset + length == location->size;
        ssize_t got = pread(*fd, buf_reserve(out, length), length + extra, (off_t)(location->offset + offset));
        if (got < 0)
            return fail_errno(error, path, "read it");
        if (got == 0 || (size_t)got > length)
            return fail(error, "%s: " SIZE_CHANGED, path);
        out->len += (size_t)got;
        offset += (uint64_t)got;
        length -= (size_t)got;
    }
    return true;
}

bool size_changed(const Location *location) {
    struct stat status;
    return location_is_file(location) && !location_is_far(location) && !stat(location->path, &status) &&
           (uint64_t)status.st_size != location->size;
}
