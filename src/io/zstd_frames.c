#include "io/zstd_frames.h"

#include <zstd.h>
#include <zstd_errors.h>

#define CHUNK ((size_t)128 << 10)

bool zstd_unpack(Str packed, size_t limit, Buf *out) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        mem_exhausted();
    ZSTD_inBuffer in = {packed.at, packed.len, 0};
    size_t start = out->len, status = 0;
    for (bool goes_on = true; goes_on;) {
        ZSTD_outBuffer room = {buf_reserve(out, CHUNK), CHUNK, 0};
        status = ZSTD_decompressStream(context, &room, &in);
        out->len += room.pos;
        goes_on = !ZSTD_isError(status) && out->len - start <= limit && (in.pos < in.size || (status && room.pos));
    }
    ZSTD_freeDCtx(context);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        mem_exhausted();
    return !status && out->len - start <= limit;
}
