/* A file's content as UTF-8: inflated if it is gzipped, transcoded if it is UTF-16. */
#pragma once

#include "base/error.h"
#include "io/gzip.h"
#include "io/spill.h"

/* Where the bytes are: the file at `path`, or a range of a spill file that stands in for it. */
typedef struct {
    const char *path;
    uint64_t size;
    const Spill *spill;
    uint64_t spill_offset;
} Location;

/* The file at `path`, where "-" is standard input. A pipe is copied to `spill`, since content is read more than once.
 */
bool location_of(const char *path, Spill *spill, Location *location, Error *error);

#define SIZE_CHANGED "its size changed while it was read; wait for the profiler to finish"

/* False also for a file that is gone. */
bool size_changed(const char *path, uint64_t size);

typedef enum { ENCODING_BYTES, ENCODING_UTF16LE, ENCODING_UTF16BE } Encoding;

typedef struct {
    Location location;
    int fd; /* -1 while parked */
    uint64_t file_offset;
    uint64_t offset; /* in the content */
    bool started, ended, between_members;
    Inflater *inflater;
    Encoding encoding;
    Buf packed, ahead; /* compressed bytes; inflated bytes not yet handed out or transcoded */
    Str unread;        /* of `packed` */
    Error *held;       /* damage met while reading ahead */
} Stream;

void stream_init(Stream *stream, Location location);

/* Spares a read, where the file is known to be neither gzipped nor UTF-16. */
static inline void stream_assume_plain(Stream *stream) {
    stream->started = true;
}

/* Appends about `want` bytes to `out`, or fewer and sets `ended`. On ERROR_DAMAGED, whose text names no file, what was
 * appended is still good. */
bool stream_read(Stream *stream, Buf *out, size_t want, Error *error);

/* Moves forward to `offset`, which must not be inside a character. */
bool stream_skip_to(Stream *stream, uint64_t offset, Error *error);

/* Gives up the file descriptor until the next read. */
void stream_park(Stream *stream);
void stream_close(Stream *stream);

/* The number of the line that holds the content's byte at `offset`, found by reading up to there. */
uint64_t line_at(Location location, uint64_t offset);
