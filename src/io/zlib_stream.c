#include "io/zlib_stream.h"

#include "io/gzip.h"
#include "io/plain_deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#define CHUNK ((size_t)64 << 10)

void zlib_pack(const Str *pieces, size_t count, Buf *out) {
    uint32_t sum = 1;
    buf_add_str(out, STR("\x78\x01"));
    plain_deflate(pieces, count, out);
    for (size_t i = 0; i < count; i++)
        sum = adler_add(sum, pieces[i]);
    for (int shift = 24; shift >= 0; shift -= 8)
        buf_add_char(out, (char)(sum >> shift));
}

bool zlib_unpack(Str packed, size_t limit, Buf *out) {
    z_stream stream = {.next_in = (const Bytef *)packed.at, .avail_in = (uInt)packed.len};
    int status = inflateInit2(&stream, 32 + MAX_WBITS);
    while (status == Z_OK && stream.total_out <= limit) {
        stream.next_out = (Bytef *)buf_reserve(out, CHUNK);
        stream.avail_out = CHUNK;
        status = inflate(&stream, Z_NO_FLUSH);
        out->len += CHUNK - stream.avail_out;
    }
    if (status == Z_MEM_ERROR)
        mem_exhausted();
    bool whole = status == Z_STREAM_END && stream.total_out <= limit;
    inflateEnd(&stream);
    return whole;
}
