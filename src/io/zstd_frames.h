/* Whole zstd frames in memory, as Perfetto's compressed packets hold them. */
#pragma once

#include "base/buf.h"

/* Appends what the frames hold. False if they are corrupt or cut off, or hold over `limit` bytes, in which case `out`
 * has grown by more than that. */
bool zstd_unpack(Str packed, size_t limit, Buf *out);
