/* The compressions that an input may have, behind one interface. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD, COMPRESSION_XZ, COMPRESSION_BZIP2 } Compression;

/* By a file's first bytes. */
Compression compression_of(Str head);
const char *compression_name(Compression compression);

/* The ends of compressed files' names, such as ".gz", from index 0 until NULL. */
const char *compression_suffix(size_t index);
/* Takes one such suffix off the name, if it has one. */
Compression strip_compression(Str *name);
/* Takes them all off. */
Str without_compression(Str name);

typedef struct Decompressor Decompressor;

/* NULL on failure. `path` is for messages. */
Decompressor *decompressor_new(Compression compression, const char *path, Error *error);
/* Takes bytes off `in`, and appends up to `room` bytes to `out`. Sets `ended` where a gzip member, a zstd frame or
 * another stream ends; the next call then begins a new one. The text of ERROR_DAMAGED names no file. */
bool decompressor_run(Decompressor *decompressor, Str *in, Buf *out, size_t room, bool *ended, Error *error);
void decompressor_free(Decompressor *decompressor);
