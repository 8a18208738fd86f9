/* Whole zlib streams (RFC 1950) in memory, as Perfetto's deflated packets hold them. */
#pragma once

#include "base/buf.h"

/* Appends one stream that holds the pieces, one after another. Its bytes depend on nothing else. */
void zlib_pack(const Str *pieces, size_t count, Buf *out);

/* Appends what a zlib or gzip stream holds. False if it is corrupt or cut off, or holds over `limit` bytes, in
 * which case `out` has grown by more than that. */
bool zlib_unpack(Str packed, size_t limit, Buf *out);
