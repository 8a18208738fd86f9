/* gzip by ISA-L, or by zlib in a build without it. */
#pragma once

#include "base/buf.h"

typedef struct Inflater Inflater;

typedef enum {
    INFLATE_MORE, /* wants more input, or more room */
    INFLATE_END,  /* a member ended, and its checksum is right */
    INFLATE_BAD_DATA,
    INFLATE_BAD_CHECKSUM,
    INFLATE_LONG_WINDOW, /* these two are for other compressions */
    INFLATE_NO_MEMORY,
} InflateStatus;

Inflater *inflater_new(void);
/* Readies it for another member. */
void inflater_reset(Inflater *inflater);
/* Takes bytes off `in` and appends up to `room` bytes to `out`. */
InflateStatus inflater_run(Inflater *inflater, Str *in, Buf *out, size_t room);
void inflater_free(Inflater *inflater);

/* Appends raw deflate blocks that end on a byte, refer to nothing before them and are not final, so that pieces
 * compressed apart make one member. `in` is not empty, and `work` is scratch memory to reuse. Returns the CRC-32
 * of `in`. */
uint32_t deflate_piece(Str in, Buf *out, Buf *work);

/* Continues a zlib stream's checksum, which starts as 1. */
uint32_t adler_add(uint32_t sum, Str bytes);
