/* A file's content as UTF-8: decompressed if it is compressed, transcoded if it is UTF-16. */
#pragma once

#include "io/compression.h"
#include "io/location.h"

typedef enum { ENCODING_BYTES, ENCODING_UTF16LE, ENCODING_UTF16BE } Encoding;

typedef struct Layer Layer;

typedef struct {
    Location location;
    int fd; /* -1 while parked */
    uint64_t file_offset;
    uint64_t offset; /* in the content */
    bool started, ended;
    Layer *layer; /* the innermost compression, or NULL */
    Encoding encoding;
    Buf ahead; /* decompressed bytes not yet handed out or transcoded */
} Stream;

void stream_init(Stream *stream, Location location);

/* Spares a read, where the file is known to be neither compressed nor UTF-16. */
static inline void stream_assume_plain(Stream *stream) {
    stream->started = true;
}

/* Reads about `want` bytes ahead, and finds the compression and the encoding from them. The first read does this too.
 */
bool stream_start(Stream *stream, size_t want, Error *error);
/* The innermost one, once the stream has started. */
Compression stream_compression(const Stream *stream);
uint64_t stream_file_bytes_used(const Stream *stream);

/* Appends about `want` bytes to `out`, or fewer and sets `ended`. On ERROR_DAMAGED, whose text names no file, what was
 * appended is still good. */
bool stream_read(Stream *stream, Buf *out, size_t want, Error *error);

/* Moves forward to `offset`, which must not be inside a character. */
bool stream_skip_to(Stream *stream, uint64_t offset, Error *error);

/* Gives up the file descriptor until the next read. */
void stream_park(Stream *stream);
void stream_close(Stream *stream);

/* Appends the content, or about its first `most` bytes. Fails as stream_read() does. */
bool location_read_content(Location location, size_t most, Buf *text, Error *error);

/* The length of the content, which for a compressed file takes a reading. */
uint64_t location_content_size(Location location);

/* Copies the content to `spill`, for a reader that must seek, and makes `location` stand for the copy. On
 * ERROR_DAMAGED, it stands for what came before the damage. */
bool location_decompress(Location *location, Spill *spill, Error *error);

/* The limit on what is unpacked to disk: fails if `packed` bytes of the file gave too many. */
bool check_expansion(const char *path, uint64_t packed, uint64_t unpacked, Error *error);

/* The number of the line that holds the content's byte at `offset`, found by reading up to there. */
uint64_t line_at(Location location, uint64_t offset);
