/* Where a file's bytes are. Code that reads through a Location works the same on a file, a pipe and an archive's
 * member.
 */
#pragma once

#include "base/names.h"
#include "io/spill.h"

typedef struct Listing Listing;

/* The file at `path`, unless a range of `spill` or of the file at `archive` stands in for it. */
typedef struct {
    const char *path;
    uint64_t size;
    const Spill *spill;
    uint64_t offset; /* of that range */
    const char *archive;
    const Listing *listing; /* of the archive that it is a member of, or NULL */
    bool is_piped;
    uint32_t site; /* under rocmerge-mpi, which tasks have these bytes; 0 for this one */
} Location;

/* How to reach the files of other tasks. Only rocmerge-mpi sets `far_files`, and gives a Location a site. */
typedef struct {
    bool (*is_here)(uint32_t site);
    bool (*read)(const Location *location, uint64_t offset, size_t length, Buf *out, Error *error);
    bool (*find)(uint32_t site, const char *path, Location *found); /* there, or else among all tasks' inputs */
} FarFiles;
extern const FarFiles *far_files;

static inline bool location_is_far(const Location *location) {
    return location->site && !far_files->is_here(location->site);
}

/* The files that an archive holds, by their `path`. */
struct Listing {
    Names paths;
    VEC(Location) files;
};

static inline bool location_is_file(const Location *location) {
    return !location->spill && !location->archive;
}

/* The file at `path`, where "-" is standard input. A pipe is copied to `spill`, since content is read more than once.
 */
bool location_of(const char *path, Spill *spill, Location *location, Error *error);

/* Finds the regular file at `path` in the archive that `listing` is of, or on disk if that is NULL. */
bool location_at(const Listing *listing, const char *path, Location *found);
/* The same, or else that file compressed. The result points into `path`, which may have gained a suffix. */
bool location_find(const Listing *listing, Buf *path, Location *found);
/* The same, in the archive or on the node that holds `near`, which may be NULL. */
bool location_find_near(const Location *near, Buf *path, Location *found);

/* Appends `length` bytes as they are stored, which must lie within the size. `fd` starts as -1, and the caller closes
 * it. */
bool location_read(const Location *location, int *fd, uint64_t offset, size_t length, Buf *out, Error *error);

#define SIZE_CHANGED "its size changed while it was read; wait for the profiler to finish"

/* False also for a file that is gone. */
bool size_changed(const Location *location);
